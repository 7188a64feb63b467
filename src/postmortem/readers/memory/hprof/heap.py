"""One heap dump as a graph of objects, with the size that each keeps alive."""

import mmap
from collections.abc import Iterator
from functools import cache

import numpy as np

from postmortem.readers.files import File
from postmortem.readers.memory.hprof import dominators, kernels, object_layout, records
from postmortem.readers.memory.hprof.kernels import Array
from postmortem.readers.memory.hprof.records import PRIMITIVES, REFERENCE, ClassDump, Dump, Index
from postmortem.readers.tables import Row


class Heap:
    """An *object* is numbered in file order; a *node* is a reachable one, in depth-first order."""

    def __init__(self, data: mmap.mmap, index: Index, dump: Dump, file: File) -> None:
        self.data, self.index, self.bytes = data, index, np.frombuffer(data, np.uint8)
        self.offsets, roots = self._scan(dump, file)
        self.ids, self.table = kernels.build_lookup(self.bytes, self.offsets, index.id_size)
        class_objects = np.flatnonzero(self.bytes[self.offsets] == kernels.CLASS)
        self.definitions = {
            int(i): records.class_dump(data, int(self.offsets[i]) + 1, index) for i in class_objects
        }
        self.by_id = {definition.id: definition for definition in self.definitions.values()}
        self.class_ids = sorted(self.by_id)
        self.names = [index.class_names.get(key, "(unnamed)") for key in self.class_ids]
        self.names += ["java.lang.Class"] + [f"{PRIMITIVES.get(code)}[]" for code in range(1, 12)]
        self.layout = cache(self._layout)
        self.types, self.lengths = kernels.classify(
            self.bytes, self.offsets, index.id_size, _signed(self.class_ids)
        )
        self._measure()
        self._dominate(roots)

    def _scan(self, dump: Dump, file: File) -> tuple[Array, Array]:
        extent = (
            self.bytes,
            np.array(dump.segments),
            self.index.id_size,
            np.array(self.index.widths),
        )
        nothing = np.empty(0, np.int64)
        n_objects, n_roots, corrupt_at = kernels.scan(*extent, nothing, nothing)
        if corrupt_at:
            raise file.error(f"corrupt heap dump at byte {corrupt_at:,}")
        offsets, roots = np.empty(n_objects, np.int64), np.empty(n_roots, np.int64)
        kernels.scan(*extent, offsets, roots)
        return offsets, roots

    def lineage(self, kind: int) -> Iterator[ClassDump]:
        definition = self.by_id[self.class_ids[kind]] if kind < len(self.class_ids) else None
        seen = set()  # a damaged dump can make a class its own ancestor
        while definition and definition.id not in seen:
            seen.add(definition.id)
            yield definition
            definition = self.by_id.get(definition.parent)

    def _layout(self, kind: int) -> list[tuple[str, str, int, int]]:
        """(declaring class, name, type code, offset) of each field, the class's own first."""
        fields, offset = [], 0
        for definition in self.lineage(kind):
            for name, code in definition.fields:
                fields.append((self.index.class_names.get(definition.id, ""), name, code, offset))
                offset += self.index.widths[code]
        return fields

    def _measure(self) -> None:
        memory = object_layout.of(self.index, self.definitions.values(), self.ids)
        widths = [*self.index.widths]
        widths[REFERENCE], self._alignment = memory.reference, memory.alignment
        fields = [
            sum(widths[field[2]] for field in self.layout(kind)) for kind in range(len(self.names))
        ]
        arrays = np.array([name.endswith("[]") for name in self.names])
        self._fixed = np.where(arrays, memory.array_header, memory.header + np.array(fields))
        self._each = np.array([widths[REFERENCE]] * len(self.class_ids) + widths)

    def sizes(self, objects: Array | slice) -> Array:
        types = self.types[objects]
        sizes: Array = self._each[types]
        sizes *= self.lengths[objects]
        sizes += (self._fixed + self._alignment - 1).astype(np.int32)[types]
        sizes &= -self._alignment
        return sizes

    def _dominate(self, roots: Array) -> None:
        # What is only weakly held is not retained.
        strong = [
            [
                at
                for owner, name, code, at in self.layout(kind)
                if code == REFERENCE and (owner, name) != ("java.lang.ref.Reference", "referent")
            ]
            for kind in range(len(self.names))
        ]
        root = len(self.offsets)
        extra = [
            (number, key) for number, each in self.definitions.items() for _, key in each.references
        ]
        # Loaded classes count as roots, so a static field owns what it refers to.
        extra += [(root, key) for key in [*self.class_ids, *roots.tolist()]]
        graph = kernels.references(
            *(self.bytes, self.offsets, self.index.id_size, self.types),
            np.cumsum([0, *map(len, strong)]),
            np.array([at for offsets in strong for at in offsets], np.int64),
            np.array([source for source, _ in extra], np.int64),
            _signed([key for _, key in extra]),
            *(self.ids, self.table),
        )
        if hasattr(
            mmap, "MADV_DONTNEED"
        ):  # the few pages that are read again come back by themselves
            self.data.madvise(mmap.MADV_DONTNEED)
        self.objects, numbers, parents = dominators.depth_first(*graph)
        self.first_referrer, self.referrers = dominators.reverse(*graph, self.objects, numbers)
        del graph, numbers
        tree = dominators.immediate(parents, self.first_referrer, self.referrers)
        del parents
        self.objects[0] = 0  # the root is no object, but may as well index one
        self.retained = (
            dominators.accumulate(tree, self.sizes(self.objects)) if root else np.zeros(1, np.int64)
        )
        self.spans = dominators.accumulate(tree, np.ones(len(tree), np.int32))
        self.places = dominators.preorder(tree, self.spans)
        self.order = tree  # its memory is reused for the inverse of `places`
        self.order[self.places] = np.arange(len(tree), dtype=np.int32)

    def classes(self) -> list[Row]:
        if not len(self.offsets):
            return []
        count = len(self.names)
        retained = dominators.retained_by_type(
            self.order, self.types[self.objects], self.spans, self.retained, count
        )
        instances, sizes = np.zeros(count, np.int64), np.zeros(count, np.int64)
        for start in range(0, len(self.types), 1 << 20):
            part = slice(start, start + (1 << 20))
            instances += np.bincount(self.types[part], minlength=count)
            sizes += np.bincount(self.types[part], self.sizes(part), count).astype(np.int64)
        rows: dict[object, Row] = {}
        for kind in np.argsort(-sizes, kind="stable"):
            if instances[kind]:
                name = self.names[kind]
                fresh = {"class_name": name, "instances": 0, "bytes": 0, "retained_bytes": 0}
                row = rows.setdefault(name if name == "java.lang.Class" else kind, fresh)
                for column, values in (
                    ("instances", instances),
                    ("bytes", sizes),
                    ("retained_bytes", retained),
                ):
                    row[column] += int(values[kind])
        return list(rows.values())

    def dominates(self, node: int, other: int) -> bool:
        return bool(0 <= self.places[other] - self.places[node] < self.spans[node])

    def dominated(self, node: int) -> Array:
        """The objects that `node` keeps alive, itself first."""
        return self.objects[self.order[self.places[node] : self.places[node] + self.spans[node]]]

    def fields(self, number: int) -> dict[str, int]:
        """An instance's fields. A reference is the number of its object, or -1."""
        body = int(self.offsets[number]) + 2 * self.index.id_size + 9
        return {
            name: self._value(body + at, code)
            for _, name, code, at in reversed(self.layout(int(self.types[number])))
        }

    def elements(self, number: int) -> list[int]:
        """The objects in an array of references."""
        size = self.index.id_size
        body = int(self.offsets[number]) + 2 * size + 9
        found = (
            self._value(body + slot * size, REFERENCE) for slot in range(int(self.lengths[number]))
        )
        return [element for element in found if element >= 0]

    def find(self, key: int) -> int:
        return kernels.find(self.ids, self.table, key - (key >> 63 << 64))

    def _value(self, at: int, code: int) -> int:
        raw = self.data[at : at + self.index.widths[code]]
        return (
            self.find(int.from_bytes(raw))
            if code == REFERENCE
            else int.from_bytes(raw, signed=True)
        )


def _signed(ids: list[int]) -> Array:
    return np.array([key % 2**64 for key in ids], np.uint64).view(np.int64)

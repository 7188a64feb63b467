"""HPROF heap dumps. The contents of strings and arrays are never read."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.tables import Row, Tables


def recognises(file: File) -> bool:
    return file.head.startswith(b"JAVA PROFILE 1.0.")


def parse(file: File) -> Tables:
    # Imported late: Numba takes most of a second to load.
    from postmortem.readers.memory.hprof import holders, records
    from postmortem.readers.memory.hprof.heap import Heap

    classes: list[Row] = []
    collections: list[Row] = []
    with _mapped(file) as data:
        index = records.index(data, file)
        for snapshot, dump in enumerate(index.dumps, 1):
            heap, when = Heap(data, index, dump, file), {"snapshot": snapshot, "time": dump.time}
            classes += [row | when for row in heap.classes()]
            collections += [row | when for row in holders.largest_collections(heap)]
    return {"heap_classes": classes, "heap_collections": collections}


@contextmanager
def _mapped(file: File) -> Iterator[mmap.mmap]:
    """The map is left for the collector to close: NumPy views may outlive the block."""
    with file.path.open("rb") as raw, tempfile.TemporaryFile() as unpacked:
        compressed = raw.read(12) != file.head[:12]
        for piece in file.pieces() if compressed else ():
            unpacked.write(piece)
            if unpacked.tell() > limits.UNPACKED_BYTES:
                raise file.error(f"unpacks to more than {limits.UNPACKED_BYTES >> 30} GiB")
        unpacked.flush()
        yield mmap.mmap((unpacked if compressed else raw).fileno(), 0, access=mmap.ACCESS_READ)

"""`incident.toml` while an investigation goes on: read when it changes, and edited in place."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from postmortem import writing
from postmortem.errors import InputError
from postmortem.evidence import settings
from postmortem.evidence.settings import location
from postmortem.evidence.settings.review import Review
from postmortem.readers.files import File

Change = Callable[[Any], object]  # is given the document, and then its data as a dict


@dataclass
class Store:
    path: Path  # is made on the first edit
    root: Path  # of the evidence
    original: Path | None  # stands in until then
    overrides: Mapping[str, Any]
    known: tuple[str, ...] = ()  # the patterns by which the evidence was masked
    edits: int = 0  # how many have been written
    _last: tuple[str, Review] | None = field(default=None, init=False)

    @property
    def source(self) -> Path | None:
        return self.path if self.path.exists() else self.original

    @property
    def is_outside(self) -> bool:
        """Whoever is given the evidence alone will not have it."""
        return not self.path.resolve().is_relative_to(self.root.resolve())

    def review(self) -> Review:
        text = self._text()
        if not self._last or self._last[0] != text:
            self._last = (
                text,
                settings.parse(text, str(self.source), self.overrides, self.known).review,
            )
        return self._last[1]

    def edit(self, *changes: Change) -> None:
        """A result that could not be read back is not written."""
        from postmortem.evidence.settings.rewriting import rewritten  # tomlkit is slow to import

        def named_and_changed(document: Any) -> None:
            if self.is_outside and not self.path.exists():
                document[location.WHOSE] = os.path.relpath(self.root.resolve(), self.path.parent)
            for change in changes:
                change(document)

        self.review()
        try:
            text = self._bytes().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"not saved: save {location.FILE_NAME} as UTF-8 first") from None
        settings.parse(text := rewritten(text, named_and_changed), "not saved", {})
        writing.write_whole({self.path.resolve(): text})
        self.edits += 1

    def remarks(self) -> Iterator[tuple[str, str]]:
        """Each file of decisions that is there and is not used, and why."""
        if self.original and self.source != self.original and self.root.is_dir():
            yield self.original.name, f"only its masks are used, as {self.path.name} stands in"
        for path in location.strays(self.root) if self.source != self.path else ():
            yield path.name, f"not used, as its key {location.WHOSE} does not name this evidence"

    def _bytes(self) -> bytes:
        return self.source.read_bytes() if self.source and self.source.exists() else b""

    def _text(self) -> str:
        source = self.source
        return File(source, str(source)).read_text() if source and source.exists() else ""

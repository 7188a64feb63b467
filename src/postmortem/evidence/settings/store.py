"""`incident.toml` while an investigation goes on: read when it changes, and edited in place."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from postmortem.errors import InputError
from postmortem.evidence import settings
from postmortem.evidence.settings import location
from postmortem.evidence.settings.review import Review
from postmortem.readers.files import File

Change = Callable[[Any], object]  # is given a tomlkit document


@dataclass
class Store:
    path: Path  # is made on the first edit
    root: Path  # of the evidence
    original: Path | None  # stands in until then
    overrides: Mapping[str, Any]
    edits: int = 0  # how many have been written
    _last: tuple[str, Review] | None = field(default=None, init=False)

    @property
    def source(self) -> Path | None:
        return self.path if self.path.exists() else self.original

    @property
    def is_apart(self) -> bool:
        """Whoever is given the evidence alone will not have it."""
        return not self.path.resolve().is_relative_to(self.root.resolve())

    def review(self) -> Review:
        text = self._text()
        if not self._last or self._last[0] != text:
            self._last = text, settings.parse(text, str(self.source), self.overrides).review
        return self._last[1]

    def edit(self, change: Change) -> None:
        """Comments and order are kept. A result that could not be read back is not written."""
        import tomlkit

        self.review()
        document = tomlkit.parse(self._text())
        if self.is_apart and not self.path.exists():
            document[location.WHOSE] = os.path.relpath(self.root.resolve(), self.path.parent)
        change(document)
        settings.parse(text := tomlkit.dumps(document), "not saved", {})
        self._write(text)
        self.edits += 1

    def _text(self) -> str:
        source = self.source
        return File(source, str(source)).read_text() if source and source.exists() else ""

    def _write(self, text: str) -> None:
        path = self.path.resolve()
        draft = path.with_name(f".{path.name}.{os.getpid()}.part")
        try:
            draft.write_text(text, "utf-8", "replace")
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        finally:
            draft.unlink(missing_ok=True)

import pytest

from postmortem.readers import files
from postmortem.readers.logs import events


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(files.File.pieces, "__defaults__", (7001,))
    monkeypatch.setattr(events, "BLOCK_BYTES", 7001)
    monkeypatch.setattr(events, "_TAIL_BYTES", 400)

"""A progress bar for long loads, in a terminal or a notebook. Quick loads show nothing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

_QUIET_S = 2


class Progress:
    def __init__(self, bar: tqdm) -> None:
        self.bar = bar

    def expect(self, n_bytes: int) -> None:
        self.bar.total = (self.bar.total or 0) + n_bytes

    def advance(self, n_bytes: int) -> None:
        self.bar.update(n_bytes)


@contextmanager
def progress() -> Iterator[Progress]:
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    style = {"unit": "B", "unit_scale": True, "leave": False, "delay": _QUIET_S}
    with tqdm(desc="Reading evidence", disable=not watched, **style) as bar:
        yield Progress(bar)

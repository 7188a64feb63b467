"""A progress bar for long loads, in a terminal or a notebook. Quick loads show nothing."""

import html
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from postmortem import bundled

_QUIET_S = 2


class Progress:
    def __init__(self, bar: tqdm) -> None:
        self.bar = bar

    def expect(self, n_bytes: int) -> None:
        self.bar.total = (self.bar.total or 0) + n_bytes

    def advance(self, n_bytes: int) -> None:
        self.bar.update(n_bytes)


class _Output:
    """In a notebook, a bar on standard error would leave an empty red box behind."""

    def __init__(self) -> None:
        self.handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        bundle = {"text/html": f"<pre>{html.escape(text.strip())}</pre>" if text.strip() else ""}
        if self.handle:
            self.handle.update(bundle, raw=True)
        else:
            self.handle = display(bundle, raw=True, display_id=True)  # type: ignore[no-untyped-call]

    def flush(self) -> None:
        pass


@contextmanager
def progress() -> Iterator[Progress]:
    ipython = sys.modules.get("IPython")  # which Dask imports, with no kernel running
    in_a_kernel = hasattr(ipython and ipython.get_ipython(), "kernel")
    # A report's kernel hands its standard error to the terminal.
    file = _Output() if in_a_kernel and bundled.REPORT_COMMAND not in os.environ else sys.stderr
    style = {"unit": "B", "unit_scale": True, "leave": False, "delay": _QUIET_S, "file": file}
    watched = in_a_kernel or sys.stderr.isatty()
    with tqdm(desc="Reading evidence", disable=not watched, **style) as bar:
        yield Progress(bar)

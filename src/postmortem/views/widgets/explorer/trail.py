"""Where the analyst is in the evidence, and the way back."""

from dataclasses import dataclass, replace

import polars as pl

from postmortem.analysis.logs.search import Search
from postmortem.errors import InputError
from postmortem.views.widgets.explorer.source import Source

LOADED_AT_ONCE = 3_000_000  # events; more wait for a click, as they take gigabytes
MOST_AROUND = 20
_PAGE, _LEAD = 100, 20  # lines; and how many of them come before the one that was sought


@dataclass(frozen=True)
class Stop:
    search: Search
    around: int = 0  # events on each side of a hit
    start: int = 0  # how many hits, or lines of the file, come before the page
    sought: tuple[str, int] | None = None  # a file and a line, or 0 for none in particular
    file: str = ""  # whose own lines are shown in place of the hits

    @property
    def page_size(self) -> int:
        return _PAGE if self.file else max(_PAGE // (1 + self.around), 10)


class Trail:
    def __init__(self, source: Source, search: Search) -> None:
        self.source, self.stops = source, [Stop(search)]
        self.has_events = 0 < source.size <= LOADED_AT_ONCE

    @property
    def here(self) -> Stop:
        return self.stops[-1]

    def search(self, search: Search, around: int | None = None) -> None:
        """The line that was sought stays in view for as long as it is selected."""
        around = self.here.around if around is None else min(max(around, 0), MOST_AROUND)
        self._go(self._at_sought(Stop(search, around, sought=self.here.sought)))

    def turn_to(self, start: int) -> None:
        self.stops[-1] = replace(self.here, start=max(start, 0))

    def back(self) -> None:
        self.stops = self.stops[:-1] or self.stops

    def go_to(self, file: str, line: int) -> None:
        """An event is shown in its log, with no other filter; any other line, in its file."""
        place = {"file": file, "line": line} if line else {"file": file}
        events = self.source.events.filter(**place) if self.has_events else None
        if events is None or events.is_empty():
            self.open(file, line)
            return
        event = events.row(0, named=True)
        run = "" if event["phase"] == "incident" else event["run"]
        its_log = Search(run=run, origin=event["origin"])
        self._go(self._at_sought(Stop(its_log, sought=(file, event["line"]))))

    def open(self, file: str, line: int) -> None:
        start = max(line - 1 - (0 if self.source.is_export(file) else _LEAD), 0)
        if not self.source.lines(file, start + 1, _PAGE)[max(line - 1, 0) - start :]:
            raise InputError(f"the file {file} has nothing to show at line {line or 1}")
        self._go(replace(self.here, start=start, sought=(file, line), file=file))

    def _go(self, stop: Stop) -> None:
        if stop != self.here:
            self.stops.append(stop)

    def _at_sought(self, stop: Stop) -> Stop:
        if not stop.sought or not self.has_events:
            return stop
        file, line = stop.sought
        is_it = (pl.col("file") == file) & (pl.col("line") == line)
        places = self.source.found(stop.search).hits.select(is_it.arg_true()).to_series()
        if places.is_empty():
            return replace(stop, sought=None)
        return replace(stop, start=max(places[0] - stop.page_size * _LEAD // _PAGE, 0))

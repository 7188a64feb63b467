"""The log explorer: search the logs of every service and run, and open what a finding cites."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from postmortem.analysis.logs.search import Search
from postmortem.errors import InputError, printable
from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Hint, Live, Note, Section, View, framed, is_reporting
from postmortem.views.logs import patterns
from postmortem.views.telling.following import on_save
from postmortem.views.widgets import saving
from postmortem.views.widgets.explorer import filters
from postmortem.views.widgets.explorer.excerpt import excerpt
from postmortem.views.widgets.explorer.source import Source
from postmortem.views.widgets.explorer.trail import Trail

_CITATIONS = "Click a citation anywhere in this notebook to see its line here."
_HOW_TO_USE = (
    "Search, drag across the bars, or pick a pattern; open a line to read all of it or to pin it."
    f" {_CITATIONS} In a new cell, the explorer's .selection is the selected events as a DataFrame."
)


class LogExplorer(Live):
    """Search the logs, and see the line behind any citation that is clicked in the notebook.

    It starts from the filter that was kept for the report in `incident.toml`. That is saved under
    `name`, so give a second explorer a name of its own.

    >>> explorer = views.LogExplorer(case)
    >>> explorer.select(level="WARN", text="timed out", window=("09:15", "09:20"))
    >>> explorer.selection.groupby("service").size()
    """

    def __init__(self, evidence: Evidence, name: str = "log explorer") -> None:
        self.name, self._source = name, Source(evidence)
        self.evidence = self._source.evidence
        self._problem = ""
        self._panel: Any = None
        try:
            search = filters.read(saving.kept(name, self.evidence), self._source.spans)
        except InputError as error:
            search, reason = Search(), self._source.evidence.masked(str(error))
            self._problem = f"The filter that is kept in incident.toml is not used: {reason}."
        self._trail = Trail(self._source, search)

    @property
    def selection(self) -> pd.DataFrame:
        """The events that the filters now let through, in time order: rows of `case.logs`."""
        return self._source.selection(self._trail.here.search)

    def select(
        self,
        *,
        text: str = "",
        exclude: str = "",
        regex: bool = False,
        level: str = "all",
        service: str = "",
        origin: str = "all",
        window: Sequence[datetime | str | None] = (),
        run: str = "",
        request: str = "",
        pattern: str = "all",
        hidden: Sequence[str] = (),
        new: bool = False,
    ) -> pd.DataFrame:
        """Replace all the filters, in the widget too, and return the `selection`.

        text, exclude: what an event holds and does not hold, in any part and in any case
        regex: whether those two are regular expressions
        level: the least, such as "WARN"
        service, origin: a service, or one log, such as "web-1/gunicorn.log"
        window: the first and last time, as datetimes or as "09:15"; None leaves an end open
        run: another than the incident, such as "baseline"
        request: the id of a request or a trace
        pattern, hidden: the one pattern to show, or those to leave out
        new: only the patterns that the baseline lacks

        >>> explorer.select(text="refused|reset", regex=True, exclude="healthz")
        """
        if len(window) not in (0, 2):
            raise InputError(f"window should be a start and an end, not {window!r}")
        one_of = {"level": level, "origin": origin, "pattern": pattern}
        stated = {
            **{name: value for name, value in one_of.items() if value != "all"},
            **dict(zip(("since", "until"), window, strict=False)),
            "text": text,
            "exclude": exclude,
            "regex": regex,
            "service": service,
            "run": run,
            "request": request,
            "hidden": hidden,
            "new": new,
        }
        self._trail.search(filters.read(stated, self._source.spans))
        self._draw()
        return self.selection

    def go_to(self, file: str, line: int | None = None) -> None:
        """Show a line of any text file among its neighbours, as a click on a citation does.

        The line of an event replaces the filters with its own log. The widget has a way back.

        >>> explorer.go_to("incident/db/server.log", 25)
        """
        self._trail.go_to(file, int(line or 0))
        self._draw(reveal=True)

    @property
    def lacks_evidence(self) -> bool:
        """With no logs there is nothing to report, but in JupyterLab it still opens citations."""
        return is_reporting() and not self._source.size

    def static(self) -> View:
        search = self._trail.here.search
        is_filtered = self._source.size and filters.in_words(search)
        view = excerpt(self._source, search) if is_filtered else patterns(self.evidence)
        return Section(Note(self._problem), view) if self._problem else view

    def widget(self) -> Any:
        import ipywidgets as widgets

        from postmortem.views.widgets.explorer.panel import Panel

        hint = Hint(_HOW_TO_USE if self._source.size else f"There are no logs. {_CITATIONS}")
        keep = saving.KeepButton(self.name, self._state, self.evidence, then=self._kept)
        self._panel = self._panel or Panel(self._trail, printable(self._problem))

        def offer_to_keep(_change: object = None) -> None:
            keep.changed()
            keep.box.layout.display = None if "form" in self._panel.shown else "none"

        self._panel.observe(offer_to_keep, "shown")
        offer_to_keep()
        on_save(self._redraw_still)
        return widgets.VBox([widgets.HTML(framed(hint.html())), self._panel, keep.box])

    def _state(self) -> dict[str, Any]:
        return filters.stated(self._trail.here.search)

    def _kept(self) -> None:
        self._problem = ""
        self.update_still()

    def _redraw_still(self) -> None:
        """The patterns quote the diagnosis. A filter that is not kept stays out of the notebook."""
        if not self._state() and not saving.kept(self.name, self.evidence):
            self.update_still()

    def _draw(self, reveal: bool = False) -> None:
        if self._panel:
            self._panel.draw(reveal=reveal)

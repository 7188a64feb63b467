"""The log explorer: from a window in time to a pattern, and on to a line and its neighbours."""

from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any

import pandas as pd
import polars as pl
from markupsafe import Markup

from postmortem import wording
from postmortem.analysis.logs.patterns import patterns_of
from postmortem.analysis.series import span
from postmortem.evidence.model import Evidence
from postmortem.readers.logs.levels import LEVELS
from postmortem.views.blocks import Live, Note, View, asset
from postmortem.views.logs import patterns

BARS, LISTED, NEIGHBOURS = 160, 200, 5
LOADED_AT_ONCE = 3_000_000  # events; more wait for a click, as they take gigabytes
_ALL = "all"
_HOW_TO_USE = (
    "Drag across the bars to choose a window, then pick a pattern and a line. In a new cell, the"
    " explorer's .selection is the selected events as a DataFrame."
)


class LogExplorer(Live):
    """`selection` is whatever the filters now let through, as a DataFrame for the next cell."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence.judged
        self.filters: dict[str, Any] = {}

    @cached_property
    def _events(self) -> pl.DataFrame:
        logs = self.evidence.incident.logs
        table = pl.from_pandas(
            logs[["time", "level", "message", "detail", "fields", "source", "log"]]
        ).with_row_index("row")
        return table.with_columns(
            pl.col("level").cast(pl.String).cast(pl.Enum(LEVELS)),
            pattern=patterns_of(table["message"]).cast(pl.Categorical),
            origin=(pl.col("source") + "/" + pl.col("log"))
            .str.strip_prefix("/")
            .cast(pl.Categorical),
        )

    @property
    def selection(self) -> pd.DataFrame:
        return self.evidence.incident.logs.iloc[self._matching(**self.filters)["row"].to_numpy()]

    def select(self, **filters: Any) -> pd.DataFrame:
        """Filter from code, by `level` (the least), `origin`, `text`, `window` or `pattern`."""
        self.filters = filters
        return self.selection

    def _matching(
        self,
        level: str = _ALL,
        origin: str = _ALL,
        text: str = "",
        window: tuple[datetime, ...] = (),
        pattern: str = _ALL,
    ) -> pl.DataFrame:
        holds_text = pl.any_horizontal(
            pl.col("message", "detail", "fields").str.contains(f"(?i){pl.escape_regex(text)}")
        )
        conditions = [
            *([pl.col("level") >= level] if level != _ALL else []),
            *([pl.col("origin") == origin] if origin != _ALL else []),
            *([pl.col("time").is_between(window[0], window[1])] if window else []),
            *([pl.col("pattern") == pattern] if pattern != _ALL else []),
            *([holds_text] if text else []),
        ]
        return (
            self._events.lazy()
            .filter(True, *conditions)
            .select("row", "time", "level", "pattern")
            .collect()
        )

    @property
    def lacks_evidence(self) -> bool:
        return self.static().lacks_evidence

    def static(self) -> View:
        return patterns(self.evidence)

    def widget(self) -> Any:
        import ipywidgets as widgets

        count = self.evidence.incident.activity["count"].sum()
        if not count:
            return widgets.HTML(self.static().bundle()["text/html"])
        if count <= LOADED_AT_ONCE:
            return _Controls(self).box
        button = widgets.Button(description=f"Load {count:,} events", layout={"width": "auto"})
        box = widgets.VBox([widgets.HTML(self.static().bundle()["text/html"]), button])
        button.on_click(lambda _: setattr(box, "children", [_Controls(self).box]))
        return box


class _Controls:
    """Each step narrows the one before: filters, then the window, then a pattern, then a line."""

    def __init__(self, explorer: LogExplorer) -> None:
        import ipywidgets as widgets

        self.explorer, self.logs = explorer, explorer.evidence.incident.logs
        activity = explorer.evidence.incident.activity
        start, end = span(activity)
        self.start_ms = start.timestamp() * 1000
        self.step_ms = ((end - start).total_seconds() + activity["bucket_s"].max()) * 1000 / BARS
        wide = {"layout": {"width": "calc(100% - 4px)"}}
        self.level = widgets.Dropdown(description="At least", options=[_ALL, *LEVELS])
        self.origin = widgets.Dropdown(
            description="Source", options=[_ALL, *sorted(explorer._events["origin"].unique())]
        )
        self.text = widgets.Text(
            description="Text", placeholder="then press Enter", continuous_update=False
        )
        self.brush = _brush_class()(start=self.start_ms, step=self.step_ms)
        self.count = widgets.HTML()
        self.patterns, self.lines = widgets.Select(rows=7, **wide), widgets.Select(rows=7, **wide)
        self.detail = widgets.HTML(**wide)
        for control in (self.level, self.origin, self.text):
            control.observe(self._filtered, "value")
        self.brush.observe(self._windowed, "window")
        self.patterns.observe(self._chose_pattern, "value")
        self.lines.observe(self._chose_line, "value")
        filters = widgets.HBox(
            [self.level, self.origin, self.text], layout={"flex_flow": "row wrap"}
        )
        hint = widgets.HTML(Note(_HOW_TO_USE).bundle()["text/html"])
        self.box = widgets.VBox(
            [hint, filters, self.brush, self.count, self.patterns, self.lines, self.detail]
        )
        self.box.add_class("pm-explorer").add_class("mathjax_ignore")
        self._filtered()

    def _filtered(self, _change: object = None) -> None:
        self.explorer.filters = {
            "level": self.level.value,
            "origin": self.origin.value,
            "text": self.text.value,
        }
        self.matching = self.explorer._matching(**self.explorer.filters)
        bar = (
            ((pl.col("time").dt.epoch("ms") - self.start_ms) // self.step_ms)
            .clip(0, BARS - 1)
            .cast(pl.Int32)
            .alias("bar")
        )
        counts = self.matching.group_by(bar).agg(pl.len(), (pl.col("level") >= "WARN").sum())
        self.brush.bars = {"count": BARS, "filled": counts.rows()}
        self._windowed()

    def _windowed(self, _change: object = None) -> None:
        window = tuple(datetime.fromtimestamp(ms / 1000, UTC) for ms in self.brush.window)
        self.explorer.filters["window"] = window
        self.in_window = (
            self.matching.filter(pl.col("time").is_between(window[0], window[1]))
            if window
            else self.matching
        )
        counts = (
            self.in_window.group_by("pattern")
            .len()
            .sort("len", "pattern", descending=[True, False])
            .head(LISTED)
        )
        listed = [
            (f"{count:>9,}  {wording.clip(pattern, 200)}", pattern)
            for pattern, count in counts.rows()
        ]
        self.patterns.options = [(f"{len(self.in_window):>9,}  (every pattern)", _ALL), *listed]
        self.patterns.value = _ALL
        self._chose_pattern()

    def _chose_pattern(self, _change: object = None) -> None:
        pattern = self.explorer.filters["pattern"] = self.patterns.value or _ALL
        rows = (self.in_window if pattern == _ALL else self.in_window.filter(pattern=pattern))[
            "row"
        ]
        first = f"; the first {LISTED} are listed" if len(rows) > LISTED else ""
        self.count.value = f"<b>{wording.count(len(rows), 'event')} selected</b>{first}"
        shown = self.logs.iloc[rows.head(LISTED).to_numpy()]
        self.lines.options = [
            (wording.clip(_line(event), 220), event.Index) for event in shown.itertuples()
        ]
        self.lines.index = 0 if len(shown) else None
        self._chose_line()

    def _chose_line(self, _change: object = None) -> None:
        if (row := self.lines.value) is None:
            self.detail.value = ""
            return
        chosen, near = (
            self.logs.iloc[row],
            self.logs.iloc[max(row - NEIGHBOURS, 0) : row + NEIGHBOURS + 1],
        )
        whole = "\n".join(
            text
            for text in (_line(chosen), chosen["detail"], chosen["fields"])
            if isinstance(text, str)
        )
        lines = [
            (
                Markup("<b>{}</b>").format(whole[:20_000])
                if event.Index == row
                else wording.clip(_line(event), 300)
            )
            for event in near[near["file"] == chosen["file"]].itertuples()
        ]
        self.detail.value = Markup("<code>{}:{}</code><pre>{}</pre>").format(
            chosen["file"], chosen["line"], Markup("\n").join(lines)
        )


def _line(event: Any) -> str:
    level = "" if pd.isna(event.level) else event.level
    return f"{event.time:%H:%M:%S.%f}"[:-3] + f" {level:<5} {event.message}"


@cache
def _brush_class() -> Any:
    import anywidget
    import traitlets

    class Brush(anywidget.AnyWidget):
        _esm, _css = asset("brush.js"), asset("explorer.css")
        start = traitlets.Float().tag(sync=True)
        step = traitlets.Float().tag(sync=True)
        bars = traitlets.Dict().tag(sync=True)
        window = traitlets.List(traitlets.Float()).tag(sync=True)

    return Brush

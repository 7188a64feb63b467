"""The evidence as the explorer reads it: the logs of every run, and the lines of any file."""

from datetime import timedelta
from functools import cached_property

import pandas as pd
import polars as pl

from postmortem.analysis import series
from postmortem.analysis.logs.search import Found, Search, searchable
from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.reading import UNKNOWN
from postmortem.views.widgets.explorer.filters import Span


class Source:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence.judged
        self._whole = evidence.whole or evidence  # a citation may be of any file
        self._found: Found | None = None

    @cached_property
    def size(self) -> int:
        """The number of events, known without reading them."""
        return int(self.evidence.activity["count"].sum())

    @cached_property
    def spans(self) -> dict[str, Span]:
        """Of each run that has logs; and under no name, of the incident's runs together."""
        activity = self.evidence.activity
        runs = {"": activity[activity["phase"] == "incident"]}
        runs |= {run: activity[activity["run"] == run] for run in self.evidence.runs}
        return {run: _span(rows) for run, rows in runs.items() if len(rows)}

    @cached_property
    def events(self) -> pl.DataFrame:
        phases = self.evidence.baseline, self.evidence.incident, self.evidence.fixed
        return searchable([logs for each in phases if len(logs := each.logs)])

    def found(self, search: Search) -> Found:
        """The last is remembered, so that turning a page searches nothing."""
        if not self._found or self._found.search != search:
            self._found = Found(self.events, search)
        return self._found

    def selection(self, search: Search) -> pd.DataFrame:
        if not self.size or (hits := self.found(search).hits).is_empty():
            return self.evidence.incident.logs.head(0)
        logs: pd.DataFrame = getattr(self.evidence, hits["phase"][0]).logs
        return logs.iloc[hits["row"].to_numpy()]

    def lines(self, file: str, first: int, count: int) -> list[str]:
        """Masked, and fewer where the file ends. Raises if it has none to show."""
        reading = next((each for each in self._whole.readings if each.file.name == file), None)
        if not reading:
            raise InputError(f"the evidence has no file named {file}")
        if reading.problem not in (None, UNKNOWN):
            raise InputError(f"the file {file} was not read: {reading.problem}")
        if not reading.file.encoding:
            raise InputError(f"the file {file} is binary, and has no lines to show")
        text = self._whole.quote(file, first, count)
        return text.split("\n") if text else []

    def is_export(self, file: str) -> bool:
        """Its records are unwrapped into several logs, so only one at a time has its own number."""
        return any(each.file.origin for each in self._whole.readings if each.file.name == file)


def _span(activity: pd.DataFrame) -> Span:
    start, end = series.span(activity)
    last_bucket = timedelta(seconds=activity["bucket_s"].max())
    return start.to_pydatetime(), end.to_pydatetime() + last_bucket

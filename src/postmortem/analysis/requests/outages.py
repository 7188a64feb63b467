"""Two outages in one log. Taken for one, the cause of either would be blamed for both."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from postmortem.analysis.requests import impact
from postmortem.analysis.requests.harms import Harmed, manners
from postmortem.analysis.series import runs

CALM_S, CALM_REQUESTS = 60, 100  # must lie between two waves
_LITTLE = 0.1


class Wave(NamedTuple):
    rows: pd.DataFrame  # its harmed requests, each with its `manner`
    is_going_on: bool  # no calm follows it

    @property
    def start(self) -> pd.Timestamp:
        return self.rows["time"].min()

    @property
    def end(self) -> pd.Timestamp:
        return self.rows["time"].max()

    @property
    def harmed(self) -> int:
        return int(self.rows["count"].sum())

    def is_like(self, other: "Wave") -> bool:
        """A fault that comes back harms requests in the same way."""
        own, others = (e.rows.groupby("manner")["count"].sum() / e.harmed for e in (self, other))
        return bool(own.clip(upper=others.reindex(own.index, fill_value=0)).sum() >= _LITTLE)


class Neighbours(NamedTuple):
    """The other outages that are nearest to the incident."""

    before: Wave | None = None
    after: Wave | None = None

    def between(self, requests: pd.DataFrame) -> pd.DataFrame:
        requests = requests[requests["time"] > self.before.end] if self.before else requests
        return requests[requests["time"] < self.after.start] if self.after else requests


def neighbours(requests: pd.DataFrame, harmed: Sequence[Harmed]) -> Neighbours:
    """The incident is the wave that is still going on, or else the largest, with those like it."""
    if len(waves := _waves(requests, harmed)) < 2:
        return Neighbours()
    main = max(waves, key=lambda each: (each.is_going_on, each.harmed))
    alike = [each for each in waves if each.is_like(main)]
    return Neighbours(
        next((each for each in reversed(waves) if each.end < alike[0].start), None),
        next((each for each in waves if each.start > alike[-1].end), None),
    )


def _waves(requests: pd.DataFrame, harmed: Sequence[Harmed]) -> list[Wave]:
    tables = [each.rows.assign(manner=manners(each)) for each in harmed if len(each.rows)]
    if not tables or requests["run"].nunique() > 1:
        return []
    rows, grid = pd.concat(tables).sort_values("time", kind="stable"), impact.grid_over(requests)
    hits, totals = grid.total(rows), grid.total(requests)
    is_wave = hits > _LITTLE * totals * hits.sum() / totals[hits > 0].sum()
    for start, stop in runs(~is_wave):
        is_long = (stop - start) * grid.step_s >= CALM_S
        is_wave[start:stop] = not (is_long and totals[start:stop].sum() >= CALM_REQUESTS)
    places = grid.places(rows["time"])
    return [
        Wave(rows[(places >= start) & (places < stop)], stop == grid.size)
        for start, stop in runs(is_wave)
        if hits[start:stop].sum() >= max(impact.WAVE_SHARE * hits.sum(), impact.FEWEST)
    ]

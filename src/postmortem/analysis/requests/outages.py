"""Two outages in one log. Taken for one, the cause of either would be blamed for both."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from postmortem.analysis.requests import impact
from postmortem.analysis.requests.harms import TURNED_AWAY, Harmed, manners
from postmortem.analysis.series import runs

CALM_S, CALM_REQUESTS = 60, 100  # must lie between two waves
GOING_ON_S = 10  # before the end of the log, at most, it harmed a request
_LITTLE = 0.1


class Wave(NamedTuple):
    rows: pd.DataFrame  # its harmed requests, each with its `manner`
    is_going_on: bool  # as the log ends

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
        """A fault that comes back harms requests in the same way. Any may end in a restart."""
        own, others = (e.rows.groupby("manner")["count"].sum() / e.harmed for e in (self, other))
        shared = own.clip(upper=others.reindex(own.index, fill_value=0)).sum()
        return bool(shared >= _LITTLE or TURNED_AWAY in (own.idxmax(), others.idxmax()))


class Others(NamedTuple):
    """The outages that are not the incident, in order."""

    before: Sequence[Wave] = ()
    after: Sequence[Wave] = ()

    def between(self, requests: pd.DataFrame) -> pd.DataFrame:
        requests = requests[requests["time"] > self.before[-1].end] if self.before else requests
        return requests[requests["time"] < self.after[0].start] if self.after else requests


def other_outages(requests: pd.DataFrame, harmed: Sequence[Harmed]) -> Others:
    """The incident is the wave that is still going on, or else the largest, with those like it."""
    if len(waves := _waves(requests, harmed)) < 2:
        return Others()
    main = max(waves, key=lambda each: (each.is_going_on, each.harmed))
    alike = [each for each in waves if each.is_like(main)]
    return Others(
        [each for each in waves if each.end < alike[0].start],
        [each for each in waves if each.start > alike[-1].end],
    )


def _waves(requests: pd.DataFrame, harmed: Sequence[Harmed]) -> list[Wave]:
    # Missing requests have no rows, and would pass for calm.
    if any(each.rows.empty for each in harmed) or requests["run"].nunique() > 1:
        return []
    tables = (each.rows.assign(manner=manners(each)) for each in harmed)
    rows, grid = pd.concat(tables).sort_values("time", kind="stable"), impact.grid_over(requests)
    hits, totals = grid.total(rows), grid.total(requests)
    is_wave = hits > _LITTLE * totals * hits.sum() / totals[hits > 0].sum()
    for start, stop in runs(~is_wave):
        is_long = (stop - start) * grid.step_s >= CALM_S
        is_wave[start:stop] = not (is_long and totals[start:stop].sum() >= CALM_REQUESTS)
    places = grid.places(rows["time"])
    lately = requests["time"].max() - pd.Timedelta(seconds=GOING_ON_S)
    found = (
        rows[(places >= start) & (places < stop)]
        for start, stop in runs(is_wave)
        if hits[start:stop].sum() >= max(impact.WAVE_SHARE * hits.sum(), impact.FEWEST)
    )
    return [Wave(own, own["time"].max() >= lately) for own in found]

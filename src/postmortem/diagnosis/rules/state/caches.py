"""The rule on a cache that misses far more often than it did, and so passes its load on."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule
from postmortem.diagnosis.rules.state import limits

FEWEST_MISSES, MISSING, GROWTH = 50, 0.3, 3
_MISSES = re.compile(r"(?i)((?:keyspace|get|cache)_)miss(?:es)?")
_EVICTIONS = ("evictions", "evicted_keys", "MAIN.n_lru_nuked")


class _Lookups(NamedTuple):
    hits: float
    misses: float
    row: Any

    @property
    def missed(self) -> float:
        return self.misses / max(self.hits + self.misses, 1)


@rule("A cache that misses", needs="counters")
def cache_misses(case: Case) -> Outcome:
    now, before = (dict(_lookups(each.counters)) for each in (case.incident, case.baseline))
    pairs = [(_since(now[key], before[key]), before[key]) for key in now if key in before]
    if not pairs:
        return Unchecked("the cache's hits and misses from a good day, under baseline/" * bool(now))
    # Some requests only queue behind others' misses, but far fewer misses explain nothing.
    fewest = max(FEWEST_MISSES, sum(each.episode.harmed for each in case.harm.felt) / 2)
    found = [
        _missing(case, lately, usual)
        for lately, usual in pairs
        if lately.misses >= fewest and lately.missed >= max(MISSING, GROWTH * usual.missed)
    ]
    most = wording.percent(max(lately.missed for lately, _ in pairs))
    return found or Cleared(
        f"the worst cache misses {most} of its lookups, and not far more than before"
    )


def _lookups(counters: pd.DataFrame) -> Iterator[tuple[tuple[str, str], _Lookups]]:
    """Each counter of misses that has one of hits beside it, by instance and name."""
    named = counters[counters["name"].str.contains("(?i)hit|miss", na=False)]
    for instance, rows in named.groupby("instance"):
        values = rows.groupby("metric")["value"].max()
        for row in rows.sort_values("value").itertuples():
            twins = (_MISSES.sub(rf"\1{word}", row.metric) for word in ("hits", "hit"))
            if hits := next((e for e in twins if e != row.metric and e in values), None):
                yield (str(instance), row.metric), _Lookups(values[hits], row.value, row)


def _since(now: _Lookups, before: _Lookups) -> _Lookups:
    """Unless the server was restarted, which a counter that fell shows."""
    if now.hits < before.hits or now.misses < before.misses:
        return now
    return _Lookups(now.hits - before.hits, now.misses - before.misses, now.row)


def _missing(case: Case, lately: _Lookups, usual: _Lookups) -> Observation:
    row, counters = lately.row, case.incident.counters
    own = counters[counters["instance"] == row.instance]
    evicted = own.loc[own["name"].isin(_EVICTIONS), "value"].max()
    memory = [e for e in case.incident.resources if e.instance == row.instance and e.is_full]
    why = f", as it is full and has evicted {evicted:,.0f} items" if memory and evicted > 0 else ""
    for usage in memory if why else ():
        if usage.limit.unit == "bytes" and usage.bound and (was := limits.lowered(case, usage)):
            why += (
                f" at a memory limit of {wording.size(usage.bound.value)}, once {wording.size(was)}"
            )
    return Observation(
        kind="cache-misses",
        subject=f"the cache in {row.service}",
        title=(
            f"{wording.percent(lately.missed)} of the lookups in {row.service} miss the cache,"
            f" against {wording.percent(usual.missed)} in the baseline{why}"
        ),
        evidence=[case.cite(row, "its count of misses")],
        next_step="See whether it was restarted, is too small, or is asked for other keys.",
        service=row.service,
        strength=lately.missed,
        figures={"missed": lately.missed, "missed_before": usual.missed},
        where={"metric": row.metric},
    )

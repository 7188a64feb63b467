"""One test for all that traces can show: in some stretch of time, a value is high more often.

Every stretch of the incident is set against all the rest, the baseline included, so the calm part
need not be known. A trace counts once, since the spans of one request share its luck.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from postmortem.analysis.traces.history import SLOTS

FALSE_ALARMS = 0.01  # the chance of any rise among all the keys, for one stretch and level
SURE = math.log(100)  # more of a score makes up for the stretches and levels that were tried
FEWEST = 4  # traces
LASTING = 3  # slots that hold some of them
TIMES_AS_OFTEN = 3
YES = (1,)  # the one level of a value that is true or false
MOST_KEYS, MOST_RISES = 2000, 40  # the busiest are examined, and the clearest are returned

Counts = NDArray[np.float64]


class Rise(NamedTuple):
    """Samples of one key. Their index is the place of the span that each is about."""

    hits: pd.DataFrame  # those of the stretch that reach the level
    during: pd.DataFrame  # all of the stretch
    calm: pd.DataFrame  # all the others
    level: float
    score: float  # the log-likelihood ratio, beyond what so many keys would give by chance

    @property
    def is_sure(self) -> bool:
        return self.score >= SURE

    @property
    def calm_hits(self) -> pd.DataFrame:
        return self.calm[self.calm["value"] >= self.level]

    @property
    def usual(self) -> float:
        return float(self.calm["value"].median()) if len(self.calm) else 0

    @property
    def values(self) -> tuple[float, float]:
        """A typical hit's value, and the value at the same rank in calm times."""
        rank = 1 - len(self.hits) / len(self.during) / 2
        now, usual = (each["value"].quantile(rank) for each in (self.during, self.calm))
        return float(now), float(usual)


Test = Callable[[pd.DataFrame, Sequence[float]], list[Rise]]


def samples(spans: pd.DataFrame, key: pd.Series, value: pd.Series) -> pd.DataFrame:
    """`key` and `value` are indexed alike, by places in the history `spans`."""
    placed = spans[["trace", "slot"]].take(key.index)
    return placed.assign(key=key.to_numpy(), value=value.to_numpy(float))


def rises(sampled: pd.DataFrame, levels: Sequence[float]) -> list[Rise]:
    """For each key, the stretch and the level that differ most from the rest, by score."""
    ranked = _by_trace(sampled)
    sizes = ranked["key"].value_counts()
    keys = sizes.index[sizes > FEWEST][:MOST_KEYS]
    row = keys.get_indexer(ranked["key"])
    ranked, row = ranked[row >= 0], row[row >= 0]
    if ranked.empty:
        return []
    first, last = _stretches(has_baseline=bool((ranked["slot"] == 0).any()))
    cells, values = row * (SLOTS + 1) + ranked["slot"].to_numpy(), ranked["value"].to_numpy()
    totals = _by_slot(cells, len(keys))
    tried = (_scores(_by_slot(cells[values >= e], len(keys)), totals, first, last) for e in levels)
    stretches, scores = np.array([(each.argmax(1), each.max(1)) for each in tried]).swapaxes(0, 1)
    level, score = scores.argmax(0), scores.max(0) - math.log(len(keys) / FALSE_ALARMS)
    found = []
    for key in np.argsort(-score, kind="stable")[: min(MOST_RISES, (score > 0).sum())]:
        stretch, own = int(stretches[level[key], key]), ranked[row == key].sort_values("slot")
        is_during = own["slot"].between(first[stretch], last[stretch]).to_numpy()
        during, least = own[is_during], levels[level[key]]
        hits = during[during["value"] >= least]
        found.append(Rise(hits, during, own[~is_during], least, float(score[key])))
    return found


def throughout(sampled: pd.DataFrame, levels: Sequence[float]) -> list[Rise]:
    """With no calm time to compare: the key that most often reaches a level, and no score."""
    level, once = min(levels), _by_trace(sampled)
    during = once[once["key"].isin(once["key"][once["value"] >= level].mode()[:1])]
    hits = during[during["value"] >= level]
    return [Rise(hits, during, during.head(0), level, 0)] if len(hits) else []


def _by_trace(sampled: pd.DataFrame) -> pd.DataFrame:
    ranked = sampled.sort_values("value", ascending=False, kind="stable")
    return ranked[~ranked.duplicated(["key", "trace"]).to_numpy()]


def _stretches(has_baseline: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and last slots of each. What is there at the start and soon over is a warm-up."""
    first, last = np.array(np.triu_indices(SLOTS, LASTING - 1)) + 1
    is_kept = (first >= LASTING) | (has_baseline & (last >= SLOTS / 2))
    return first[is_kept], last[is_kept]


def _by_slot(cells: NDArray[np.intp], keys: int) -> Counts:
    return np.bincount(cells, minlength=keys * (SLOTS + 1)).reshape(keys, -1).astype(float)


def _scores(
    hits: Counts, totals: Counts, first: NDArray[np.intp], last: NDArray[np.intp]
) -> Counts:
    def within(counts: Counts) -> Counts:
        running = counts.cumsum(1)
        held: Counts = running[:, last] - running[:, first - 1]
        return held

    all_hits, every = hits.sum(1, keepdims=True), totals.sum(1, keepdims=True)
    k, n = within(hits), within(totals)
    score = _fit(k, n) + _fit(all_hits - k, every - n) - _fit(all_hits, every)
    has_risen = k * (every - n) >= TIMES_AS_OFTEN * (all_hits - k) * n
    lasts = within(hits.clip(max=1)) >= LASTING
    return np.where(has_risen & lasts & (k >= FEWEST), score, 0)


def _fit(hits: Counts, total: Counts) -> Counts:
    share = (hits / total.clip(min=1)).clip(1e-12, 1 - 1e-12)
    likelihood: Counts = hits * np.log(share) + (total - hits) * np.log(1 - share)
    return likelihood

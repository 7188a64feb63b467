"""How many requests a service counted in a stretch of time, and how many of them failed."""

import math
from collections import defaultdict
from collections.abc import Sequence

from postmortem.analysis.metrics import meanings, signals
from postmortem.analysis.metrics.meanings import Measure
from postmortem.analysis.metrics.series import Series
from postmortem.readers.metrics import owners


def counted(series: Sequence[Series], start_s: float | None, end_s: float | None) -> dict[str, int]:
    """`requests` by its counters, and `failed` where they tell. A dashboard's rate is no count."""

    def total(counters: Sequence[Series]) -> int:
        kept = (
            (e, (e.seconds >= (start_s or 0)) & (e.seconds < (end_s or math.inf))) for e in counters
        )
        return round(sum(each.values[is_in].sum() * each.step_s for each, is_in in kept))

    by_metric = defaultdict(list)
    for each in series:
        if (
            each.form == "rate"
            and signals.counts_requests(each)
            and not owners.callee(each.name, each.labels)
        ):
            by_metric[each.name].append(each)
    told = [each for each in by_metric.values() if meanings.tells_outcome(each[0].labels)]
    if not (counters := max(told or by_metric.values(), key=total, default=None)):
        return {}
    failed = total([each for each in counters if each.measure is Measure.ERRORS])
    return {"requests": total(counters)} | ({"failed": failed} if told else {})

"""What ran short in the service where the trouble began, at the time that it did."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from postmortem import wording
from postmortem.analysis.metrics import meanings
from postmortem.analysis.metrics.meanings import Measure
from postmortem.analysis.metrics.origins import System
from postmortem.analysis.metrics.rises import Rise
from postmortem.analysis.metrics.shifts import SHIFT_RATIO
from postmortem.analysis.metrics.signals import Sign, Signal
from postmortem.analysis.metrics.survey import Survey
from postmortem.analysis.metrics.weighing import CONFIRMING
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation
from postmortem.diagnosis.rules.metrics import telling
from postmortem.diagnosis.rules.metrics.shifts import LONG_BACKLOG
from postmortem.diagnosis.rules.state.caches import MISSING

BUSY, NEARLY_ALL = 0.25, 0.9  # of a core, or of whatever it is a share of
MOSTLY = 0.5  # of the samples


def strained(case: Case, system: System, survey: Survey, origin: Rise) -> Iterator[Observation]:
    """The most exact first. A cache that misses fills pools and burns CPU, and not the reverse."""
    service = origin.signal.service

    def clear(sign: Sign) -> list[Rise]:
        found = (e for e in system.rises(service, sign, origin.spell) if e.score >= CONFIRMING)
        return sorted(found, key=attrgetter("score"), reverse=True)

    loads = list(filter(_is_high, clear(Sign.LOADED)))
    swamped = {each.signal.series.instance for each in loads}  # and so miss scrapes too
    for rise in clear(Sign.DOWN):
        is_down = rise.level >= MOSTLY and rise.signal.series.instance not in swamped
        if is_down and origin.signal.sign is not Sign.SLOW:
            yield _down(case, rise)
    for rise in clear(Sign.MISSING):
        if rise.level >= MISSING and rise.ratio >= SHIFT_RATIO:
            yield _missing(case, rise)
    yield from _pinned(case, survey, origin)
    for rise in loads:
        title = f"In {service}, {telling.change(rise)} as its {origin.signal.sign} rose"
        yield replace(
            telling.observation(case, "saturated", rise, title),
            subject=rise.signal.series.name,
            next_step=f"Profile {service} while it lasts, and see what changed in it just before.",
        )


def _is_high(rise: Rise) -> bool:
    series = rise.signal.series
    whole = meanings.whole(series.description, series.sizes.max())
    if whole and rise.level >= NEARLY_ALL * whole:
        return True
    least = LONG_BACKLOG if series.measure is Measure.BACKLOG else BUSY * (whole or 1)
    return rise.ratio >= SHIFT_RATIO and rise.level >= least


def _down(case: Case, rise: Rise) -> Observation:
    series = rise.signal.series
    title = f"{series.whose} went down or stopped answering: its metric “{series.name}” fell to 0"
    return replace(
        telling.observation(case, "unreachable", rise, title),
        subject=series.service,
        instance=series.instance,
        next_step=f"See why {series.instance} stopped: its last lines, its exit code, and dmesg.",
    )


def _missing(case: Case, rise: Rise) -> Observation:
    service = rise.signal.service
    now, before = map(wording.percent, (rise.level, rise.before))
    title = f"{now} of the lookups in {service} miss the cache, against {before} before"
    return replace(
        telling.observation(case, "cache-misses", rise, title),
        subject=f"the cache in {service}",
        next_step="See whether it was restarted, is too small, or is asked for other keys.",
        figures={"missed": rise.level, "missed_before": rise.before},
    )


def _pinned(case: Case, survey: Survey, origin: Rise) -> Iterator[Observation]:
    """A pool that sat at its size then, and at no other time."""
    service, spell = origin.signal.service, origin.spell
    full = {
        each.used.row.metric: each
        for each in case.incident.resources
        if each.service == service and each.is_full and each.limit.when_full != "evicts"
    }
    for series in (each for each in survey.series if each.metric in full and not each.form):
        usage, inside = full[series.metric], spell.holds(series.seconds)
        usual = series.only(~inside) if not inside.all() else survey.usual(series)
        if not (usage.bound and inside.any() and usual):
            continue
        is_full = inside & (series.values >= usage.limit.full * usage.bound.value)
        if is_full.sum() >= MOSTLY * inside.sum() and usual.median < MOSTLY * usage.bound.value:
            signal = Signal(series, Sign.LOADED, series.values, usual.values, service)
            at, level = int(is_full.argmax()), usage.used.value
            rise = origin._replace(signal=signal, at=at, level=level, before=usual.median)
            title = (
                f"In {service}, {telling.change(rise)} and stayed at its limit"
                f" ({usage.limit.subject}) as its {origin.signal.sign} rose"
            )
            yield replace(
                telling.observation(case, "saturated", rise, title),
                subject=usage.limit.subject,
                next_step="See what holds them, and for how long, before raising the limit.",
            )

"""The rule on what is at its limit, and whether that is a leak, a change or demand.

A full pool is mostly a symptom. It is a cause where a log says that it refused work, where its
limit was lowered, or where its holders do nothing with it.
"""

from dataclasses import replace

from postmortem import wording
from postmortem.analysis.state import limits as analysis
from postmortem.analysis.state.limits import Usage
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule
from postmortem.diagnosis.rules.logs import signatures
from postmortem.diagnosis.rules.state import holders
from postmortem.diagnosis.rules.state.holders import Holder
from postmortem.evidence.services.directory import BENEATH_ALL

STILL_HIGH = 0.6  # of the limit, for a snapshot to explain a line that says it was reached


@rule("A resource at its limit", needs="usage")
def limits(case: Case) -> Outcome:
    resources = case.incident.resources
    found = [each for usage in resources if (each := _judged(case, usage))]
    if found or not (bounded := [each for each in resources if each.bound]):
        return found or Unchecked("the limits themselves: cat /proc/PID/limits, or the settings")
    top = max(bounded, key=lambda each: each.share)
    return Cleared(
        f"of {wording.count(len(bounded), 'limit')}, the nearest is {top.name} of {top.service},"
        f" at {wording.percent(top.share)}"
    )


def _judged(case: Case, usage: Usage) -> Observation | None:
    logged = _logged(case, usage)
    is_high = usage.limit.when_full != "fails" and not usage.share < STILL_HIGH
    if not (usage.is_full or (logged and is_high)):
        return None
    holder, lowered = holders.of(case, usage), _lowered(case, usage)
    if not (usage.bound or holder):
        return None
    found = _observed(case, usage, holder, lowered)
    if not logged:
        return replace(found, kind=_kind(case, usage, holder, lowered))
    return replace(
        logged,
        kind="resource-leak" if holder and holder.leaks else logged.kind,
        title=found.title,
        evidence=[*found.evidence, *logged.evidence],
        next_step=found.next_step if holder and holder.leaks else logged.next_step,
        blames=found.blames,
        strength=found.strength,
        figures=found.figures,
        table=logged.table or "exemplars",
        more_tables=frozenset(["usage"]),
    )


def _logged(case: Case, usage: Usage) -> Observation | None:
    """A line that says the same, of this service or of one on this host."""
    is_a_hosts = case.incident.directory.role(usage.service) in BENEATH_ALL
    said = (
        signatures.known(case, each, each.signature)
        for each in case.troubles
        if each.signature and each.signature.subject == usage.limit.subject
    )
    counted = (each for each in said if each.kind != "note")
    return next((each for each in counted if is_a_hosts or each.service == usage.service), None)


def _usual(case: Case, usage: Usage) -> list[Usage]:
    """The same resource in the baseline, or else on the other replicas."""
    before = [each for each in case.baseline.resources if each.key == usage.key and each.bound]
    peers = (each for each in case.incident.resources if each.key == usage.key and each.bound)
    return before or [each for each in peers if each.instance != usage.instance]


def _lowered(case: Case, usage: Usage) -> float | None:
    """What the limit is otherwise, if that is well above."""
    least = min((each.bound.value for each in _usual(case, usage) if each.bound), default=0)
    is_set = usage.bound and not usage.limit.free
    return least if is_set and usage.bound and least >= 1.5 * usage.bound.value else None


def _kind(case: Case, usage: Usage, holder: Holder | None, lowered: float | None) -> str:
    """Where no log says that it was reached."""
    when_full = _when_full(case, usage)
    was_full = any(e.is_full for e in case.baseline.resources if e.key == usage.key) and not lowered
    if was_full or when_full == "evicts" or case.is_unfelt:
        return "note"
    if holder and holder.leaks:
        return "resource-leak"
    if lowered or (holder and holder.is_idle):
        return "limit-reached"
    if when_full == "fails":
        return "full" if case.incident.has("exemplars") else "exhausted"
    return "all-in-use"


def _when_full(case: Case, usage: Usage) -> str:
    key, _, wanted = usage.limit.evicts_unless.partition("=")
    config = case.incident.config
    stated = key and analysis.setting(config[config["service"] == usage.service], key)
    return "evicts" if key and not (stated and stated.value == wanted) else usage.limit.when_full


def _observed(
    case: Case, usage: Usage, holder: Holder | None, lowered: float | None
) -> Observation:
    limit, bound, leaks = usage.limit, usage.bound, bool(holder and holder.leaks)
    spell = wording.size if limit.unit == "bytes" else wording.number
    if leaks:
        title = f"{usage.service} leaks {limit.what}, and has reached its limit"
    else:
        title = f"{usage.service} has used up its {usage.name}"
    title += f" ({limit.subject})" if limit.subject != limit.what else ""
    title += f", {spell(usage.used.value)} of {spell(bound.value)}" if bound else ""
    title += f", since the limit was lowered from {spell(lowered)}" if lowered else ""
    rows = [(usage.used.row, "what is used"), (bound and bound.row, "its limit")]
    rows = [(holder and holder.row, "who uses it"), *rows][: 2 if holder and not bound else 3]
    cited = {(row.file, row.line): (row, note) for row, note in reversed(rows) if row}
    return Observation(
        kind="note",
        subject=limit.subject,
        title=f"{title}: {holder.words}" if holder else title,
        evidence=[case.cite(*each) for each in reversed(cited.values())],
        next_step=(
            "Find the code that opens these, and close them on every path."
            if leaks
            else f"Put {limit.subject} back to {spell(lowered)}."
            if lowered
            else "See what holds them, and for how long, before raising the limit."
        ),
        service=usage.service,
        instance=usage.instance,
        strength=usage.used.value,
        blames=holder.blames if holder else "",
        figures={"used": usage.used.value} | ({"limit": bound.value} if bound else {}),
        where={"resource": usage.name},
    )

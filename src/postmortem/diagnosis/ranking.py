"""From observations to findings: which is the cause, how sure that is, and in what order."""

from collections import Counter
from collections.abc import Sequence

from postmortem import wording
from postmortem.diagnosis import linking
from postmortem.diagnosis.model import Confidence, Finding, Link, Role
from postmortem.diagnosis.rules import Observation, Rank, Stage, Standing
from postmortem.evidence.captures import CAPTURES

LONGEST_HEADLINE = 390  # characters of subject and title: a finding names one thing
_LEVELS: tuple[Confidence, ...] = ("low", "medium", "high")
_PLACEHOLDERS = (
    "first-failure",
    "stage-cost",
)  # they restate a symptom, for want of anything better


def findings(observations: Sequence[Observation]) -> tuple[Finding, ...]:
    harms = [each for each in observations if each.standing is Standing.HARM]
    leads = _leads(observations, harmed=bool(harms))
    observations = [
        each
        for each in observations
        if each.kind not in _PLACEHOLDERS
        or _among(each, leads)
        or (each.aside and any(lead.stage is Stage.CHANGE for lead in leads))
    ]
    groups = [linking.mechanism(lead, observations) for lead in leads]
    chained = _chained(groups[0], observations) if groups else []
    rest = sorted(observations, key=lambda each: (each.standing is not Standing.HARM, -each.rank))
    ordered = list(
        {
            id(each): each
            for each in [*leads, *sorted(chained, key=lambda each: each.stage), *rest]
        }.values()
    )

    numbers = Counter[str]()
    ids = {}
    for each in ordered:
        numbers[each.kind] += 1
        ids[id(each)] = f"{each.kind}-{numbers[each.kind]}"
    links = linking.chain(chained)

    def finding(each: Observation) -> Finding:
        group = next((group for group in groups if group[0] is each), None)
        role: Role = (
            "cause" if group else "symptom" if each.standing is Standing.HARM else "context"
        )
        confidence, basis = _confidence(group or [each], harms)
        downstream = [other for other in chained if other.stage >= each.stage and other is not each]
        leading = bool(groups) and group is groups[0]
        return Finding(
            id=ids[id(each)],
            role=role,
            confidence=confidence,
            subject=each.subject,
            title=_headline(each, chained if leading else []),
            evidence=tuple(each.evidence),
            explains=tuple(ids[id(other)] for other in downstream) if leading else (),
            next_step=each.next_step,
            check=each.check,
            basis=basis,
            onset=None if each.onset is None else each.onset.isoformat(),
            end=None if each.end is None else each.end.isoformat(),
            links=tuple(Link(ids[id(to)], *how) for source, to, how in links if source is each),
        )

    return tuple(map(finding, ordered))


def _among(observation: Observation, others: Sequence[Observation]) -> bool:
    return any(observation is each for each in others)


def _leads(observations: Sequence[Observation], harmed: bool) -> list[Observation]:
    """The best explanation, then any other fault that has nothing to do with it."""
    faults = [each for each in observations if each.standing is Standing.FAULT]
    suspects = [each for each in observations if each.standing is Standing.SUSPECT]
    candidates = faults + suspects if harmed or faults else []

    def merit(each: Observation) -> tuple[int, bool, int, float]:
        witnesses = {member.witness for member in linking.mechanism(each, observations)}
        return each.rank, each.standing is Standing.FAULT, len(witnesses), each.strength

    leads: list[Observation] = []
    taken: list[Observation] = []
    for each in sorted(candidates, key=merit, reverse=True):
        independent = each.standing is Standing.FAULT and each.rank >= Rank.REGRESSION
        if not _among(each, taken) and (not leads or independent):
            leads.append(each)
            taken += linking.mechanism(each, observations)
    return leads


def _chained(group: list[Observation], observations: Sequence[Observation]) -> list[Observation]:
    """The leading mechanism, what set it off, and what came of it."""
    lead = group[0]
    return group + [
        each
        for each in observations
        if not _among(each, group)
        and (
            each.standing is Standing.HARM
            or (
                each.kind in ("preceding-event", "recurring-event")
                and bool(each.aside)
                and each.stage < lead.stage
            )
            or (
                each.stage > lead.stage
                and (each.kind in ("exhaustion", "first-failure", "gc-pressure"))
            )
        )
    ]


def _confidence(
    group: Sequence[Observation], harms: Sequence[Observation]
) -> tuple[Confidence, str]:
    """A fault starts at medium and a suspect at low. A second kind of evidence adds a step."""
    lead = group[0]
    tied = [
        harm
        for harm in harms
        if any((t := linking.tie(each, harm)) and t.by in ("symbol", "thread") for each in group)
    ]
    kinds = list(dict.fromkeys(CAPTURES[each.witness].what for each in [*group, *tied]))
    worded = lead.rank is Rank.ANNOUNCED and any(linking.tie(lead, harm) for harm in harms)
    level = (
        (lead.standing is not Standing.SUSPECT or worded)
        + (len(kinds) > 1)
        + (lead.rank is Rank.DEADLOCK)
    )
    if len(kinds) > 1:
        basis = f"{wording.listing(kinds, 6)} agree"
    elif lead.standing is Standing.SUSPECT:
        basis = (
            "it rests on the order of events, which is not proof"
            if lead.witness == "activity"
            else f"it rests on {kinds[0]} alone, and a healthy system can look like this"
        )
    else:
        basis = f"it rests on {kinds[0]} alone"
    return _LEVELS[min(level, 2)], basis


def _headline(lead: Observation, chained: Sequence[Observation]) -> str:
    room = LONGEST_HEADLINE - len(lead.subject)
    title = wording.clip(lead.title, room)
    # "It" in an aside about work means the lead, so it is used only where the subject is the same.
    fitting = [
        each
        for each in chained
        if each.aside
        and each is not lead
        and (each.subject == lead.subject) == each.aside.startswith("It takes")
    ]
    for each in sorted(
        fitting, key=lambda each: (each.subject != lead.subject, each.stage, each.rank)
    )[:3]:
        if len(title) + len(each.aside) + 2 <= room:
            title = f"{title.removesuffix('.')}. {each.aside}"
    return title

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


def findings(observations: Sequence[Observation]) -> tuple[Finding, ...]:
    leads = _leads(observations)
    shown = [each for each in observations if not each.last_resort or _is_needed(each, leads)]
    harms = [each for each in shown if each.standing is Standing.HARM]
    chain = _chain_of(leads[0], shown) if leads else []
    links = linking.links(chain)
    by_stage = sorted(chain, key=lambda each: each.stage)
    by_rank = sorted(shown, key=lambda each: -each.rank)
    ids = _numbered([*leads, *by_stage, *harms, *by_rank])

    def finding(each: Observation) -> Finding:
        others = [other for other in chain if other is not each] if each in leads[:1] else []
        group = linking.mechanism(each, shown) if each in leads else [each]
        confidence, basis = _confidence(group, harms)
        return Finding(
            id=ids[each],
            role=_role(each, leads),
            confidence=confidence,
            subject=each.subject,
            title=_headline(each, others),
            evidence=tuple(each.evidence),
            explains=tuple(ids[other] for other in others if other.stage >= each.stage),
            next_step=each.next_step,
            check=each.check,
            basis=basis,
            onset=None if each.onset is None else each.onset.isoformat(),
            end=None if each.end is None else each.end.isoformat(),
            links=tuple(Link(ids[to], *tie) for source, to, tie in links if source is each),
        )

    return tuple(map(finding, ids))


def _leads(observations: Sequence[Observation]) -> list[Observation]:
    """The best explanation, then any other fault that has nothing to do with it."""
    if not {Standing.FAULT, Standing.HARM} & {each.standing for each in observations}:
        return []

    def merit(each: Observation) -> tuple[int, bool, int, float]:
        witnesses = {member.witness for member in linking.mechanism(each, observations)}
        return each.rank, each.standing is Standing.FAULT, len(witnesses), each.strength

    candidates = [e for e in observations if e.standing in (Standing.FAULT, Standing.SUSPECT)]
    leads: list[Observation] = []
    explained: list[Observation] = []
    for each in sorted(candidates, key=merit, reverse=True):
        stands_alone = each.standing is Standing.FAULT and each.rank >= Rank.REGRESSION
        if each not in explained and (stands_alone or not leads):
            leads.append(each)
            explained += linking.mechanism(each, observations)
    return leads


def _is_needed(last_resort: Observation, leads: Sequence[Observation]) -> bool:
    """It leads, or it says where the change that leads was felt first."""
    after_a_change = any(lead.stage is Stage.CHANGE for lead in leads)
    return last_resort in leads or (after_a_change and bool(last_resort.aside))


def _chain_of(lead: Observation, observations: Sequence[Observation]) -> list[Observation]:
    """The leading mechanism, what set it off, and what came of it."""
    mechanism = linking.mechanism(lead, observations)
    by_time = [
        each
        for each in observations
        if each.standing is Standing.HARM or (each.joins_by_time and each.stage != lead.stage)
    ]
    return list(dict.fromkeys([*mechanism, *by_time]))


def _numbered(observations: Sequence[Observation]) -> dict[Observation, str]:
    seen, ids = Counter[str](), {}
    for each in dict.fromkeys(observations):
        seen[each.kind] += 1
        ids[each] = f"{each.kind}-{seen[each.kind]}"
    return ids


def _role(observation: Observation, leads: Sequence[Observation]) -> Role:
    if observation in leads:
        return "cause"
    return "symptom" if observation.standing is Standing.HARM else "context"


def _confidence(
    group: Sequence[Observation], harms: Sequence[Observation]
) -> tuple[Confidence, str]:
    """A fault starts at medium and a suspect at low. A second kind of evidence adds a step."""
    lead = group[0]
    ties = [(harm, tie.by) for harm in harms for each in group if (tie := linking.tie(each, harm))]
    agreeing = [*group, *(harm for harm, by in ties if by != "wording")]
    kinds = list(dict.fromkeys(CAPTURES[each.witness].what for each in agreeing))
    is_firm = lead.standing is not Standing.SUSPECT or (lead.rank is Rank.ANNOUNCED and bool(ties))
    level = _LEVELS[min(is_firm + (len(kinds) > 1) + (lead.rank is Rank.DEADLOCK), 2)]
    if len(kinds) > 1:
        return level, f"{wording.listing(kinds, 6)} agree"
    if lead.standing is not Standing.SUSPECT:
        return level, f"it rests on {kinds[0]} alone"
    if lead.witness == "activity":
        return level, "it rests on the order of events, which is not proof"
    return level, f"it rests on {kinds[0]} alone, and a healthy system can look like this"


def _headline(lead: Observation, others: Sequence[Observation]) -> str:
    """The title, and as much as fits of what the rest of its chain adds."""
    room = LONGEST_HEADLINE - len(lead.subject)
    title = wording.clip(lead.title, room)
    adding = [each for each in others if each.aside and not _repeats(each, lead)]
    adding.sort(key=lambda each: (each.subject != lead.subject, each.stage, each.rank))
    for each in adding[:3]:
        same = each.subject == lead.subject and each.aside.startswith(each.subject)
        aside = each.aside.replace(each.subject, "It", 1) if same else each.aside
        if len(title) + len(aside) + 2 <= room:
            title = f"{title.removesuffix('.')}. {aside}"
    return title


def _repeats(one: Observation, other: Observation) -> bool:
    return (one.witness, one.stage) == (other.witness, other.stage)

"""Evidence to a verdict, with the findings behind it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from weakref import WeakKeyDictionary

from postmortem.diagnosis import analyst
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine import findings, harm
from postmortem.diagnosis.engine.kinds import KINDS, Standing
from postmortem.diagnosis.model import (
    BESIDE_THE_POINT,
    Diagnosis,
    NotChecked,
    Remark,
    RuledOut,
    Unread,
)
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Rule, Unchecked
from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.reading import Reading
from postmortem.evidence.settings.review import Review
from postmortem.knowledge import Signature, advice
from postmortem.plugins import Plugin, Source, given
from postmortem.tables import declared

_COULD_SHOW_HARM = ("exemplars", "metrics", "spark_stages", "containers", "spans")
_OF_MANY_INSTANCES = ("exemplars", "traffic", "spans")

Outcomes = Sequence[tuple[Rule, Outcome]]


@dataclass
class _Made:
    """The rules run once. Their outcomes are ranked anew whenever the review changes."""

    outcomes: Outcomes
    diagnoses: list[tuple[Review, Diagnosis]] = field(default_factory=list)


# Views ask for the diagnosis of the evidence that they are given, and must all get the same one.
_MADE: WeakKeyDictionary[Evidence, _Made] = WeakKeyDictionary()
_HARM: WeakKeyDictionary[Evidence, harm.Harm] = WeakKeyDictionary()


class _Broken(Unchecked):
    """A rule raised. It might have found harm, so nothing can be called healthy."""


def diagnose(evidence: Evidence, plugins: Iterable[Source] = ()) -> Diagnosis:
    """Run every rule on the incident, against the baseline if there is one, and reach a verdict.

    What people decided in `incident.toml` has the last word, as the file stands now. `evidence`
    that is narrowed to `.baseline` or `.fixed` is judged as if its last run were the incident.
    `plugins` add their rules to those that the evidence was loaded with. Formats and signatures act
    while files are read, so give those to `pm.load`.

    >>> pm.diagnose(pm.load("incident-4711")).cause.title
    """
    judged, added = evidence.judged, given(plugins)
    review, case = judged.review, _case(judged)
    if added.rules:
        return _reviewed(judged, case, _outcomes(case, added + judged.plugin), review)
    if judged not in _MADE:
        _MADE[judged] = _Made(_outcomes(case, judged.plugin))
    made = _MADE[judged]
    if not made.diagnoses or made.diagnoses[-1][0] != review:
        made.diagnoses.append((review, _reviewed(judged, case, made.outcomes, review)))
    return made.diagnoses[-1][1]


def current(diagnosis: Diagnosis) -> Diagnosis:
    """The same, with whatever people have decided since `diagnose` gave it."""
    for evidence, made in list(_MADE.items()):
        if any(each is diagnosis for _, each in made.diagnoses):
            return diagnose(evidence)
    return diagnosis


def harm_in(evidence: Evidence) -> harm.Harm:
    """The requests that the diagnosis counted as harmed, and the others."""
    judged = evidence.judged
    if judged not in _HARM:
        _HARM[judged] = harm.measure(judged.incident, judged.baseline)
    return _HARM[judged]


def _case(evidence: Evidence) -> Case:
    return Case(evidence.incident, evidence.baseline, harm_in(evidence))


def _outcomes(case: Case, plugin: Plugin) -> Outcomes:
    _check_kinds(plugin.signatures)
    return [(rule, _run(rule, case)) for rule in plugin.rules]


def _observed(outcomes: Outcomes) -> list[Observation]:
    return [each for _, outcome in outcomes if isinstance(outcome, list) for each in outcome]


def _reviewed(evidence: Evidence, case: Case, outcomes: Outcomes, review: Review) -> Diagnosis:
    named = [each for each in _observed(outcomes) if each.id in {review.cause, *review.dismissed}]
    rank = partial(_ranked, evidence, case, outcomes)
    return analyst.reviewed(evidence, review, rank, list(map(findings.as_finding, named)))


def _ranked(
    evidence: Evidence, case: Case, outcomes: Outcomes, dismissed: Collection[str]
) -> Diagnosis:
    observed = _observed(outcomes)
    conclusion = findings.conclude(case, observed, dismissed)
    lost = set(case.incident.lost)
    is_unsure = conclusion.verdict == "healthy" and (lost or not _could_have_seen_harm(outcomes))
    shown = {each.check for each in conclusion.findings}
    shown |= {each.check for each in observed if each.id in dismissed}  # which is not cleared
    return Diagnosis(
        conclusion.findings,
        ruled_out=tuple(
            RuledOut(
                rule.check, outcome.because if isinstance(outcome, Cleared) else BESIDE_THE_POINT
            )
            for rule, outcome in outcomes
            if not isinstance(outcome, Unchecked) and rule.check not in shown
        ),
        not_checked=(
            *(
                NotChecked(rule.check, outcome.capture)
                for rule, outcome in outcomes
                if isinstance(outcome, Unchecked) and outcome.capture
            ),
            *_unmatched_packages(case),
        ),
        unread=tuple(Unread(name, why, name in lost) for name, why in evidence.unread.items()),
        verdict="unknown" if is_unsure else conclusion.verdict,
        impact=conclusion.impact,
        leads=conclusion.leads,
        remarks=tuple(Remark(*each) for each in evidence.remarks),
        blame=conclusion.blame,
    )


def _could_have_seen_harm(outcomes: Outcomes) -> bool:
    examined = {rule.needs for rule, outcome in outcomes if not isinstance(outcome, Unchecked)}
    broke = any(isinstance(outcome, _Broken) for _, outcome in outcomes)
    return not broke and not examined.isdisjoint(_COULD_SHOW_HARM)


def _check_kinds(signatures: Iterable[Signature]) -> None:
    for each in signatures:
        if each.kind not in KINDS:
            raise InputError(f"signature {each.id}: {each.kind!r} is not in the table of kinds")


def _run(rule: Rule, case: Case) -> Outcome:
    try:
        if not case.incident.has(rule.needs):
            applies = not (declared(rule.needs).of_servers and case.is_a_batch_job)
            return Unchecked(
                advice.for_table(rule.needs, case.incident.software) if applies else ""
            )
        outcome = rule.run(case)
        if isinstance(outcome, Cleared | Unchecked):
            return outcome
        return [_placed(each, rule, case) for each in outcome]
    except Exception as error:  # one rule's mistake must not cost the others' findings
        return _Broken(f"the rule failed with {error!r}")


def _placed(one: Observation, rule: Rule, case: Case) -> Observation:
    """With its rule's name, its file's service, and no times that cannot be set against others."""
    incident = case.incident
    files = {citation.file for citation in one.evidence[:1]}
    reading = next((each for each in incident.readings if each.file.name in files), None)
    place = reading.place if reading else None
    service = one.service or (place.service if place else "")
    is_own = place and place.service == service and rule.needs not in _OF_MANY_INSTANCES
    one = replace(
        one,
        check=rule.check,
        table=one.table or rule.needs,
        service=service,
        routes=case.harm.users_routes(one.routes),
        instance=one.instance or (place.instance if place and is_own else ""),
    )
    if reading and _shows_a_later_state(one, reading, case):
        return replace(one, kind="note", blames="")
    return _without_order(one) if files and files.issubset(incident.apart) else one


def _shows_a_later_state(one: Observation, reading: Reading, case: Case) -> bool:
    """It was captured after `until`, when the harm was over. Only what grows was there before."""
    until, taken, harm = reading.window[1], reading.captured_at, case.harm
    if not (until and taken and harm.felt and harm.end + harm.just_before < until < taken):
        return False
    is_undated = not one.is_logged and (one.onset is None or one.onset > harm.end)
    return is_undated and "out-of-memory" not in KINDS[one.kind].brings_about


def _without_order(one: Observation) -> Observation:
    """What may be from another hour set nothing off, and is no sure cause."""
    if one.standing is Standing.CHANGE:
        one = replace(one, kind="note") if not one.tentative else one
    return replace(one, onset=None, end=None, tentative=one.tentative or one.is_logged)


def _unmatched_packages(case: Case) -> list[NotChecked]:
    """A mistyped package would quietly take the team's own frames out of every finding."""
    if not case.code.packages:
        return []
    tables = (case.incident.threads, case.incident.stacks)
    frames = {frame for table in tables for stack in table["stack"] for frame in stack}
    if not frames or any(map(case.code.owns, frames)):
        return []
    names = ", ".join(case.code.packages)
    return [NotChecked("Your own code", f"no frame is in {names}: correct app_packages")]

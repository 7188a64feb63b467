"""The analyst has the last word: what `incident.toml` makes of the analysis."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from postmortem.diagnosis.model import Analyst, Diagnosis, Finding, Overruled, Unmatched
from postmortem.errors import InputError
from postmortem.evidence.model import Evidence
from postmortem.evidence.settings.review import Pin, Review, is_an_id
from postmortem.masking import MASK

OWN_CAUSE = "analyst"  # the id and the kind of a cause that a person wrote

Rank = Callable[[Collection[str]], Diagnosis]  # the analysis without the findings of these ids


def reviewed(evidence: Evidence, review: Review, rank: Rank, seen: Sequence[Finding]) -> Diagnosis:
    """`seen` has what the rules observed under the review's ids, as no diagnosis may show it.

    A part of the evidence, such as the fixed run, is spared what was dismissed, and no more.
    """
    ranked = rank(review.dismissed)
    if not evidence.is_whole:
        return ranked
    unaided = rank(()) if review.dismissed else ranked
    known = {each.id: each for each in (*seen, *ranked.findings, *unaided.findings)}
    cause = _named(review, known | {each.id: each for each in ranked.findings})
    final = _with_cause(ranked, cause) if cause else ranked
    # To reject the explanation of a fault is not to say that there was none.
    if final.verdict == "healthy" and unaided.cause and not unaided.with_role("symptom"):
        final = replace(final, verdict="unknown")
    pins = [(pin, _quoted(evidence, pin)) for pin in review.pins]
    standing = {each.id for each in final.with_role("cause")} | review.dismissed.keys()
    analyst = Analyst(
        severity=review.severity,
        owner=review.owner,
        analysis_verdict=unaided.verdict,
        instead_of=tuple(_overruled(e) for e in ranked.with_role("cause") if e.id not in standing),
        dismissed=tuple(
            _overruled(known[name], why) for name, why in review.dismissed.items() if name in known
        ),
        unmatched=(
            *_unmatched_ids(evidence, review, known, cause),
            *(Unmatched("pins", f"{pin.file}:{pin.line}", pin.note) for pin, at in pins if not at),
        ),
        timeline=review.timeline,
        actions=review.actions,
        pins=tuple(found for _, found in pins if found),
    )
    return replace(final, analyst=analyst)


def _named(review: Review, known: dict[str, Finding]) -> Finding | None:
    if review.cause in known or is_an_id(review.cause):
        return None if review.cause in review.dismissed else known.get(review.cause)
    if not review.cause:
        return None
    title = " ".join(review.cause.split()).removesuffix(".")
    return Finding(OWN_CAUSE, "context", "low", title, title, (), (), "", kind=OWN_CAUSE)


def _with_cause(ranked: Diagnosis, cause: Finding) -> Diagnosis:
    others = [each for each in ranked.findings if each.id != cause.id]
    if cause in ranked.with_role("cause"):
        return replace(ranked, findings=(replace(cause, analyst="confirmed"), *others))
    # The analysis drew its chain from its own cause, so it holds only for another link of it.
    others = [
        replace(
            each,
            role="context" if each.role == "cause" else each.role,
            explains=(),
            links=each.links if cause.links else (),
        )
        for each in others
    ]
    reached = _downstream(cause, others)
    explained = [each.id for each in others if each.role == "symptom" or each.id in reached]
    cause = replace(
        cause,
        role="cause",
        confidence="low",
        basis="it is the analyst's judgement, which the analysis did not reach",
        explains=tuple(explained),
        analyst="written" if cause.id == OWN_CAUSE else "chosen",
    )
    return replace(
        ranked,
        findings=(cause, *others),
        verdict="explained",
        leads=(),
        blame=ranked.blame if any(cause.service in step for step in ranked.blame) else (),
    )


def _downstream(cause: Finding, others: Sequence[Finding]) -> set[str]:
    reached = {link.to for link in cause.links}
    for _ in others:
        reached |= {link.to for each in others if each.id in reached for link in each.links}
    return reached


def _overruled(finding: Finding, because: str = "") -> Overruled:
    return Overruled(finding.id, finding.role, finding.confidence, finding.title, because)


def _unmatched_ids(
    evidence: Evidence, review: Review, known: Collection[str], cause: Finding | None
) -> Iterator[Unmatched]:
    """An id is kept raw so that it matches. One that does not may be any text."""
    if review.cause and not cause:
        yield Unmatched("cause", evidence.masked(review.cause), "")
    for name, because in review.dismissed.items():
        if name not in known:
            yield Unmatched("dismissed", evidence.masked(name), because)


def _quoted(evidence: Evidence, pin: Pin) -> Pin | None:
    """With its line's text, or None if there is no such line. It may leave out `incident/`."""
    if pin.chart:
        return replace(pin, begins="")
    names = [reading.file.name for reading in evidence.readings]
    own = [reading.file.name for reading in evidence.judged.incident.readings]
    named = pin.file.replace("\\", "/").removeprefix("./")
    fitting = {named} & {*names} or {name for name in own if name.endswith(f"/{named}")}
    if len(fitting) != 1:
        return None
    try:
        quote = evidence.quote(name := fitting.pop(), pin.line)
    except InputError:
        return None
    # The masks may have changed since, so the two are compared only as far as the first.
    shown, is_cut, _ = quote.partition(MASK)
    is_the_same = quote.startswith(pin.begins) or (is_cut and pin.begins.startswith(shown))
    return replace(pin, file=name, begins="", quote=quote) if quote and is_the_same else None

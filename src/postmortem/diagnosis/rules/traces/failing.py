"""The rule on the span in which a trace's failure begins."""

from dataclasses import replace

from postmortem.analysis.traces.failures import Failure
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation, Outcome, rule
from postmortem.diagnosis.rules.traces import describing
from postmortem.diagnosis.traced.signs import Sign


@rule("The deepest failing span", needs="spans")
def failing_spans(case: Case) -> Outcome:
    well = "no operation began to fail its callers more often than it did"
    return describing.outcome(case, Failure, _failing, "new-errors", well)


def _failing(case: Case, sign: Sign) -> Observation:
    rise, rows = sign.change.rise, sign.change.spans
    errors = rows["error"].fillna("").str[:30]
    span = describing.typical(rows[errors == errors.mode()[0]])
    subject, error = describing.spelt(span), describing.error_of(span)
    what = f"{sign.service} fails in {subject}"
    if sign.caller:
        subject, what = sign.service, f"Calls to {sign.service} from {sign.caller} fail"
    elif sign.peer:
        what = f"{sign.service}'s call “{subject}” to {sign.peer} fails"
    title = f"{what} with “{error}” {describing.how_often(sign)}"
    if len(rise.calm):
        title += f", against {len(rise.calm_hits):,} of {len(rise.calm):,} at other times"
    return replace(
        describing.observation(case, sign, "failing-span", subject, title),
        evidence=[describing.cite(case, span, "the deepest span that failed in its trace")],
        next_step=f"Read {sign.peer or sign.service}'s log at the time of the cited trace.",
        quote=error,
    )

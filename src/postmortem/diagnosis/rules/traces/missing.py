"""The rule on operations that now end without a step that they always took."""

from dataclasses import replace

from postmortem import wording
from postmortem.analysis.traces.steps import TRACE_IDS, Omission
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.observations import Observation, Outcome, rule
from postmortem.diagnosis.rules.traces import describing
from postmortem.diagnosis.traced.signs import Sign


@rule("A path that now ends early", needs="spans")
def missing_steps(case: Case) -> Outcome:
    well = "no harm came with an operation's leaving out a step that it always took"
    return describing.outcome(case, Omission, _missing, "cut-short", well)


def _missing(case: Case, sign: Sign) -> Observation:
    assert isinstance(sign.change, Omission)
    omission, rise, name = sign.change, sign.change.rise, sign.change.spans["name"].iloc[0]
    step = omission.example
    if omission.is_line:
        words = wording.clip(TRACE_IDS.sub("", step["message"]).strip(), 80)
        what, before = f"logs “{words}”", case.cite(step, "the step, at another time")
    else:
        span = next(step.to_frame().T.itertuples())
        what = f"calls “{describing.spelt(span)}”"
        before = describing.cite(case, span, "the step, at another time")
    title = (
        f"{sign.service} ends {name} early {describing.how_often(sign)}: it no longer {what}, as it"
        f" did in {len(rise.calm) - len(rise.calm_hits):,} of {len(rise.calm):,} others"
    )
    advice = f"Look in {name} for an early return or a swallowed exception before that step."
    if sign.caller:
        title = (
            f"{sign.service} has gone silent, and records no answer to the calls of"
            f" {sign.caller}'s {name} {describing.how_often(sign)}"
        )
        advice = f"See whether {sign.service} runs, and takes requests or messages."
    found = describing.observation(case, sign, "missing-step", name, title)
    return replace(
        found,
        evidence=[*found.evidence, before],
        next_step=advice,
    )

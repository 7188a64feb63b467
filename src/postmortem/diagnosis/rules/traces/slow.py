"""The rules on where the extra time of traces went."""

from dataclasses import replace

from postmortem import wording
from postmortem.analysis.traces.delays import Delay
from postmortem.analysis.traces.steps import Repeat
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.kinds import DELAYS, FAILURES
from postmortem.diagnosis.observations import Observation, Outcome, rule
from postmortem.diagnosis.rules.traces import describing
from postmortem.diagnosis.traced.harming import ends_in_failures, share_of_traces
from postmortem.diagnosis.traced.signs import Sign


@rule("An operation or a hop that holds extra time", needs="spans")
def extra_time(case: Case) -> Outcome:
    well = "no service or hop came to hold enough extra time to explain a harm"
    return describing.outcome(case, Delay, _slow, "slowdown", well)


@rule("A call that is now repeated", needs="spans")
def repeated_calls(case: Case) -> Outcome:
    well = "no operation was slowed by making a call more often than it did"
    return describing.outcome(case, Repeat, _repeated, "slowdown", well)


def _slow(case: Case, sign: Sign) -> Observation:
    assert isinstance(sign.change, Delay)
    delay, service, span = sign.change, sign.service, describing.typical(sign.change.spans)
    now, usual = delay.rise.values
    against = f" against a usual {wording.duration(usual)}" if len(delay.rise.calm) else ""
    figures = f"{wording.duration(now)}{against}, {describing.how_often(sign)}"
    if delay.side == "within":
        subject, request = describing.spelt(span), case.traced.spans["name"][span.entry]
        where = "its own code" if span.Index == span.entry else f"“{subject}”"
        title = f"{span.service} is slow in {where}, so that its part of {request} takes {figures}"
        title = f"Calls to {service} are slow: {title}" if sign.caller else title
        step = f"Open the cited trace, and see what {service} does or waits for in {subject}."
    elif delay.side == "into":
        subject = f"calls to {service}"
        title = f"Calls to {service} lose time outside its own spans, {figures}"
        step = f"Check the network to {service}, and whether requests queue before it takes them."
    else:
        subject, callees = f"calls from {service}", sorted(set(delay.spans["callee"]))
        title = f"Calls from {service} to {wording.listing(callees, 2)} lose time on the way,"
        title += f" {figures}"
        step = f"Check {service}'s CPU limit, its pools of connections and its network."
    found = describing.observation(case, sign, "slow-operation", subject, title)
    cost = {"extra_s": delay.extra_s.median(), "share": share_of_traces(delay)}
    spares = frozenset() if ends_in_failures(case.traced.spans, delay) else FAILURES - DELAYS
    return replace(found, next_step=step, spares=spares, figures={**found.figures, **cost})


def _repeated(case: Case, sign: Sign) -> Observation:
    assert isinstance(sign.change, Repeat)
    repeat, span = sign.change, describing.typical(sign.change.spans)
    call, within = describing.spelt(span), case.traced.spans["name"][span.parent]
    now, usual = repeat.rise.values
    title = (
        f"{sign.service} repeats “{call}”, so that {within} makes {now:,.0f} such calls against a"
        f" usual {usual:,.0f} and takes {wording.duration(repeat.extra_s.median())} longer"
    )
    found = describing.observation(case, sign, "repeated-calls", call, title)
    return replace(
        found,
        next_step=f"Find the loop or the retry in {within}, and make one call for the whole batch.",
        figures={**found.figures, "calls": now, "extra_s": repeat.extra_s.median()},
    )

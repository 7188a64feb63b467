"""Which changes in the traces are harm. Less will do where users are known to have felt some."""

import pandas as pd

from postmortem.analysis.traces.delays import Delay
from postmortem.analysis.traces.failures import Failure
from postmortem.analysis.traces.scan import FEWEST, Rise
from postmortem.analysis.traces.steps import Omission, Repeat
from postmortem.analysis.traces.trees import attributes
from postmortem.diagnosis.engine.harm import Harm
from postmortem.diagnosis.traced.signs import MOST

NOTICED_SHARE, FELT_SHARE = 1 / 3, 1 / 5  # of a trace's time is extra
NOTICED_S, GLARING_S = 0.05, 1.0
GLARING_SHARE = 0.25  # of an operation's requests fail


def share_of_traces(change: Delay | Repeat) -> float:
    lasted = change.spans["trace_s"].groupby(change.spans["trace"]).first()
    return min(1.0, float((change.extra_s / lasted).median()))


def ends_in_failures(spans: pd.DataFrame, delay: Delay) -> bool:
    """Some of the slow traces fail; or do not show the caller, which may have given up."""
    has_failed = delay.spans["trace"].isin(spans["trace"][spans["failed"]])
    is_headless = delay.spans["root"] == delay.spans["entry"]
    return bool(has_failed.sum() >= FEWEST or is_headless.mean() >= MOST)


def is_noticed(change: Delay | Repeat, is_felt: bool) -> bool:
    extra_s, share, rise = change.extra_s.median(), share_of_traces(change), change.rise
    is_plain = extra_s >= (NOTICED_S if rise.is_sure else GLARING_S)
    if is_plain and share >= NOTICED_SHARE:
        return True
    return is_felt and share >= FELT_SHARE and not _may_be_stray(rise)


def _may_be_stray(rise: Rise) -> bool:
    """A few packets, lines and spans are always lost on their way."""
    return not rise.is_sure and len(rise.hits) < MOST * len(rise.during)


def reaches_users(spans: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """Or it fails a message, of which the request that sent it knows nothing."""
    root, entry = (spans.loc[rows[name]] for name in ("root", "entry"))
    is_lost = entry["failed"] & (entry["kind"] == "consumer")
    return bool(max(root["failed"].mean(), is_lost.mean()) >= MOST)


def fails_users(spans: pd.DataFrame, failure: Failure, harm: Harm) -> bool:
    """A failure that is retried harms them too, if they have to wait for that."""
    rise, is_felt = failure.rise, bool(harm.felt)
    if rise.is_sure and any(each.kind == "refused-requests" for each in harm.felt):
        return True  # a server's span does not fail with a 4xx
    is_plain = rise.is_sure or len(rise.hits) >= GLARING_SHARE * len(rise.during)
    took, usual = (spans["trace_s"][each.index].median() for each in (rise.hits, rise.calm))
    is_waited_for = is_felt and took - usual >= NOTICED_SHARE * took
    return bool(is_waited_for or (reaches_users(spans, failure.spans) and (is_felt or is_plain)))


def is_amiss(spans: pd.DataFrame, omission: Omission, has_new_errors: bool) -> bool:
    """A cache or a flag drops a step too, so something must fail; and new code has other steps."""
    rise = omission.rise
    if _may_be_stray(rise):
        return False
    now, before = (
        attributes(spans.loc[rows.index], "service.version").assign(instance=spans["instance"])
        for rows in (rise.hits, rise.calm)
    )
    builds = [set(e["service.version"].fillna(e["instance"])) for e in (now, before)]
    is_same_code = builds[0] <= builds[1]
    return reaches_users(spans, omission.spans) or (has_new_errors and is_same_code)

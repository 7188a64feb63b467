"""What changed in the traces: which changes are harm, and which is the one that explains them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from postmortem.analysis.traces import scan, steps
from postmortem.analysis.traces.delays import Delay, delays, holding
from postmortem.analysis.traces.failures import failures
from postmortem.analysis.traces.history import history
from postmortem.analysis.traces.steps import Repeat
from postmortem.diagnosis.engine.harm import Harm
from postmortem.diagnosis.traced import harming
from postmortem.diagnosis.traced.leading import leading
from postmortem.diagnosis.traced.signs import MOST, Change, Sign, omitted, placed, with_shared_peers
from postmortem.evidence.model import Evidence

MOST_LINES = 300_000  # a longer log is not read again for its span ids
_WAITED = ("slow-requests", "timed-out-requests")


class Comparison(NamedTuple):
    spans: pd.DataFrame  # their history
    lines: pd.DataFrame  # logged in those
    signs: Sequence[Sign]  # the clearest first
    leading: Sequence[Sign]  # those of the one service that they point at


def compare(incident: Evidence, baseline: Evidence, harm: Harm, has_new_errors: bool) -> Comparison:
    spans = history(incident.spans, baseline.spans)
    lines = steps.lines_in(spans, _logs(incident, baseline))
    is_felt = bool(harm.felt)
    slower: list[Delay | Repeat] = [*delays(spans), *steps.repeats(spans)]
    signs = [placed(incident, spans, e, harming.is_noticed(e, is_felt)) for e in slower]
    signs += [
        placed(incident, spans, e, harming.fails_users(spans, e, harm)) for e in failures(spans)
    ]
    signs += [
        omitted(spans, each, harming.is_amiss(spans, each, has_new_errors))
        for each in steps.omissions(spans, lines)
    ]
    if is_felt and not signs and baseline.spans.empty:
        signs = [placed(incident, spans, each, True) for each in _uncompared(spans, harm)]
    signs = sorted(with_shared_peers(signs), key=lambda each: -each.change.rise.score)
    return Comparison(spans, lines, signs, list(leading(spans, signs, is_felt)))


def _uncompared(spans: pd.DataFrame, harm: Harm) -> Sequence[Change]:
    """Traces saved in mid-outage, or only the bad ones, still show where the harm begins."""
    if spans["time"].min() < harm.start - harm.lag - harm.just_before:
        return []
    slow = [each.rows["duration_s"].median() for each in harm.felt if each.kind in _WAITED]
    if slow:
        return holding(spans, MOST * min(slow))[:1]
    return [e for e in failures(spans, scan.throughout) if harming.reaches_users(spans, e.spans)]


def _logs(*phases: Evidence) -> pd.DataFrame:
    def is_joinable(phase: Evidence) -> bool:
        is_stated = any(map(re.compile(steps.SPAN_ID).search, phase.exemplars["text"]))
        return is_stated and phase.activity["count"].sum() <= MOST_LINES

    joinable = [each.logs for each in phases if is_joinable(each)]
    return pd.concat(joinable, ignore_index=True) if joinable else phases[0].table("logs").head(0)

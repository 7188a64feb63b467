"""What the rules on traces share: a sign as observations, and how they speak of spans."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis.differences import differences
from postmortem.analysis.traces import scan
from postmortem.analysis.traces.trees import attributes
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.model import Citation
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked
from postmortem.diagnosis.rules.traffic.felt import MINORITY, MOST_OF_THEM
from postmortem.diagnosis.traced.signs import Sign

FEWEST_TRACES = 20
MOST_ASIDE = 2  # other services' changes that are shown as context
MOST_COMPARED = 2000  # spans, for their attributes
_OF_THE_OUTCOME = re.compile(r"status|error|exception|response|port$|^otel\.|^thread\.")
_STATEMENT = ("db.query.text", "db.statement")
TOO_FEW = Unchecked(f"{FEWEST_TRACES} traces or more, from before and during it")


def outcome(
    case: Case, change: type, observe: Callable[[Case, Sign], Observation], harm: str, well: str
) -> Outcome:
    """The clearest sign of this sort in each service. Only a leading one is more than context."""
    traces = case.traced.spans["trace"].nunique()
    if traces < FEWEST_TRACES and not case.traced.leading:
        return TOO_FEW
    leading = [each for each in case.traced.leading if isinstance(each.change, change)][:1]
    aside = {
        each.service: each
        for each in reversed(case.traced.signs)
        if isinstance(each.change, change) and each.is_harm and each.change.rise.is_sure
        if each.service != case.traced.leading[0].service
    }
    found = [observe(case, each) for each in leading]
    found += [_harm(case, each, harm) for each in leading if not case.harm.felt]
    clearest = sorted(aside.values(), key=case.traced.signs.index)[:MOST_ASIDE]
    found += [replace(observe(case, each), kind="note", next_step="") for each in clearest]
    return found or Cleared(f"in {wording.count(traces, 'trace')}, {well}")


def observation(case: Case, sign: Sign, kind: str, subject: str, title: str) -> Observation:
    rise, rows = sign.change.rise, sign.change.spans
    key, value = _set_apart_by(case, sign)
    has_onset = (rise.calm["slot"].between(1, rise.hits["slot"].min())).sum() >= scan.FEWEST
    return Observation(
        kind=kind,
        subject=subject,
        title=f"{title}, with {key} {wording.clip(value, 60)}" if key else title,
        evidence=[cite(case, typical(rows), "one of them")],
        service=sign.service,
        instance=value if key == "instance" and not sign.caller else "",
        tentative=not rise.is_sure,
        strength=rise.score,
        blames=sign.peer,
        caller=sign.caller,
        onset=rows["time"].min() if has_onset else None,
        end=(rows["time"] + pd.to_timedelta(rows["duration_s"], unit="s")).max(),
        figures={"harmed": len(rise.hits), "traces": len(rise.during)},
        where={"service": rows["service"].iloc[0], "name": rows["name"].iloc[0]},
    )


def _harm(case: Case, sign: Sign, kind: str) -> Observation:
    rise, rows = sign.change.rise, sign.change.spans
    what = {"slowdown": "were slow", "new-errors": "failed", "cut-short": "ended early"}[kind]
    title = f"{len(rise.hits):,} of {len(rise.during):,} traces that came to {sign.service} {what}"
    found = observation(case, sign, kind, "traces", title)
    root = case.traced.spans.loc[rows["root"].unique()]
    return replace(found, evidence=[cite(case, typical(root), "one of them")], tentative=False)


def typical(rows: pd.DataFrame) -> Any:
    return next(rows.sort_values("own_s", kind="stable").iloc[len(rows) // 2 :].itertuples())


def cite(case: Case, span: Any, note: str) -> Citation:
    """A line of an export may hold thousands of spans, so this one is summarised."""
    took = wording.duration(span.duration_s)
    quote = f"trace {span.trace_id} span {span.span_id}: {span.instance} {spelt(span)} took {took}"
    failure = f", and failed: {error_of(span)}" if span.failed else ""
    return case.cite(span, note, quote + failure)


def spelt(span: Any) -> str:
    """A statement says more than its span's name, which may be only its verb."""
    stated = dict(span.attributes)
    name = next((stated[key] for key in _STATEMENT if key in stated), span.name)
    return wording.clip(" ".join(name.split()), 80) + (f" to {span.callee}" if span.callee else "")


def error_of(span: Any) -> str:
    if pd.notna(span.error):
        return wording.clip(" ".join(span.error.split()), 100)
    statuses = (text for key, text in span.attributes if key.endswith("status_code"))
    return f"status {next(statuses, 'error')}"


def how_often(sign: Sign) -> str:
    return f"in {len(sign.change.rise.hits):,} of {len(sign.change.rise.during):,} traces"


def _set_apart_by(case: Case, sign: Sign) -> tuple[str, str]:
    """From the others of that time; or if nearly all were harmed, from those of calm times."""
    spans, rise = case.traced.spans, sign.change.rise
    spared = rise.during[rise.during["value"] < rise.level]

    if rise.calm.empty and spared.empty:
        return "", ""

    def described(samples: pd.DataFrame) -> pd.DataFrame:
        places = samples.index[:: len(samples) // MOST_COMPARED + 1]
        answers = spans[spans["parent"].isin(places[spans["callee"][places] == sign.service])]
        rows = answers if len(answers) else spans.loc[spans["entry"][places].unique()]
        stated = attributes(rows)
        telling = [key for key in stated if not _OF_THE_OUTCOME.search(key)]
        return pd.concat([rows["instance"], stated[telling]], axis=1)

    is_partial = len(spared) > max(scan.FEWEST, (1 - MOST_OF_THEM) * len(rise.during))
    harmed, others = described(rise.hits), described(spared if is_partial else rise.calm)
    table = differences(harmed, others.reindex(columns=harmed.columns), harmed.columns)
    table = table[(table["harmed_share"] >= MOST_OF_THEM) & (table["others_share"] <= MINORITY)]
    if not is_partial:  # a replica's name and address change with any restart
        table = table[table["column"].str.contains("version|tag")]
    return next(((each.column, str(each.value)) for each in table.itertuples()), ("", ""))

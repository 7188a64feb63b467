"""What a span does: the calls that it makes and the lines that it logs. Which of those changed."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from postmortem.analysis.logs.patterns import shapes_of
from postmortem.analysis.traces import scan
from postmortem.analysis.traces.scan import Rise
from postmortem.analysis.traces.trees import NO_PARENT

REPEATS = [3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512]
MORE_OFTEN = 2.5  # times as many calls
ALWAYS = 0.9  # of the calm spans take a step, for it to be missed
SPAN_ID = r"(?i)span[-_. ]?id\W{1,4}([0-9a-f]{16})\b"
TRACE_IDS = re.compile(r"(?i)(?:trace|span)[-_. ]?id\W{1,4}[0-9a-f]{16,32}\b ?")
_START = -1
_OPENING_WORDS = 8  # tell one logging statement from another; what follows is often data
_CODE_LINE = r"^.{0,80}?([A-Za-z]\w*(?:#|\.[a-z]{1,5}:)\d+)"


class Repeat(NamedTuple):
    rise: Rise
    spans: pd.DataFrame  # the repeated calls
    extra_s: pd.Series  # by trace


class Omission(NamedTuple):
    rise: Rise
    spans: pd.DataFrame  # that lack the step
    example: pd.Series  # of the step: a span, or a line with its `message`
    is_line: bool


def repeats(spans: pd.DataFrame) -> list[Repeat]:
    """Operations that make one call many more times than they did."""
    children = spans.loc[spans["parent"] != NO_PARENT, ["parent", "operation"]]
    most = children.value_counts(sort=False).groupby("parent").max()
    is_caller = spans["operation"].isin(spans["operation"][most.index[most >= REPEATS[0]]])
    callers = spans.loc[is_caller & (spans["callee"] == ""), "operation"]
    sampled = scan.samples(spans, callers, most.reindex(callers.index, fill_value=0))
    return [
        _repeat(spans, rise)
        for rise in scan.rises(sampled, REPEATS)
        if rise.values[0] >= MORE_OFTEN * rise.values[1]
    ]


def _repeat(spans: pd.DataFrame, rise: Rise) -> Repeat:
    calls = spans[spans["parent"].isin(rise.hits.index)]
    took = spans["duration_s"]
    extra = (took[rise.hits.index] - took[rise.calm.index].median()).set_axis(rise.hits["trace"])
    return Repeat(rise, calls[calls["operation"] == calls["operation"].mode()[0]], extra)


def lines_in(spans: pd.DataFrame, logs: pd.DataFrame) -> pd.DataFrame:
    """The events that state a span's id, each with that `span`'s place and its `statement`."""
    texts = pl.from_pandas(logs[["logger", "message", "context", "fields"]]).cast(pl.String)
    stated = pl.coalesce(pl.col(e).str.extract(SPAN_ID) for e in ("context", "fields", "message"))
    words = shapes_of(texts["message"]).str.extract_all(r"\p{L}{2,}").list.head(_OPENING_WORDS)
    where = pl.col("message").str.extract(_CODE_LINE)
    found = texts.select(
        span_id=stated.str.to_lowercase(),
        statement=pl.concat_str("logger", where, words.list.join(" "), ignore_nulls=True),
    ).to_pandas()
    named = spans["span_id"][spans["span_id"].isin(found["span_id"].dropna())]
    places = named.drop_duplicates().rename_axis("span").reset_index()
    return logs.assign(**found.set_axis(logs.index)).merge(places, on="span_id")


def omissions(spans: pd.DataFrame, lines: pd.DataFrame) -> list[Omission]:
    """Steps that always followed another, or the span's start, and no longer do.

    A span that failed is left out, since of course it did not finish. So is a step that was part
    of handling an error.
    """
    steps, first_line = _steps(spans, lines), len(spans)
    is_judged = ~spans["failed"] & ~spans.index.isin(spans["parent"][spans["failed"]])
    steps = steps[(is_judged & (spans["callee"] == "")).to_numpy()[steps["span"]]]
    steps = steps.assign(operation=spans["operation"].to_numpy()[steps["span"]])
    taken = steps.drop_duplicates(["span", "step"])
    due = taken.merge(_successions(taken), on=["operation", "step"])
    due = due[(due["next"] < first_line) | _is_logged(spans, lines).to_numpy()[due["span"]]]
    came = due[["span", "next"]].merge(
        taken[["span", "step"]], "left", left_on=["span", "next"], right_on=["span", "step"]
    )
    due = due.assign(is_missing=came["step"].isna().to_numpy()).set_index("span")
    due = due[due.groupby("key")["is_missing"].transform("any")]
    nexts = due.groupby("key")["next"].first()
    erring = spans["entry"][lines["span"][lines["level"].isin(["ERROR", "FATAL"])]]
    errs = spans["entry"].isin(erring)
    found = []
    for rise in scan.rises(scan.samples(spans, due["key"], due["is_missing"]), scan.YES):
        has_recovered = errs[rise.calm.index].mean() - errs[rise.hits.index].mean() > 1 / 2
        if len(rise.calm_hits) <= (1 - ALWAYS) * len(rise.calm) and not has_recovered:
            step = nexts[rise.hits["key"].iloc[0]]
            row = taken["row"][taken["step"] == step].iloc[0]
            example = (lines if step >= first_line else spans).iloc[row]
            found.append(Omission(rise, spans.loc[rise.hits.index], example, step >= first_line))
    return found


def _steps(spans: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    """In each span's order. A `step` is an operation's number or, above those, a statement's."""
    children = spans[spans["parent"] != NO_PARENT]
    statements = len(spans) + pd.factorize(lines["statement"])[0]
    parts = [
        (spans.index, _START, spans["time"].min(), 0),
        (
            children["parent"].array,
            children["operation"].array,
            children["time"].array,
            children.index,
        ),
        (lines["span"].array, statements, lines["time"].array, np.arange(len(lines))),
    ]
    names = ("span", "step", "time", "row")
    steps = pd.concat(pd.DataFrame(dict(zip(names, part, strict=True))) for part in parts)
    return steps.sort_values(["span", "time"], kind="stable", ignore_index=True)


def _successions(taken: pd.DataFrame) -> pd.DataFrame:
    """For each step of an operation, the two that most often come `next`."""
    following = taken.assign(next=taken["step"].shift(-1, fill_value=_START))
    counts = following[following["next"] != _START].value_counts(["operation", "step", "next"])
    usual = counts[counts > scan.FEWEST].groupby(["operation", "step"]).head(2)
    return usual.index.to_frame(index=False).assign(key=range(len(usual)))


def _is_logged(spans: pd.DataFrame, lines: pd.DataFrame) -> pd.Series:
    """A line is missed only where its instance's log was kept, from before the span to after it."""
    log = spans.groupby(["instance", spans["slot"] == 0]).ngroup()
    starts = spans["start_s"].where(spans.index.isin(lines["span"])).groupby(log)
    return spans["start_s"].between(starts.transform("min"), starts.transform("max"))

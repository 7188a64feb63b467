"""What a log message states: a duration, an HTTP status and route, an exception, a change."""

import re
from functools import lru_cache, partial

import pandas as pd
import polars as pl

from postmortem.analysis.logs.skeletons import Skeletons

_SETTING = (
    r"(?:\bconfig(?:uration)?s?\b|\bsettings?\b|\bflags?\b|\bpolic(?:y|ies)\b|\bparameters?\b)"
)
_TAKES_EFFECT = r"(?:updat|load|push|appl|publish|receiv|\bnew\b|\bset\b|\bnow\b|->|→|=)"
CHANGE = re.compile(
    rf"(?i){_SETTING}.{{0,60}}{_TAKES_EFFECT}|{_TAKES_EFFECT}.{{0,30}}{_SETTING}"
    r"|reload|deploy|roll(?:ed|ing)? ?(?:out|back)(?! transaction)"
    r"|upgrad|migrat|releas(?:e|ed) v?<|feature.?flag"
    r"|toggle|\b(?:en|dis)abl(?:ed|ing)|\bswitch|resiz|fail(?:ed|ing)? ?over|\bscal(?:ed|ing)|rotat"
    r"|\bappl(?:ied|ying)|\bchanged\b|\bset to\b|overrid|promoted|revok|restart|activat"
)
STARTS = re.compile(
    r"(?i)^start(?:ing|ed) \S+ (?:v|version )?<\*>$|^started \S+ in <|startup complete"
    r"|(?<!socket )listening"
)
FAILURE = re.compile(
    r"(?i)error|exception|fail|timed? ?out|refus|reject|\bdrop|\bfull\b|exhaust|unavail|unreach"
    r"|\bslow|exceed|retr(?:y|ies)|breach|denied|cannot|can't|could not|unable|\blost\b|stuck"
    r"|overload|throttl|abort|\bkill|broken|\blag|invalid|illegal|corrupt|expired|mismatch"
    r"|失败|超时|错误|异常"
)
DELIVERY = re.compile(
    r"(?i)^(?=.*(?:task|job|message|msg|event|record|offset|jid))"
    r".*(?:receiv|deliver|consum|processing|start|dequeu|picked|handling|perform|seek|requeu)"
)

FAILED = "failed"  # the `status` of a job or a step, which is often logged as routine
FAILED_STATUSES = ("5xx", FAILED)

_OUTCOME = r'(?i)(?:^|[^?&])(?:status|result|outcome)"?(?:=|: ?)[\["]?fail(?:ed|ure)(?-u:\b)'
_METHOD = r"(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)"
_ROUTE = (
    rf'(?:{_METHOD} "?|(?:path|route|uri|url|endpoint)"?[=:] ?"?)'
    r'(?:https?://[^/ ]+)?(/[^ ?";,]{0,80})'
)
_STATUS = (
    r'(?:(?:[sS]tatus(?:_?[cC]ode)?|response_code)"?[=: ]+"?|HTTP(?:/[0-9.]+"?)? '
    rf"|{_METHOD} [^ ]+ (?:[-=]> |- |returned )?)"
    r"([1-5])[0-9]{2}(?-u:\b)(?: ?[^m]|$)"
)
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_UNITS_US = {
    "ns": 1e-3, "nanos": 1e-3, "us": 1, "µs": 1, "μs": 1, "micros": 1,
    "ms": 1e3, "millis": 1e3, "msec": 1e3, "milliseconds": 1e3,
    "s": 1e6, "sec": 1e6, "secs": 1e6, "seconds": 1e6,
}  # fmt: skip
_UNIT = "(?:{})".format("|".join(sorted(_UNITS_US, key=len, reverse=True)))
_TAKEN = (
    r"(?:duration|latency|elapsed|took|cost|(?:response|request|resp|exec)_?time|time_?taken"
    r"|(?-u:\b)(?:dur|rt))"
)
# In order of trust: a named field, then any number with a unit.
_DURATIONS = (
    rf'(?i){_TAKEN}(?:[_.]?(?P<named>{_UNIT}))?"?[=: ]+"?(?P<value>{_NUMBER})'
    rf"(?: ?(?P<unit>{_UNIT})(?-u:\b))?",
    rf"(?:^|[ (=:\[])(?P<value>{_NUMBER}) ?(?P<unit>{_UNIT})(?-u:\b)",
)
_EXCEPTION = (
    r"(?m)^(?:Caused by: )?(?:[\w$]+\.)*([\w$]*(?:Exception|Error|Timeout|Throwable))(?::|$)"
)
_ERROR_FIELD = r' err(?:or)?="((?:[^"\\]|\\.)+)"'
_INNERMOST_REASON = r"^(?:.*: )?(.{1,60})"  # Go and Rust put each wrapper's words in front
_PYTHON_RAISER = r'File "[^"]*?([^"/]+", line [0-9]+, in [^\n]+)\n(?:    [^\n]*\n)*[A-Za-z]'
_OPENING_WORDS = r"(?:Exception|Error): ((?:[A-Za-z]+ ){1,3})"
_FIRST_FRAME = r"(?m)^\s+at ([^\n]{1,200})"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NAMED_ID = r"(?i)(?:id|job|task|message|msg|offset)[=: #\[-]+([a-z0-9_-]*[0-9][a-z0-9_-]*)"


def saying(words: re.Pattern[str], patterns: pd.Series) -> pd.Series:
    """Whether each has those words. Many rules ask the same of the same few patterns."""
    return patterns.isin([each for each in patterns.unique().tolist() if says(words, each)])


@lru_cache(2**15)
def says(words: re.Pattern[str], pattern: str) -> bool:
    return bool(words.search(pattern))


def describe(events: pl.DataFrame, messages: Skeletons) -> dict[str, pl.Series]:
    """For each event: its status class, route, duration in microseconds, and what was thrown.

    A request has the first three already, as `status`, `route` and `duration_s`.
    """
    is_request, fields = events["is_request"], events["fields"]
    if fields.count():
        said = Skeletons.of(fields.fill_null(events["message"]).set(is_request, None))
    else:
        said = messages.only(~is_request)
    stated = said.extract(_STATUS, lambda found: found.str.extract(_STATUS))
    status = (events["status"] // 100).cast(pl.String).fill_null(stated)
    has_failed = said.each(lambda texts: texts.str.contains(_OUTCOME))
    took_us = (events["duration_s"] * 1e6).round().cast(pl.Int64, strict=False)
    for pattern in _DURATIONS:
        unknown = said.only(took_us.is_null())
        took_us = took_us.fill_null(unknown.extract(pattern, partial(_microseconds, pattern)))
    return {
        "status": (status + "xx").set(status.is_null() & has_failed, FAILED),
        "route": events["route"].fill_null(said.extract(_ROUTE, _route)),
        "duration_us": took_us,
        **thrown(events),
    }


def _route(found: pl.Series) -> pl.Series:
    return found.str.extract(_ROUTE).str.replace_all(r"/[^/]*[0-9][^/]{2,}|/[0-9]+", "/*")


def thrown(events: pl.DataFrame) -> dict[str, pl.Series]:
    """What tells apart failures logged alike: the root `error`, and its `frame` and first words."""
    may_say = events["detail"].is_not_null() | events["message"].str.contains(" err", literal=True)
    rows = may_say.arg_true()
    return {e.name: e.clear(len(events)).scatter(rows, e) for e in _thrown(events[rows])}


def _thrown(events: pl.DataFrame) -> pl.DataFrame:
    detail = events["detail"]
    exception = detail.str.extract_all(_EXCEPTION).list.last().str.extract(_EXCEPTION)
    stated = events["message"].str.extract(_ERROR_FIELD)
    if "fields" in events.columns:
        stated = stated.fill_null(detail.set(events["fields"].is_null(), None))
    reason = stated.str.extract(_INNERMOST_REASON).str.replace_all(r"[^ ]*[0-9][^ ]*", "*")
    frame = detail.str.extract(_PYTHON_RAISER).fill_null(detail.str.extract(_FIRST_FRAME))
    said = detail.str.extract(_OPENING_WORDS).fill_null("")
    return pl.DataFrame({"error": exception.fill_null(reason), "frame": frame + " " + said})


def delivered_id(messages: pl.Series) -> pl.Series:
    return messages.str.extract(_UUID, 0).fill_null(messages.str.extract(_NAMED_ID))


def _microseconds(pattern: str, durations: pl.Series) -> pl.Series:
    parts = durations.str.extract_groups(pattern).struct.unnest()
    unit = pl.coalesce(name for name in ("unit", "named") if name in parts.columns)
    # With no unit, a fraction is seconds by convention; a whole number could be anything.
    bare = pl.when(pl.col("value").str.contains(".", literal=True)).then(1e6)
    scale = unit.str.to_lowercase().replace_strict(_UNITS_US, default=None, return_dtype=pl.Float64)
    micros = (pl.col("value").cast(pl.Float64) * scale.fill_null(bare)).clip(upper_bound=1e12)
    return parts.select(micros.round().cast(pl.Int64)).to_series()


def stated_numbers(message: str) -> dict[str, float]:
    """The `name=12` and `name: 12` pairs of a message, such as a script's closing line."""
    pairs = re.findall(rf"([A-Za-z_]+)(?:=|: )({_NUMBER})\b(?![:.-]\d)", message)
    return {name: float(value) for name, value in pairs}

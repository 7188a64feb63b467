"""What a series measures, as far as its name tells."""

import re
from enum import StrEnum
from functools import lru_cache


class Measure(StrEnum):
    """Those whose shifts users feel come first."""

    ERRORS = "errors"
    SUCCESS = "success"
    HEALTH = "health"
    LATENCY = "latency"
    THROUGHPUT = "throughput"
    BACKLOG = "backlog"
    HITS = "hits"
    HEADROOM = "headroom"
    UNNAMED = "unnamed"
    UNKNOWN = "unknown"  # it has a name, which is not understood
    USAGE = "usage"
    FACT = "fact"  # a limit, a version or a time


UNTOLD = (Measure.UNNAMED, Measure.UNKNOWN)


def _words(*lines: str) -> re.Pattern[str]:
    """In `lines`, `~` stands for a space."""
    choices = "|".join(" ".join(lines).split()).replace("~", " ")
    return re.compile(rf"(?<![a-z\d])(?:{choices})s?(?![a-z])")


_SHARE = _words("ratio rate percent(?:age)? pct % share fraction")
# The first that fits is taken.
_NAMES = (
    (Measure.FACT, _words(
        "timestamp (?:start|boot)~time uptime~seconds threshold configured desired",
        "(?:info|version|created|(?<!rate~)limit|quota|capacity)(?:~bytes|~seconds)?$")),
    (Measure.HEADROOM, _words("error~budget(?!~burn)")),
    (Measure.ERRORS, _words(
        r"err(?:or)?(?:ed|rate|count)? fail\w* (?<!page~)fault 5xx exception timeout timed~out",
        r"drop(?:ped)? reject\w* refused abort\w* unhealthy un~healthy unavailable not~ready",
        r"unsuccessful restart crash\w* panic oom\w* deadlock dead~?letter\w* dlq offline",
        r"rate~limited",
        r"under~?replicated (?:^|(?<=http~)|(?<=status~)|(?<=code~))5\d\d(?![\d~]\d)(?!~?ms)")),
    (Measure.LATENCY, _words(
        "latency latencies duration elapsed ttfb rtt delay",
        "(?:response|resp|request|query|wait|service|processing|load|queue)~?time")),
    (Measure.BACKLOG, _words(
        r"queue\w* backlog lag pending waiting in~?flight unacked messages~(?:ready|visible)",
        "oldest~message")),
    (Measure.HITS, _words("hit~?(?:ratio|rate|percent(?:age)?|pct|%)")),
    (Measure.SUCCESS, _words(r"succe(?:ss|ed)\w* availability uptime apdex sl[io]")),
    (Measure.HEALTH, _words(
        "(?:^|(?<=~))up(?=$|~[^t]) healthy health ready alive",
        "(?:replicas|hosts|nodes|endpoints?)~available available~(?:replicas|hosts|nodes)")),
    (Measure.HEADROOM, _words("free avail available remaining headroom")),
    (Measure.THROUGHPUT, _words("throughput traffic")),
    (Measure.USAGE, _words(
        r"cpu mem(?:ory)? heap rss disk size bytes? [kmg]i?b load usage used util\w* thread",
        "connection pool fd gc cache goroutine temperature network active progress")),
    (Measure.LATENCY, _words(r"p[5-9]\d+ (?:request|response)s?~seconds")),
    (Measure.THROUGHPUT, _words(
        "req(?:uest)? response [rqt]ps rpm ops queries transaction order call message",
        "served processed completed handled ok 2xx per~(?:sec|second|min|minute)")),
)  # fmt: skip
_FAILED = re.compile(
    r"(?i)(?:status|code|result|outcome|level|class)\w*\s*[=:]~?\s*\"?"
    r"(?:5(?:\d\d|xx|\.\.)|\w*err(?:or)?|fail\w*|timeout|unavailable|internal|deadline\w*)\b"
    r"|\bsuccess=\"?false|\berror=\"?true"
)
_STATUS_AMONG_WORDS = re.compile(r"(?:^| )5\d\d(?: |$)")
_BLANK = re.compile(
    r"(?:\b(?:values?|series|metrics?|quer(?:y|ies)|results?|data|export|output|out|panel|title"
    r"|graph|chart|column|grafana|prom(?:etheus)?|range|answer|input|file|explore|[a-z]?\d*)\b|\W)*"
)
_POD = re.compile(r"(?<!\S)\w+-(?:\w+-\S+|\d+(?!\S))")
_LABELS = re.compile(r"\{.*\}", re.DOTALL)


def bare(name: str) -> str:
    return _LABELS.sub("", name)


def _spaced(name: str) -> str:
    """`HTTPCode_Target_5XX` as `http code target 5xx`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W_]+|%", words)).lower()


@lru_cache(maxsize=4096)
def _by_words(name: str) -> Measure:
    words = _spaced(name)
    unknown = Measure.UNNAMED if _BLANK.fullmatch(words) else Measure.UNKNOWN
    return next((measure for measure, pattern in _NAMES if pattern.search(words)), unknown)


def by_name(name: str) -> Measure:
    """Labels are left out, and pods' names come last: a job may be called anything."""
    told = _by_words(_POD.sub("", bare(name)))
    return _by_words(bare(name)) if told in UNTOLD else told


def counts_failures(name: str) -> bool:
    is_counted = by_name(name) is Measure.THROUGHPUT and _STATUS_AMONG_WORDS.search(bare(name))
    return bool(is_counted or _FAILED.search(name))


def is_share(name: str) -> bool:
    return bool(_SHARE.search(_spaced(bare(name))))


def family(name: str) -> str:
    """What the series of one metric share: the name without labels, numbers and hashes."""
    return " ".join(word for word in bare(name).split() if not re.search(r"[-:.]\w*\d|^\d+$", word))

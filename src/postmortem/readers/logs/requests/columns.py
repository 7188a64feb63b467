"""From the keys of any format to the columns of a request."""

from collections.abc import Iterator, Mapping

import polars as pl

from postmortem.readers.logs.requests import durations
from postmortem.readers.logs.requests.catalogue import (
    AMBIGUOUS,
    ENVELOPE,
    KEYS,
    NOT_ANSWERED,
    expand,
    has_a_role,
    is_dull,
    plain,
)
from postmortem.readers.logs.requests.distinct import once_each
from postmortem.readers.logs.requests.statements import KNOWN, LINE, TIME
from postmortem.readers.times import clocks

COLUMNS = pl.Schema(
    {
        "line": pl.Int64(),
        "time": clocks.TIME,
        "method": pl.String(),
        "route": pl.String(),
        "path": pl.String(),
        "status": pl.Int16(),
        "duration_s": pl.Float64(),
        "client": pl.String(),
        "upstream": pl.String(),
        "upstream_s": pl.Float64(),
        "trace_id": pl.String(),
    }
)
PAIRING = "#pairing"

_ADDED_LATER = "phase run source service instance file log label count repeat bucket_s grain"
_TAKEN = {*COLUMNS, *_ADDED_LATER.split()}
_ABSENT = ["", "-", "<NOSRV>"]
_ORIGIN = r"^[a-z]+://(?:[^/?]*@)?([^/?]*)/?"
_SERVER = r"^(?:unix:|[a-zA-Z0-9_.-]+:[0-9]+(?:[, ]|$))"
_IPV4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
_ZONE_STEP_S = 900  # every time zone is a whole number of these from UTC


def of(values: pl.DataFrame, units: Mapping[str, str]) -> pl.DataFrame:
    """`COLUMNS` and the extras, with `KNOWN` and `PAIRING` to tell which rows are answers."""
    values = values.with_columns(_or_null(pl.col(pl.String)))
    seconds = durations.read(values, units)
    roles = _roles(values).hstack(durations.by_column(seconds, len(values)))
    either = pl.col("upstream_or_agent")
    is_address = either.str.contains(_SERVER)
    roles = roles.with_columns(
        pl.col("upstream").fill_null(pl.when(is_address).then(either)),
        pl.col("agent").fill_null(pl.when(~is_address).then(either)),
    )
    timed = [duration.key for duration, found in seconds.items() if found.count()]
    fixed = roles.select(
        line=LINE,
        time=_time(roles),
        method=once_each(_method, roles["method"]),
        route=pl.when(pl.col("route").str.starts_with("/")).then("route"),
        path=_with_query(pl.col("path").str.replace(_ORIGIN, "/"), pl.col("query")),
        status="status",
        duration_s="duration_s",
        client=once_each(_address, roles["client"]),
        upstream=_or_null(pl.lit(once_each(_last_tried, roles["upstream"]))),
        upstream_s="upstream_s",
        trace_id=_trace_id(pl.col("trace_id")),
    )
    host = pl.col("host").fill_null(pl.col("path").str.extract(_ORIGIN))
    pairing = pl.col("pairing").alias(PAIRING)
    usual = roles.select(KNOWN, pairing, "user", "agent", host, "backend", "flags")
    extras = pl.DataFrame(dict(_extras(values.drop(timed))))
    return fixed.hstack([*usual, *extras]).filter(~roles.select(_is_call()).to_series())


def _or_null(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.is_in(_ABSENT)).then(text)


def _roles(values: pl.DataFrame) -> pl.DataFrame:
    """A column for each entry of `KEYS`."""
    spelt = {plain(key): pl.col(key) for key in values.columns}
    stated = {
        role: [*(spelt[key] for key in keys if key in spelt), pl.lit(None, pl.String)]
        for role, keys in KEYS.items()
    }
    request_line = pl.coalesce(stated["request"]).str.extract_groups(expand("^($METHOD) ([^ ]+)"))
    stated["method"].append(request_line.struct[0])
    stated["path"].append(request_line.struct[1])
    stated["status"] = [_status(text) for text in stated["status"]]
    roles = {role: pl.coalesce(choices) for role, choices in stated.items()}
    return values.select(LINE, TIME, KNOWN, **roles)


def _method(texts: pl.Series) -> pl.Series:
    """hapi and Phoenix write HTTP's methods in lower case."""
    known = texts.str.to_uppercase().str.extract(expand("^ *($METHOD) *$"))
    return known.fill_null(texts)


def _status(text: pl.Expr) -> pl.Expr:
    """0 where the request ended with no response."""
    number = text.str.head(4).str.strip_chars_end(" .").cast(pl.Int16, strict=False)
    return pl.when(number.is_between(100, 599) | number.is_between(-1, 0)).then(number.clip(0))


def _is_call() -> pl.Expr:
    """A whole URL, and nothing about who asked for it, is how a client logs."""
    anonymous = pl.col("client").is_null() & pl.col("agent").is_null()
    whole_url = anonymous & ~pl.col(KNOWN) & pl.col("path").str.contains(_ORIGIN)
    said_so = pl.col("message").str.replace(" /.*", "").str.contains(NOT_ANSWERED)
    is_client = pl.col("side").str.contains("(?i)client|out|egress")
    return (whole_url | said_so | is_client).fill_null(False)


def _time(roles: pl.DataFrame) -> pl.Expr:
    """HAProxy's own stamp states no zone, so it is moved to the zone of the event's."""
    if not roles["accepted"].count():
        return pl.col(TIME)
    stamps = roles["accepted"].str.to_datetime(
        "%d/%b/%Y:%H:%M:%S%.f", time_unit="us", time_zone="UTC", strict=False, cache=False
    )
    start = pl.lit(stamps)  # an expression would be parsed anew at each use
    apart_s = (pl.col(TIME) - start).dt.total_microseconds() / 1e6
    # Behind syslog the event is the request's end. Otherwise it is this very stamp.
    waited_s = pl.when(apart_s % _ZONE_STEP_S != 0).then("duration_s").fill_null(0)
    zone_s = ((apart_s - waited_s) / _ZONE_STEP_S).round().cast(pl.Int64) * _ZONE_STEP_S
    return (start + pl.duration(seconds=zone_s)).fill_null(pl.col(TIME))


def _with_query(path: pl.Expr, query: pl.Expr) -> pl.Expr:
    lacks_it = query.str.contains("^[^ ]+=") & ~path.str.contains("?", literal=True)
    return pl.when(lacks_it).then(path + "?" + query.str.strip_prefix("?")).otherwise(path)


def _address(texts: pl.Series) -> pl.Series:
    """The first of a forwarded-for list, with no port."""
    usual = texts.str.extract(rf"^({_IPV4})(?:[:, ]|$)")
    if usual.count() == texts.count():
        return usual
    first = texts.zip_with(usual.is_null(), usual).str.extract("^[^, ]+", 0)
    # IPv6 may have no brackets, but then a fifth digit shows that the last part is a port.
    others = first.str.replace(r"^\[(.*)\].*|^([^:]*):[0-9]+$|^(.*):[0-9]{5}$", "$1$2$3")
    address = first.str.extract(rf"(?:^|:)({_IPV4})(?::|$)")
    return address.fill_null(others.str.extract("^.*[.:].*|^localhost$", 0))


def _last_tried(texts: pl.Series) -> pl.Series:
    return texts.str.extract("[^ ,]+$", 0)


def _trace_id(text: pl.Expr) -> pl.Expr:
    """Without what W3C, AWS and Google put around it."""
    wrapped = r"^(?:00-([0-9a-f]{32})-.*|(?:Self=[^;]*;)?Root=([^;]+).*|projects/.*/traces/)"
    return text.str.replace(wrapped, "$1$2")


def _extras(values: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
    for column in values.select(pl.col(pl.String)):
        name = ENVELOPE.sub("", column.name)
        if plain(name) in AMBIGUOUS:
            column = column.str.extract("^[A-Za-z][^.:]*$", 0)
        elif has_a_role(name) or is_dull(name):
            continue
        yield (f"field_{name}" if name in _TAKEN else name), column

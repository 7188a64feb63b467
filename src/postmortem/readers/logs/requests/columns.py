"""From the keys of any format to the columns of a request."""

from collections.abc import Callable, Mapping

import polars as pl

from postmortem.readers import clocks
from postmortem.readers.logs.requests import durations
from postmortem.readers.logs.requests.catalogue import DULL, ENVELOPE, KEYS, expand, plain
from postmortem.readers.logs.requests.statements import KNOWN, LINE, TIME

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

_TAKEN = {*COLUMNS, *"phase run source service instance file log count label repeat".split()}
_USUAL_EXTRAS = ("user", "agent", "host", "backend", "flags")
_ABSENT = ["", "-", "<NOSRV>"]
_ORIGIN = r"^[a-z]+://([^/?]*)"
_NOTHING = pl.lit(None, pl.String)

_WORD_WITH_DIGITS = (
    r"v[0-9]+(?:\.[0-9]+)?(?:(?:alpha|beta)[0-9]*)?|[0-9]\.[0-9]|[23][df]a?|[a-z][0-9]{1,2}[a-z]"
    r"|(?:oauth|saml|http|ipv|utf|sha|md|base|ec|web|mp|x|h|s|log4j)[0-9]{1,3}"
)
_SEGMENT_IS_ID = r"[0-9]|^[a-fA-F-]{16,}$|^\*\*\*$"


def of(values: pl.DataFrame, units: Mapping[str, str]) -> pl.DataFrame:
    """`COLUMNS`, the extras, and what is needed to tell which rows are answers."""
    values = values.with_columns(_or_null(pl.col(pl.String)))
    roles = values.select(LINE, **{role: _first(values, role) for role in KEYS})
    roles = roles.hstack(values.with_columns(code=_first(values, "status", _status))[["code"]])
    request = pl.col("request").str.extract_groups(expand(r"^($METHOD) ([^ ]+)"))
    roles = roles.with_columns(
        method=pl.col("method").fill_null(request.struct[0]),
        path=pl.col("path").fill_null(request.struct[1]),
    )
    seconds = _seconds(values, units)
    table = roles.select(
        line=LINE,
        time=values[TIME],
        method="method",
        route=pl.when(pl.col("route").str.starts_with("/")).then("route"),
        path=_with_query(_by_distinct(roles["path"], _local), pl.col("query")),
        status="code",
        client=_by_distinct(roles["client"], _address),
        upstream=_by_distinct(roles["upstream"], _last_tried),
        trace_id=_trace_id(pl.col("trace_id")),
        **seconds,
    )
    if "accepted" in values.columns:
        table = table.with_columns(time=_accepted(values["accepted"]))
    extras = roles.with_columns(pl.col("host").fill_null(pl.col("path").str.extract(_ORIGIN)))
    pairing = pl.col("pairing") if "pairing" in values.columns else _NOTHING
    table = table.select(COLUMNS.names()).hstack(
        [
            *values.select(KNOWN, pairing.alias(PAIRING)),
            *extras.select(_USUAL_EXTRAS),
            *_extras(values, [key for key, _, unit in durations.among(values.columns) if unit]),
        ]
    )
    return table.filter(values[KNOWN] | ~roles.select(_is_call()).to_series())


def _or_null(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.is_in(_ABSENT)).then(text)


def _first(
    values: pl.DataFrame, role: str, read: Callable[[pl.Expr], pl.Expr] = lambda text: text
) -> pl.Expr:
    keys = [key for name in KEYS[role] for key in values.columns if plain(key) == name]
    return pl.coalesce(read(text) for text in [*map(pl.col, keys), _NOTHING])


def _by_distinct(texts: pl.Series, read: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    distinct = texts.unique().drop_nulls()
    results = pl.select(read(pl.lit(distinct))).to_series()
    return texts.replace_strict(distinct, results, default=None, return_dtype=pl.String)


def _is_call() -> pl.Expr:
    """A whole URL, and nothing about who asked for it, is how a client logs."""
    anonymous = pl.col("client").is_null() & pl.col("agent").is_null()
    return (anonymous & pl.col("path").str.contains(_ORIGIN)).fill_null(False)


def _local(path: pl.Expr) -> pl.Expr:
    return path.str.replace(_ORIGIN + "/?", "/")


def _with_query(path: pl.Series, query: pl.Expr) -> pl.Expr:
    lacks_it = query.str.contains(r"^[^ ]+=") & ~path.str.contains("?", literal=True)
    return pl.when(lacks_it).then(pl.lit(path) + "?" + query.str.strip_prefix("?")).otherwise(path)


def _status(text: pl.Expr) -> pl.Expr:
    """0 where the request ended with no response."""
    number = text.str.head(4).str.strip_chars_end(" .").cast(pl.Int16, strict=False)
    return pl.when(number.is_between(100, 599) | number.is_between(-1, 0)).then(number.clip(0))


def _address(text: pl.Expr) -> pl.Expr:
    """The first of a forwarded-for list, with no port."""
    first = text.str.extract(r"^[^, ]+", 0).str.strip_prefix("::ffff:")
    return first.str.replace(
        r"^\[(.*)\](?::[0-9]+)?$|^([^:]*):[0-9]+$|^(.*:.*):[0-9]{5}$", "$1$2$3"
    )


def _last_tried(text: pl.Expr) -> pl.Expr:
    return _or_null(text.str.extract(r"[^ ,]+$", 0))


def _trace_id(text: pl.Expr) -> pl.Expr:
    """Without what W3C, AWS and Google put around it."""
    wrapped = r"^00-([0-9a-f]{32})-.*|^.*Root=([^;]+).*|^projects/.*/traces/"
    return text.str.replace(wrapped, "$1$2")


def _seconds(values: pl.DataFrame, units: Mapping[str, str]) -> dict[str, pl.Expr]:
    found = {name: [pl.lit(None, pl.Float64)] for name in ("duration_s", "upstream_s")}
    for key, column, unit in durations.among(values.columns):
        known = units.get(key, unit) if unit == durations.UNKNOWN else unit
        found[column].append(pl.lit(durations.seconds(values[key], known)))
    return {column: pl.coalesce(choices) for column, choices in found.items()}


def _accepted(stamps: pl.Series) -> pl.Expr:
    """HAProxy's own stamp states no zone, so it is moved to the zone of the event's."""
    local = stamps.str.to_datetime("%d/%b/%Y:%H:%M:%S%.f", time_unit="us", strict=False)
    start = pl.lit(local.dt.replace_time_zone("UTC"))
    apart_s = (pl.col("time") - start).dt.total_microseconds() / 1e6
    # Behind syslog the event is the request's end. Otherwise it is this very stamp.
    zone_s = pl.when(apart_s % 900 == 0).then(apart_s).otherwise(apart_s - pl.col("duration_s"))
    return (start + pl.duration(minutes=(zone_s / 900).round() * 15)).fill_null(pl.col("time"))


def _extras(values: pl.DataFrame, timed: list[str]) -> list[pl.Series]:
    used = {name for names in KEYS.values() for name in names} | {"accepted", "pairing"}
    extras = {}
    for key in values.select(pl.col(pl.String)).columns:
        name = ENVELOPE.sub("", key)
        if plain(key) not in used and key not in timed and not DULL.search(name):
            extras[f"field_{name}" if name in _TAKEN else name] = values[key]
    return [column.alias(name) for name, column in extras.items()]


def routes(paths: pl.Series) -> pl.Series:
    """Each path without its query, and with `*` for each id."""
    return _by_distinct(paths.str.splitn("?", 2).struct[0], _route)


def _route(path: pl.Expr) -> pl.Expr:
    segment = pl.element()
    is_id = segment.str.contains(_SEGMENT_IS_ID) & ~segment.str.contains(
        f"^(?:{_WORD_WITH_DIGITS})$"
    )
    general = pl.when(is_id).then(pl.lit("*")).otherwise(segment)
    return path.str.split("/").list.eval(general).list.join("/")

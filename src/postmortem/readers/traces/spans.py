"""What the formats share: attributes, ids, and how a span says that it failed."""

from collections.abc import Sequence

import polars as pl

from postmortem.readers import pairs
from postmortem.readers.files import File
from postmortem.readers.tables import Tables

KINDS = ("server", "client", "producer", "consumer", "internal")
_INSTANCE = ("service.instance.id", "k8s.pod.name", "host.name", "hostname")
# Of a resource's attributes, those that may set one copy of a service apart from another.
_TELLING = (
    r"version$|^deployment\.environment|^cloud\.(?:region|availability_zone)$"
    r"|^k8s\.(?:node|cluster|namespace)\.name$|^container\.image\.tags?$"
)
_OF_THE_TRACER = r"^(?:telemetry|otel|jaeger|os|client-uuid)\b"
_STATUS = ("http.response.status_code", "http.status_code")
_MESSAGE = ("otel.status_description", "error.message", "error.msg")
_HAVE_COLUMNS = ("span.kind", "error", "otel.status_code", "otel.status_description")
_LAST_US = 2**62 // 1001  # in the year 2115: a start and a duration still add up in nanoseconds


class Attributes:
    """Those of a batch of rows, from a list of `key` and `value` for each."""

    def __init__(self, lists: pl.Series, text: pl.Expr | None = None) -> None:
        rows = lists.rename("pair").to_frame().with_row_index("row")
        value = pl.col("value") if text is None else text
        self._height = len(lists)
        self._all = (
            rows.explode("pair").unnest("pair").select("row", "key", value=value).drop_nulls()
        )
        self._keys = set(self._all["key"].unique())

    def first(self, *keys: str) -> pl.Expr:
        """Each row's value for the first of these keys that it has."""
        blank = pl.repeat(None, self._height, dtype=pl.String, eager=True)
        for key in (key for key in reversed(keys) if key in self._keys):
            rows = self._all.filter(key=key).filter(pl.col("value") != "")
            blank = blank.scatter(rows["row"], rows["value"])
        return pl.lit(blank)

    def pairs(self, wanted: pl.Expr) -> pl.Expr:
        kept = self._all.filter(wanted)
        return pl.lit(pairs.packed(kept["row"], kept["key"], kept["value"], self._height))


def owner(attributes: Attributes, service: pl.Expr) -> dict[str, pl.Expr]:
    key = pl.col("key")
    return {
        "service": service,
        "instance": attributes.first(*_INSTANCE),
        "shared": attributes.pairs(key.str.contains(_TELLING) & ~key.str.contains(_OF_THE_TRACER)),
    }


def outcome(
    attributes: Attributes, is_error: pl.Expr, said: Sequence[pl.Expr] = ()
) -> dict[str, pl.Expr]:
    """`said` is what the format has of its own to say why, the most telling first."""
    tag, status = attributes.first("error"), attributes.first(*_STATUS)
    is_flag = tag.str.to_lowercase().is_in(["true", "1"])
    failed = (
        is_error
        | ~tag.str.to_lowercase().is_in(["false", "0"])
        | (attributes.first("otel.status_code") == "ERROR")
        | status.str.contains(r"^5\d\d\b")
    ).fill_null(False)
    reasons = [
        *said,
        exception(attributes),
        attributes.first(*_MESSAGE),
        pl.when(~is_flag).then(tag),
    ]
    reasons.append(attributes.first("error.type"))
    return {
        "failed": failed,
        "error": pl.when(failed).then(pl.coalesce(each.replace("", None) for each in reasons)),
        "attributes": attributes.pairs(~pl.col("key").is_in(_HAVE_COLUMNS)),
    }


def exception(attributes: Attributes) -> pl.Expr:
    """`Type: message`, by OpenTelemetry's names or by OpenTracing's."""
    kind = attributes.first("exception.type", "error.kind")
    message = attributes.first("exception.message", "error.object")
    message = message.fill_null(pl.when(kind.is_not_null()).then(attributes.first("message")))
    return pl.concat_str(kind, message, separator=": ", ignore_nulls=True)


def kind(text: pl.Expr) -> pl.Expr:
    word = text.str.to_lowercase().str.strip_prefix("span_kind_")
    return pl.when(word.is_in(KINDS)).then(word)


def identifier(text: pl.Expr) -> pl.Expr:
    """In hex, as logs have it. Protobuf's own JSON has base64, and Jaeger drops leading zeros."""
    decoded = pl.when(text.str.ends_with("=")).then(text).str.decode("base64", strict=False)
    digits = decoded.bin.encode("hex").fill_null(text.str.to_lowercase())
    width = pl.when(digits.str.len_bytes() > 16).then(32).otherwise(16)
    return pl.when(digits.str.strip_chars_start("0") != "").then(digits.str.pad_start(width, "0"))


def whole_number(text: pl.Expr) -> pl.Expr:
    """JavaScript writes a large one with an exponent."""
    rounded = text.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
    return text.cast(pl.Int64, strict=False).fill_null(rounded)


def finished(spans: pl.DataFrame, file: File) -> Tables:
    """From rows with their `start_us`, and the attributes `shared` by their service's spans."""
    is_usable = (
        pl.col("trace_id").is_not_null()
        & pl.col("span_id").is_not_null()
        & pl.col("start_us").is_between(1, _LAST_US)
        & pl.col("duration_s").is_between(0, _LAST_US / 1e6)
    ).fill_null(False)
    file.skip(spans.filter(~is_usable)["line"].to_list(), "spans with no id, start or end")
    spans = spans.filter(is_usable)
    once = spans.filter(
        pl.struct("trace_id", "span_id", "kind", "start_us").hash().is_first_distinct()
    )
    if repeated := len(spans) - len(once):
        file.note(f"{repeated:,} of its spans are repeats, and were counted once")
    own, shared = pl.col("attributes"), pl.col("shared")
    is_named = ~pl.col("service").str.contains("^$|^unknown_service|^OTLPResourceNoServiceName$")
    return {
        "spans": once.with_columns(
            time=pl.col("start_us").cast(pl.Datetime("us", "UTC")),
            duration_s=pl.col("duration_s").round(9),
            name=pl.col("name").fill_null(""),
            service=pl.when(is_named).then("service"),
            attributes=pl.concat_list(own, shared).fill_null(own),
        )
    }

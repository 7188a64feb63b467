"""JSON lines and logfmt: events whose parts are named."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from postmortem.errors import InputError
from postmortem.readers import limits
from postmortem.readers.files import File
from postmortem.readers.logs.dialect import heads
from postmortem.readers.texts import TOO_DEEP, nests_too_deep
from postmortem.readers.times.clocks import Clock, clock_of

Key = tuple[str, ...]  # a path through nested objects

# For each role, the usual keys in order of preference.
_KEYS = {
    "time": """@timestamp timestamp time ts @t t.$date t asctime datetime date eventtime timemillis
        instant.epochsecond __realtime_timestamp time_iso8601 time_local start_time
        created logged_at""",
    "nanos": "instant.nanoofsecond",
    "level": (
        "level log.level levelname level_name severity severitytext severity_text lvl loglevel"
        " log_level @l priority s"
    ),
    "logger": (
        "logger logger_name loggername log.logger name component module caller target"
        " syslog_identifier"
    ),
    "thread": "thread thread_name threadname process.thread.name",
    "message": (
        "message msg @m @mt event fields.message body text log short_message request textpayload"
        " jsonpayload.message"
    ),
    "detail": """stack_trace stacktrace error.stack_trace exception exc_info traceback err.stack
        stack @x thrown.message error.message err.message error err""",
    "service": """service.name resource.service.name service_name kubernetes.container_name
        k8s.container.name container_name service""",
    "instance": "service.instance.id kubernetes.pod_name kubernetes.pod.name k8s.pod.name pod",
}
_EMITTER = ("service", "instance")
_PAIR = r'[^\s="]+=(?:"(?:[^"\\]|\\.)*"|[^\s"]*)'


def json_values(lines: pl.Series, keys: Sequence[Key]) -> list[pl.Series]:
    """Each key's value in each line, as text. A line that is not whole JSON gives nulls."""
    text = lines.str.join("\n").cast(pl.Binary).item()
    try:
        table = pl.read_ndjson(text, schema=_schema(keys))
        if len(table) == len(lines):
            return [_descend(table[key[0]], key[1:]) for key in keys]
    except pl.exceptions.PolarsError:
        pass  # one torn or oddly typed line fails the fast reader; the slow one goes line by line
    # Python writes NaN and Infinity, which JSON does not have.
    lines = lines.str.replace_all(r'(":\s*)-?(?:NaN|Infinity)(\s*[,}])', "${1}null${2}")
    paths = ["$" + "".join(f"['{part}']" for part in key) for key in keys]
    return [lines.str.json_path_match(path) for path in paths]


def refuse_deep_json(lines: pl.Series, file_name: str) -> None:
    long = lines.filter(lines.str.len_bytes() > limits.JSON_DEPTH)
    for line in long.filter(long.str.count_matches(r"[\[{]") > limits.JSON_DEPTH):
        if nests_too_deep(line):
            raise InputError(f"{file_name}: {TOO_DEEP}")


def _schema(keys: Sequence[Key]) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    for name in dict.fromkeys(key[0] for key in keys):
        nested = [key[1:] for key in keys if key[0] == name and key[1:]]
        schema[name] = pl.Struct(_schema(nested)) if nested else pl.String
    return schema


def _descend(column: pl.Series, path: Key) -> pl.Series:
    for name in path:
        column = column.struct.field(name)
    return column if column.dtype == pl.String else column.struct.json_encode()


def _logfmt_values(lines: pl.Series, keys: Sequence[Key]) -> list[pl.Series]:
    values = []
    for (key,) in keys:
        # Whole pairs are stepped over, so that a key is never found inside a quoted value.
        pattern = rf'^(?:{_PAIR} +)*?{re.escape(key)}=("(?:[^"\\]|\\.)*"|[^\s"]*)'
        present = lines.set(~lines.str.contains(f"{key}=", literal=True), None)  # far quicker
        value = present.str.extract(pattern).str.strip_prefix('"').str.strip_suffix('"')
        values.append(
            value.str.replace_many([r"\"", r"\n", r"\t", "\\\\"], ['"', "\n", "\t", "\\"])
        )
    return values


def parse_fields(line: str) -> dict[Key, Any]:
    """Every field of one JSON or logfmt line; none if it is neither."""
    if line.lstrip().startswith("{"):
        try:
            return {} if nests_too_deep(line) else dict(_flatten(json.loads(line)))
        except ValueError:
            return {}
    if not re.match(rf"{_PAIR} +{_PAIR}", line):
        return {}
    pairs = (pair.split("=", 1) for pair in re.findall(_PAIR, line))
    return {(key,): value.strip('"').replace('\\"', '"') for key, value in pairs}


def _flatten(record: dict[str, Any], path: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, (*path, name))
        else:
            yield (*path, name), value


@dataclass(frozen=True)
class StructuredDialect:
    clock: Clock
    start: str
    roles: tuple[tuple[str, Key], ...]
    is_json: bool
    file_name: str

    def parse(self, lines: pl.Series) -> pl.DataFrame:
        keys = [key for _, key in self.roles]
        if self.is_json:
            lines = lines.str.strip_suffix(",")
            refuse_deep_json(lines, self.file_name)
        values = (json_values if self.is_json else _logfmt_values)(lines, keys)
        columns: dict[str, pl.Series] = {"fields": lines}
        for (role, _), value in zip(self.roles, values, strict=True):
            columns[role] = columns[role].fill_null(value) if role in columns else value
        parts = pl.DataFrame(columns)
        # An event with no message, such as an access record, is described by its fields.
        message = pl.coalesce(name for name in ("message", "fields") if name in columns)
        time = self.clock.read(parts["time"])
        if "nanos" in columns:
            time += (parts["nanos"].cast(pl.Int64, strict=False).fill_null(0) // 1000).cast(
                pl.Duration("us")
            )
        return heads(parts.with_columns(message.str.strip_chars().alias("message")), time)


def infer(sample: Sequence[str], file: File) -> StructuredDialect | None:
    records = [(line.lstrip()[0] == "{", found) for line in sample if (found := parse_fields(line))]
    if not records:
        return None
    is_json = Counter(kind for kind, _ in records).most_common(1)[0][0]
    fields = [found for kind, found in records if kind == is_json]
    seen = {".".join(key).lower(): key for found in fields for key in found}
    # Errors may first come long after the sample, so their keys are always looked for.
    seen = {
        name: (name,) for name in ("stack_trace", "stacktrace", "exception", "exc_info", "error")
    } | seen
    roles = [
        (role, seen[name])
        for role, names in _KEYS.items()
        for name in names.split()
        if name in seen and (role not in _EMITTER or _is_on_most(seen[name], fields))
    ]
    others = [key for name, key in seen.items() if re.search("time|date", name)]
    for key in [key for role, key in roles if role == "time"] + others:
        times = pl.Series([str(found[key]) for found in fields if key in found], dtype=pl.String)
        if 2 * len(times) >= len(fields) and (clock := clock_of(times, file)):
            roles = [("time", key), *(entry for entry in roles if entry[0] != "time")]
            start = r"^\s*\{" if is_json else rf"^(?:{_PAIR} +)*?{re.escape(key[-1])}="
            return StructuredDialect(clock, start, tuple(roles), is_json, file.name)
    return None


def _is_on_most(key: Key, records: Sequence[dict[Key, Any]]) -> bool:
    """On only some lines, `service` or `pod` is what the line is about, and not who wrote it."""
    return sum(key in record for record in records) >= 0.95 * len(records)

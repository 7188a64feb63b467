"""Slow statements that a server writes among the other events of its log."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from postmortem.readers import logs
from postmortem.readers.files import File
from postmortem.readers.logs.dialect import HEADS
from postmortem.readers.tables import OWNER, Row, Tables

POSTGRES_HINT = (" ms  statement: ", " ms  execute ")
POSTGRES_MARKER = re.compile(rb"duration: [\d.]+ ms  (?:statement:|execute) ")
MONGODB_HINT = ("Slow query",)
MONGODB_MARKER = re.compile(rb'msg\\?": ?\\?"Slow query\\?"')

_TIMED = r"duration: (?P<ms>[0-9]+(?:\.[0-9]+)?) ms  (?:statement|execute [^:]*): ?"
# A statement goes on in indented lines, or in a CSV log up to its closing quote.
_STATEMENT = rf"{_TIMED}(?P<query>.*(?:\n[\t ].*)*)"
_QUOTED_STATEMENT = rf',"{_TIMED}(?P<query>(?:[^"]|"")*)'
# What a driver adds to every command.
OF_THE_DRIVER = ("lsid", "txnNumber", "autocommit", "$db", "$clusterTime", "$readPreference")


def parse_postgres(file: File) -> Tables:
    events = _events(file, POSTGRES_HINT)
    whole = pl.concat_str("message", "detail", separator="\n", ignore_nulls=True)
    plain, quoted = (whole.str.extract_groups(each) for each in (_STATEMENT, _QUOTED_STATEMENT))
    query = pl.coalesce(quoted.struct["query"].str.replace_all('""', '"'), plain.struct["query"])
    prefix = pl.col("text").str.extract(r"^(.*?)duration: ")
    statements = events.select(
        "time",
        "line",
        *OWNER,
        query=query.str.replace_all("\n\t", "\n").str.strip_chars(),
        calls=1.0,
        total_s=plain.struct["ms"].cast(pl.Float64) / 1000,
        session=prefix.str.extract(r'.*(?:\[|"pid":)([0-9]+)[\],]'),
        user=prefix.str.extract(r'(?:user=|"user":")([\w.-]+)').fill_null(
            prefix.str.extract(r"([\w.-]+)@[\w.-]+")
        ),
    ).drop_nulls("query")
    return {"queries": statements if events["service"].count() else statements.drop(OWNER)}


def parse_mongodb(file: File) -> Tables:
    rows, damaged = [], []
    for event in _events(file, MONGODB_HINT).iter_rows(named=True):
        operation = None
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            operation = _operation(json.loads(event["text"][event["text"].index("{") :]))
        if operation:
            rows.append({name: event[name] for name in ("time", "line", *OWNER)} | operation)
        else:
            damaged.append(event["line"])
    file.skip(damaged, "a slow query that is not whole")
    return {"queries": rows}


def _command_text(command: dict[str, Any]) -> str:
    own = {key: value for key, value in command.items() if key not in OF_THE_DRIVER}
    return json.dumps(own, ensure_ascii=False)


def _operation(record: dict[str, Any]) -> Row:
    stated = record["attr"]
    return {
        "query": f"{stated.get('ns', '')} {_command_text(stated.get('command', {}))}".strip(),
        "calls": 1,
        "total_s": stated["durationMillis"] / 1000,
        "rows": stated.get("nreturned"),
        "rows_examined": stated.get("docsExamined"),
        "session": record.get("ctx"),
        "client": stated.get("remote"),
    }


def _events(file: File, hint: tuple[str, ...]) -> pl.DataFrame:
    """Those that hold the hint, timed as the log's own. An excerpt may have lost its times."""
    again = replace(file, notes=[])  # what there is to say of the log has been said
    if layout := logs.layouts([again])[0]:
        is_hinted = pl.col("message").str.contains_any(list(hint))
        return logs.read_events(again, layout, lambda events: events.filter(is_hinted))
    lines = [
        {"line": number, "text": text, "message": text}
        for number, text in file.lines()
        if any(words in text for words in hint)
    ]
    return pl.DataFrame(lines, {"line": pl.Int64, "text": pl.String, **HEADS})

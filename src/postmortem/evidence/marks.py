"""Ids and messages that two logs share, and what their times say of the two clocks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from postmortem.evidence.reading import Reading
from postmortem.readers.logs import events
from postmortem.readers.times.clocks import TIME

MARKS = 120  # are looked for in one pass, shared out among the logs
ENOUGH = 2000  # lines of one file that hold them
MOST_LOGS = 20  # that hold one mark; in more, it is a name and no id
AT_ONCE_S = 30  # a request is logged by each service within this long
_ODD_ZONES = (-3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5)
REAL_OFFSETS_S = [int(hours * 3600) for hours in (*range(-12, 15), *_ODD_ZONES)]

_ID = r"[0-9A-Za-z][0-9A-Za-z_-]{5,63}"
_HAS_A_NUMBER = r"[0-9]{4}|[0-9][a-f]+[0-9]+[a-f]+[0-9]"
_NO_ID = r"^[0-9]{1,8}$|^[0-9]{4}-[0-9]{2}-[0-9]{2}|^[0-9]+[mnu]?s$"
_NAMES_A_REQUEST = r"""(?i)(?:req|trace|correlation|\brid|\btxn)[\w.-]*(?: id)?["'=: #\[]*$"""
_OF_A_REQUEST = r"(?i)req|\b(?:GET|POST|PUT)\b"
_OPENS_AN_ID, _LONG_ID = r"""(?i)(?:\[|\bid["'=: ]+)$""", 32  # a host's name is neither
_OF_A_MESSAGE = 60  # characters, from its end
_SIGHTINGS = pl.Schema({"log": pl.String(), "mark": pl.String(), "time": TIME, "text": pl.String()})


def offsets_s(logs: Sequence[Sequence[Reading]]) -> dict[tuple[str, str], int]:
    """By how much one log's clock is ahead of another's, where their shared marks agree."""
    sighted = _sightings(logs).filter(pl.len().over("mark") <= MOST_LOGS)
    pairs = (
        sighted.join(sighted, "mark", suffix="_other")
        .group_by("log", "log_other", "time", "time_other")  # two ids on a line are one event
        .agg((pl.col("of_a_request") | pl.col("of_a_request_other")).any())
        .group_by("log", "log_other")
        .agg((pl.col("time") - pl.col("time_other")).dt.total_seconds(), "of_a_request")
    )
    agreed = {(log, other): _agreed(*shared) for log, other, *shared in pairs.iter_rows()}
    return {pair: ahead_s for pair, ahead_s in agreed.items() if ahead_s is not None}


def _sightings(logs: Sequence[Sequence[Reading]]) -> pl.DataFrame:
    """When each log, named by its first file, holds a mark. A mark that recurs names no event."""
    logs = [files for files in logs if files[0].layout]
    sought = list({mark for files in logs for mark in _marks(files[0], MARKS // len(logs) + 2)})
    found = [
        table.select(log=pl.lit(files[0].file.name), mark="mark", time="time", text="text")
        for files in logs
        for reading in files
        for table in _sighted(reading, sought)
    ]
    time = pl.col("time")
    return (
        pl.concat([_SIGHTINGS.to_frame(), *found])
        .group_by("log", "mark")
        .agg(time.min(), of_a_request=_is_of_a_request().any(), lasted=time.max() - time.min())
        .filter(pl.col("lasted").dt.total_seconds() <= AT_ONCE_S)
    )


def _is_of_a_request() -> pl.Expr:
    """One such id is enough. A job's or a build's may well come again a whole hour later."""
    mark = pl.col("mark")
    before = pl.col("text").str.split(mark).list.first()
    is_named = before.str.contains(_NAMES_A_REQUEST) | mark.str.contains("(?i)^req")
    is_an_id = before.str.contains(_OPENS_AN_ID) | (mark.str.len_bytes() >= _LONG_ID)
    is_on_its_line = is_an_id & pl.col("text").str.contains(_OF_A_REQUEST)
    return (is_named | is_on_its_line) & ~mark.str.contains(" ")


def _marks(reading: Reading, most: int) -> list[str]:
    """From the examples of its first events and of its errors, the rarest ids first."""
    if not reading.digest or not reading.digest.summaries:
        return []
    examples = reading.digest.summaries[0].exemplars
    ids = examples["text"].str.extract_all(_ID).explode().drop_nulls()
    ids = ids.filter(~ids.str.contains(_NO_ID))
    messages = examples["message"].filter(examples["message"].str.contains(" "))
    found: list[str] = []
    for texts in (ids, messages.str.tail(_OF_A_MESSAGE)):
        counts = Counter(texts.filter(texts.str.contains(_HAS_A_NUMBER)))
        found += sorted(counts, key=counts.__getitem__)[: most // 2]
    return found


def _sighted(reading: Reading, sought: list[str]) -> Iterator[pl.DataFrame]:
    """Only the lines that hold a mark are parsed."""
    assert reading.layout
    lines: list[str] = []
    for block in replace(reading.file, notes=[]).blocks() if sought else ():
        texts = pl.Series([block]).cast(pl.String).str.split("\n").explode()
        lines.extend(texts.filter(texts.str.contains_any(sought)).head(ENOUGH))
        if len(lines) >= ENOUGH:
            break
    if lines:
        table = events.parse("\n".join([*lines, ""]).encode(), reading.layout).events
        pairs = table.select("time", "text").join(pl.DataFrame({"mark": sought}), how="cross")
        yield pairs.filter(pl.col("text").str.contains(pl.col("mark"), literal=True))


def _agreed(gaps: list[int], of_a_request: list[bool]) -> int | None:
    votes = Counter(
        offset for gap in gaps for offset in REAL_OFFSETS_S if abs(gap - offset) <= AT_ONCE_S
    )
    (best, count), *others = votes.most_common() or [(0, 0)]
    is_one_id = count == 1 and of_a_request == [True]
    is_clear = count >= max(2, len(gaps) / 4, *(2 * rival for _, rival in others))
    return best if is_one_id or is_clear else None

"""The JSON that Prometheus's query API answers with, whole or as `jq` and `promtool` leave it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from postmortem.readers.files import File
from postmortem.readers.metrics.names import titled
from postmortem.readers.metrics.values import is_stray_infinity
from postmortem.readers.selectors import spelt
from postmortem.readers.tables import Tables
from postmortem.readers.texts import nests_too_deep

_OPENING = re.compile(
    r'\s*(?:\[\s*)?\{\s*"(?:status|data|result\w*|metric|error\w*|isPartial|infos|warnings)"'
)
_ANSWER = re.compile(
    r'"resultType"\s*:\s*"(?:matrix|vector|scalar)"'
    r'|"errorType"\s*:\s*"(?:bad_data|timeout|canceled|execution|unavailable|internal|not_\w+|422)"'
    r'|\[\s*\{\s*"metric"\s*:\s*\{'
)
_POINTS = re.compile(r'"values"\s*:\s*(\[[-+\d.eE,"\[\]\sNaInf]*\]\s*\])')
_PUNCTUATION = str.maketrans("", "", '[]" \t\n')


def recognises(file: File) -> bool:
    return bool(_OPENING.match(file.head_text) and _ANSWER.search(file.head_text))


def parse(file: File) -> Tables:
    result = _result(_answer(file), file)
    if not result:
        file.note("the query matched no series")
    parts = [(name, points) for series in result for name, points in _parts(series, file) if points]
    names = pl.Series([name for name, _ in parts], dtype=pl.String)
    samples = _samples([points for _, points in parts])
    file.cover(samples["time"])
    series = pl.DataFrame({"metric": names, "selector": names})
    return {"series": series, "metrics": _sound(samples, names, file)}


def _answer(file: File) -> Any:
    """With each series' points as one text of numbers, since millions of lists take a gigabyte."""

    def joined(found: re.Match[str]) -> str:
        numbers = found[1].translate(_PUNCTUATION)
        are_pairs = numbers.count(",") + 3 == 2 * found[1].count("[")
        return f'"points":"{numbers}"' if are_pairs else found[0]

    text = _POINTS.sub(joined, file.read_text())
    with suppress(json.JSONDecodeError):
        if not nests_too_deep(text):
            return json.loads(text)
    return file.read_json()  # which says what is wrong, and where


def _samples(points: Sequence[str]) -> pl.DataFrame:
    counts = [(text.count(",") + 1) // 2 for text in points]
    each = (pl.Series([text]).str.split(",")[0].cast(pl.Float64, strict=False) for text in points)
    numbers = pl.concat([pl.Series(dtype=pl.Float64), *each], rechunk=True)
    micros = (numbers.gather_every(2) * 1e6).round().cast(pl.Int64, strict=False)
    return pl.DataFrame(
        {
            "series": np.repeat(np.arange(len(points), dtype=np.int32), counts),
            "time": micros.cast(pl.Datetime("us", "UTC")),
            "value": numbers.gather_every(2, offset=1),
        }
    ).with_columns(line=pl.lit(None, pl.Int64))


def _result(answer: Any, file: File) -> list[dict[str, Any]]:
    """The series, and a note for whatever the server said of them."""
    if isinstance(answer, list):
        return answer
    if answer.get("status") == "error":
        failure = f"the query failed ({answer.get('errorType')}): {answer.get('error')}"
        if not answer.get("data"):
            raise file.error(failure)
        file.note(failure)
    for remark in [*(answer.get("warnings") or ()), *(answer.get("infos") or ())]:
        file.note(f"the server said: {remark}")
    if answer.get("isPartial"):
        file.note("the server said that the answer is partial")
    data = answer.get("data", answer)
    is_scalar = data.get("resultType") == "scalar"
    return [{"value": data["result"]}] if is_scalar else data["result"] or []


def _parts(series: dict[str, Any], file: File) -> Iterator[tuple[str, str]]:
    """A native histogram gives its count and its sum, under the names of a classic one."""

    def points(key: str) -> list[Any]:
        return series.get(f"{key}s") or ([series[key]] if key in series else [])

    labels = dict(series.get("metric") or {})
    name = titled(labels.pop("__name__", ""), file.name)
    yield spelt(name, labels), series.get("points") or _joined(points("value"))
    if histograms := points("histogram"):
        file.note("of native histograms, the count and the sum are read, and not the buckets")
        for part in ("count", "sum"):
            pairs = [(time, each[part]) for time, each in histograms]
            yield spelt(f"{name}_{part}", labels), _joined(pairs)


def _joined(points: Sequence[Any]) -> str:
    return ",".join(f"{float(time)},{str(text).replace(',', ';')}" for time, text in points)


def _sound(samples: pl.DataFrame, names: pl.Series, file: File) -> pl.DataFrame:
    """NaN is how Prometheus says that there was nothing to measure, so it needs no note."""
    value, has_time = pl.col("value"), pl.col("time").is_not_null()
    is_stray = (
        is_stray_infinity("series") if samples["value"].is_infinite().any() else pl.lit(False)
    )
    lost = {"infinite": is_stray, "not a number": value.is_null() | ~has_time}
    for because, is_lost in lost.items():
        if len(metrics := names.gather(samples.filter(is_lost)["series"])):
            file.skipped += len(metrics)
            file.note(f"{len(metrics):,} skipped as {because}, the first in {metrics[0]}")
    return samples.filter(value.is_not_nan() & ~is_stray & has_time)

"""The JSON that Prometheus's query API answers with, whole or as `jq` and `promtool` leave it."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.metrics.names import titled
from postmortem.readers.metrics.values import is_stray_infinity
from postmortem.readers.selectors import spelt
from postmortem.readers.tables import Tables

_OPENING = re.compile(
    r'\s*(?:\[\s*)?\{\s*"(?:status|data|result\w*|metric|error\w*|isPartial|infos|warnings)"'
)
_ANSWER = re.compile(
    r'"resultType"\s*:\s*"(?:matrix|vector|scalar)"'
    r'|"errorType"\s*:\s*"(?:bad_data|timeout|canceled|execution|unavailable|internal|not_\w+|422)"'
    r'|\[\s*\{\s*"metric"\s*:\s*\{'
)
_SAMPLE = {"metric": pl.String, "time": pl.Float64, "text": pl.String}


def recognises(file: File) -> bool:
    return bool(_OPENING.match(file.head_text) and _ANSWER.search(file.head_text))


def parse(file: File) -> Tables:
    result = _result(file.read_json(), file)
    if not result:
        file.note("the query matched no series")
    metrics, times, texts = [], [], []
    for series in result:
        for name, points in _parts(series, file):
            metrics += [name] * len(points)
            times += [float(time) for time, _ in points]
            texts += [str(text) for _, text in points]
    samples = pl.DataFrame([metrics, times, texts], _SAMPLE, orient="col").select(
        "metric",
        (pl.col("time") * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us", "UTC")),
        value=pl.col("text").cast(pl.Float64, strict=False),
    )
    file.cover(samples["time"])
    return {"metrics": _sound(samples, file)}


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


def _parts(series: dict[str, Any], file: File) -> Iterator[tuple[str, list[Any]]]:
    """A native histogram gives its count and its sum, under the names of a classic one."""

    def points(key: str) -> list[Any]:
        return series.get(f"{key}s") or ([series[key]] if key in series else [])

    labels = dict(series.get("metric") or {})
    name = titled(labels.pop("__name__", ""), file.name)
    yield spelt(name, labels), points("value")
    if histograms := points("histogram"):
        file.note("of native histograms, the count and the sum are read, and not the buckets")
        for part in ("count", "sum"):
            yield spelt(f"{name}_{part}", labels), [(time, each[part]) for time, each in histograms]


def _sound(samples: pl.DataFrame, file: File) -> pl.DataFrame:
    """NaN is how Prometheus says that there was nothing to measure, so it needs no note."""
    value, has_time = pl.col("value"), pl.col("time").is_not_null()
    is_stray = is_stray_infinity() if samples["value"].is_infinite().any() else pl.lit(False)
    lost = {"infinite": is_stray, "not a number": value.is_null() | ~has_time}
    for because, is_lost in lost.items():
        if len(metrics := samples.filter(is_lost)["metric"]):
            file.skipped += len(metrics)
            file.note(f"{len(metrics):,} skipped as {because}, the first in {metrics[0]}")
    return samples.filter(value.is_not_nan() & ~is_stray & has_time)

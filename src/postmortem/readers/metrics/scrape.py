"""What a `/metrics` page serves: Prometheus's text exposition, or OpenMetrics."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from prometheus_client.parser import text_string_to_metric_families

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.selectors import spelt
from postmortem.readers.tables import Row, Tables

_JUDGED_LINES = 200
_LINES_AROUND = 20  # a prompt, and curl's progress or the answer's headers
_NUMBER = r"[-+]?(?:\d[\d.]*+(?:[eE][-+]?\d+)?|\.\d+|Inf|NaN)"
_LABELS = r'\{(?:[^"{}]|"(?:[^"\\]|\\.)*+")*+\}'
# The sample, its time, and then an exemplar.
_SAMPLE = re.compile(
    rf"((?:[A-Za-z_:][\w:]*+(?: ?{_LABELS})?|{_LABELS})[ \t]+{_NUMBER})"
    r"(?:[ \t]+(\d[\d.]*+(?:e\+?\d+)?))?(?: # \{.*)?"
)
_DESCRIPTION = re.compile(r"# (?:HELP|TYPE) \S+ ")
_CONVENTIONAL = re.compile(r'\w\{\w+="|_(?:total|seconds|bytes) ')
_LATEST_IN_SECONDS = 1e11  # OpenMetrics counts seconds, and the older format milliseconds


def recognises(file: File) -> bool:
    """One that went through `grep` has lost its descriptions, and is known by its names."""
    lines = [line.strip() for line in file.head_text.split("\n", _JUDGED_LINES)[:_JUDGED_LINES]]
    said = [line for line in lines if line and not line.startswith("#")]
    samples = list(filter(_SAMPLE.fullmatch, said))
    others = len(said) - len(samples)
    if any(map(_DESCRIPTION.match, lines)):
        return bool(samples) and others <= min(_LINES_AROUND, 2 + len(samples))
    return others <= min(2, len(samples) - 1) and any(map(_CONVENTIONAL.search, samples))


def parse(file: File) -> Tables:
    rows, others = [], []
    for number, line in _whole_lines(file):
        if line and not line.startswith("#"):
            try:
                rows.append(_sample(line) | {"line": number})
            except (ValueError, LookupError, OverflowError, OSError):
                others.append(number)
    file.skip(others, "no sample")
    # NaN is how a page says that there was nothing to measure, and infinity that nothing limits.
    return {"metrics": [row for row in rows if math.isfinite(row["value"])]}


def _whole_lines(file: File) -> Iterator[tuple[int, str]]:
    """A last line that does not end may have lost some of its digits."""
    *lines, rest = file.read_text().split("\n")
    if rest.strip() not in ("", "# EOF"):
        file.note(CUT_SHORT)
    return enumerate(map(str.strip, lines), 1)


def _sample(line: str) -> Row:
    """By itself, since under its `# TYPE` the parser would rename a counter that lacks `_total`."""
    if not (parts := _SAMPLE.fullmatch(line)):
        raise ValueError(line)
    [family] = text_string_to_metric_families(parts[1])
    sample = family.samples[0]
    return {
        "time": _time(float(parts[2])) if parts[2] else None,
        "metric": spelt(sample.name, sample.labels),
        "value": float(sample.value),
    }


def _time(stated: float) -> datetime:
    return datetime.fromtimestamp(stated if stated < _LATEST_IN_SECONDS else stated / 1000, UTC)

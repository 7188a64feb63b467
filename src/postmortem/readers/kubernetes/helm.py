"""`helm history` and `helm list`, as a table, JSON or YAML."""

import re
from collections.abc import Iterator, Mapping

from postmortem.readers.files import File
from postmortem.readers.kubernetes import documents, spelling
from postmortem.readers.status.grids import grids
from postmortem.readers.tables import Row
from postmortem.readers.times.clocks import read_times

_HEADER = re.compile(r"(?m)^[ \t]*(?:NAME\s+NAMESPACE\s+)?REVISION\s+UPDATED\s+STATUS\s+CHART\s")
_DOCUMENT = re.compile(r'\s*(?:\[\s*\{\s*"(?:revision|name)"|- app_version:)')
_KEYS = ("revision", "updated", "chart", "app_version")
_CHART_VERSION = re.compile(r"-v?\d+\.\d+.*")
_ZONE_TWICE = re.compile(r"(?<=[+-]\d{4}) \S+$")  # as Go prints a time


def recognises(file: File) -> bool:
    head = file.head_text[:2000]
    return bool(_HEADER.search(head) or (_DOCUMENT.match(head) and all(k in head for k in _KEYS)))


def parse(file: File) -> dict[str, list[Row]]:
    stated = list(_listed(file) if _HEADER.search(file.head_text) else _in_documents(file))
    is_whole = [each.get("revision", "").isdigit() and each.get("chart") for _, each in stated]
    file.skip([n for (n, _), ok in zip(stated, is_whole, strict=True) if not ok], "no release")
    releases = [each for each, ok in zip(stated, is_whole, strict=True) if ok]
    times = read_times((_ZONE_TWICE.sub("", e.get("updated", "")) for _, e in releases), file)
    rows = (
        _row(each) | {"line": line, "time": time}
        for (line, each), time in zip(releases, times, strict=True)
    )
    return {"cluster_events": list(rows)}


def _listed(file: File) -> Iterator[tuple[int, Mapping[str, str]]]:
    for grid in grids(file.lines()):
        yield from ((line, {}) for line in grid.unread)
        for line, cells in grid.named():
            yield line, {name.lower().replace(" ", "_"): text for name, text in cells.items()}


def _in_documents(file: File) -> Iterator[tuple[int, Mapping[str, str]]]:
    return ((each.line, {key: each.text(key) for key in each}) for each in documents.read(file))


def _row(release: Mapping[str, str]) -> Row:
    """A history does not name its release, which is most often called as its chart is."""
    name = release.get("name") or _CHART_VERSION.sub("", release["chart"])
    status, version = release.get("status", ""), release.get("app_version")
    said = f"Revision {release['revision']} of {name}, chart {release['chart']}"
    said += f", app version {version}" if version else ""
    return spelling.about("release", name) | {
        "level": "Warning" if status == "failed" else "Normal",
        "reason": "Release",
        "message": ": ".join(filter(None, [f"{said}, is {status}", release.get("description")])),
        "count": 1,
    }

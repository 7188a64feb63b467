"""What `df` says of file systems, and `ls -l` of files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from postmortem.readers.files import File
from postmortem.readers.quantities import binary_size, number
from postmortem.readers.selectors import spelt
from postmortem.readers.status.grids import Grid
from postmortem.readers.status.rows import times_of
from postmortem.readers.tables import Row

_BYTES = {"size": "size", "used": "used", "avail": "available", "available": "available"}
_COUNTS = {"inodes": "filesystem_inodes", "iused": "filesystem_inodes_used"}
_BLOCKS = re.compile(r"(\d+[a-z]?)b?-blocks")
_SHORT_DATES = ("%b %d %Y %H:%M", "%d %b %Y %H:%M")


def df(grid: Grid, file: File) -> Iterator[Row]:
    names = [name.lower() for name in grid.names]
    blocks = next(filter(None, map(_BLOCKS.fullmatch, names)), None)
    unit, sizes = (binary_size(blocks[1]), {blocks[0]: "size"}) if blocks else (1024, {})
    measures = {name: (f"filesystem_{what}_bytes", unit) for name, what in (_BYTES | sizes).items()}
    measures |= {name: (metric, 1) for name, metric in _COUNTS.items()}
    unfit = []
    for row in grid.rows:
        cells = dict(zip(names, row.cells, strict=True))
        labels = {"mount": cells.get("mounted on", ""), "device": cells.get("filesystem", "")}
        if "mounted on" in cells and not re.match(r"[/-]|[A-Z]:", labels["mount"]):
            unfit.append(row.line)
            continue
        for name, (metric, each) in measures.items():
            if (value := number(cells.get(name, ""), each)) is not None:
                yield {"metric": spelt(metric, labels), "value": value, "line": row.line}
    file.skip(unfit, "rows that are cut or do not fit df's columns")


def ls(grid: Grid, file: File) -> Iterator[Row]:
    """A folder's own size says nothing of what is in it, so only files have one."""
    folder = ""
    listed = [(line, cells, _dated(cells["modified"], file)) for line, cells in grid.named()]
    times = times_of((modified for *_, modified in listed), file)
    for line, cells, modified in listed:
        name, _, target = cells["name"].partition(" -> ")
        if cells["folder"]:
            folder = cells["folder"].removesuffix("/") + "/"
        elif name not in (".", ".."):
            yield {
                "path": folder + name,
                "bytes": number(cells["size"]) if cells["kind"] == "-" else None,
                "modified": times.get(modified),
                "target": target or None,
                "line": line,
            }


def _dated(text: str, file: File) -> str:
    """ls gives a recent file no year, and an old one no time of day."""
    *day, last = text.split() or [""]
    if re.match(r"\d{4}-", text):
        return text if text.count(":") > 1 else f"{text}:00"
    saved = datetime.fromtimestamp(file.path.stat().st_mtime, UTC).replace(tzinfo=None)
    stated = f"{file.options.year or saved.year} {last}" if ":" in last else f"{last} 00:00"
    for layout in _SHORT_DATES:
        with suppress(ValueError):
            time = datetime.strptime(" ".join([*day, stated]), layout)
            is_last_year = ":" in last and not file.options.year and time > saved + timedelta(1)
            return str(time.replace(year=time.year - is_last_year))
    return ""

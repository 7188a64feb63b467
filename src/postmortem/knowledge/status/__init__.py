"""What the status output of each product means, as data.

Every string that names columns or tests cells is a pattern, matched whole and in any case.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Meaning:
    """How each printed row becomes a row of one of the evidence's tables.

    A field takes the first of its `columns` that is there, or else the column whose cells are all
    `shaped` so. Then the first of its `cases` whose tests hold gives it the text under `is`, in
    which `{name}` is a field as it was taken, or a named group of a test.

    Metrics are the fields that hold numbers, unless two are called `metric` and `value`. If no
    `columns` are named, every column is a field.
    """

    table: str
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    shaped: Mapping[str, str] = field(default_factory=dict)
    cases: Mapping[str, Sequence[Mapping[str, str]]] = field(default_factory=dict)
    needs: Mapping[str, str] = field(default_factory=dict)  # what a sound row's fields look like
    units: Mapping[str, float] = field(default_factory=dict)  # of bare numbers, by column
    labels: str | None = None  # the fields that name a series; by default, those that hold text
    ignore: str = ""  # the fields that are no measure
    settings: str = ""  # and those that are kept as configuration


@dataclass(frozen=True)
class Output:
    """What one command prints.

    It is a table that has all the `telling` columns, or lines that match `pattern`, whose named
    groups are its columns. Each column in `holds` must also have such a cell.
    """

    name: str
    example: str
    rows: Sequence[Meaning] = ()
    telling: Sequence[str] = ()
    shape: str = "ruled|expanded|separated|tabbed|aligned"  # or one of those of pairs
    pattern: str = ""
    holds: Mapping[str, str] = field(default_factory=dict)
    noise: str = ""  # the lines around it that say nothing


@dataclass(frozen=True, eq=False)
class Status:
    """All that a product prints. The first of its outputs that fits a table reads it."""

    title: str
    outputs: Sequence[Output]
    product: str = ""


def read(path: Path) -> Status:
    stated = tomllib.loads(path.read_text("utf-8"))
    outputs = [
        Output(**each | {"rows": [Meaning(**rows) for rows in each.get("rows", ())]})
        for each in stated.pop("output")
    ]
    return Status(outputs=outputs, **stated)


@cache
def built_in() -> dict[str, Status]:
    """By the name of its file."""
    return {path.stem: read(path) for path in sorted(Path(__file__).parent.glob("*.toml"))}

"""How a replica's settings differ from its peers', or from what they were."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

COLUMNS = ["service", "instance", "key", "value", "usual", "against", "file", "line"]
BASELINE, PEERS = "the baseline", "its peers"

# Who a replica is and where it runs; and where it listens, which is its own but can be changed.
_IDENTITY = re.compile(
    r"(?i)(?:^|[._])(?:host_?(?:name|ip)|(?:pod|node|instance|replica)(?:_?(?:name|ip|u?id|index))?"
    r"|(?:server|broker|my)[._-]?(?:uu)?id|(?:availability_)?zone|pid|pwd|shlvl)$|^_$"
)
_ADDRESS = re.compile(r"(?i)(?:^|[._])(?:listen|bind)$|^(?:\w+_)?addr$|^port$")

Settings = Mapping[str, Any]  # each key's row
Copies = Mapping[str, Settings]  # of one file, by instance


def compared(config: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """A row a setting that has a `usual` value, `against` the baseline or its peers.

    Files are compared with their namesakes. A setting that one side lacks is null there. One that
    differs on every replica, or that says who the replica is, is left out.
    """
    before = _copies(baseline)
    rows = [
        (service, *row)
        for (service, name), copies in _copies(config).items()
        for row in _of_one_file(copies, before.get((service, name), {}))
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.astype(dict.fromkeys(COLUMNS, "str") | {"line": "Int64"})


def differences(config: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """The rows of `compared` whose value is not the usual one.

    >>> differences(case.incident.config, case.baseline.config)
    """
    return differing(compared(config, baseline))


def differing(table: pd.DataFrame) -> pd.DataFrame:
    is_same = (table["value"] == table["usual"]) | (table["value"].isna() & table["usual"].isna())
    return table[~is_same].reset_index(drop=True)


def _copies(config: pd.DataFrame) -> dict[tuple[str, str], Copies]:
    """By service and by file name, less its instance and date. A repeated key has its last."""
    found: dict[tuple[str, str], dict[str, Any]] = defaultdict(lambda: defaultdict(dict))
    for (service, instance, file), rows in config.groupby(["service", "instance", "file"]):
        name = PurePosixPath(file).name.removesuffix(".gz").replace(instance.rpartition("/")[2], "")
        plain = re.sub(r"[-_.]*(?:\d[\d_:T-]{3,}|before|after|baseline|incident)", "", name)
        found[service, plain][instance] |= {row.key: row for row in rows.itertuples()}
    return dict(found)


def _of_one_file(copies: Copies, before: Copies) -> Iterator[tuple[Any, ...]]:
    everywhere = [*copies.values(), *before.values()]
    for key in dict.fromkeys(key for each in everywhere for key in each):
        if _IDENTITY.search(key):
            continue
        counts = Counter(_value(each, key) for each in (before or copies).values())
        leading = counts.most_common(2)
        for instance, own in copies.items():
            value, row = _value(own, key), own.get(key) or next(iter(own.values()))
            if instance in before:
                agreed = [_value(before[instance], key)]
            elif _ADDRESS.search(key) or instance.rpartition("/")[2] in (value or ""):
                agreed = []
            else:
                others = [(each, n - (each == value and not before)) for each, n in leading]
                agreed = _agreed(others, len(before) or len(copies) - 1)
            against, line = BASELINE if before else PEERS, row.line if key in own else None
            yield from ((instance, key, value, usual, against, row.file, line) for usual in agreed)


def _agreed(counts: list[tuple[str | None, int]], total: int) -> list[str | None]:
    """The value that all have, or that most do and at least two. Empty if there is none."""
    return [each for each, n in counts if n and (n == total or n > max(total / 2, 1))]


def _value(settings: Settings, key: str) -> str | None:
    if key not in settings:
        return None
    return "" if pd.isna(settings[key].value) else str(settings[key].value)

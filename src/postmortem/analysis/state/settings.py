"""How a replica's settings differ from its peers', or from what they were."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

COLUMNS = ["service", "instance", "key", "value", "usual", "against", "file", "line"]
BASELINE, PEERS = "the baseline", "its peers"

Settings = Mapping[str, Any]  # each key's row


def differences(config: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """A row a setting that is not its `usual` value, `against` the baseline or its peers.

    Files are compared with their namesakes. A setting that one side lacks is null there. One that
    differs on every replica, such as an address, is who the replica is, and is left out.

    >>> differences(case.incident.config, case.baseline.config)
    """
    before = _copies(baseline)
    rows = [
        (service, instance, *difference)
        for (service, name), copies in _copies(config).items()
        for instance, own in copies.items()
        for difference in _of_one(own, instance, copies, before.get((service, name), {}))
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.astype(dict.fromkeys(COLUMNS, "str") | {"line": "Int64"})


def _copies(config: pd.DataFrame) -> dict[tuple[str, str], dict[str, Settings]]:
    """By service and file name, each instance's settings. Of a repeated key, the last counts."""
    found: dict[tuple[str, str], dict[str, Any]] = defaultdict(lambda: defaultdict(dict))
    for row in config.itertuples():
        name = PurePosixPath(row.file).name.removesuffix(".gz")
        plain = name.replace(row.instance.rpartition("/")[2], "")
        found[row.service, plain][row.instance][row.key] = row
    return found


def _of_one(
    own: Settings, instance: str, copies: Mapping[str, Settings], before: Mapping[str, Settings]
) -> Iterator[tuple[Any, ...]]:
    earlier = [before[instance]] if instance in before else list(before.values())
    peers = [each for name, each in copies.items() if name != instance]
    anchor = next(iter(own.values()))
    for key in dict.fromkeys(key for each in (own, *(earlier or peers)[:1]) for key in each):
        usual = Counter(_value(each, key) for each in earlier or peers)
        value, (common, count) = _value(own, key), next(iter(usual.most_common(1)), (None, 0))
        is_agreed = count == usual.total() or count > max(usual.total() / 2, 1)
        if count and is_agreed and value != common and (earlier or usual[value] < count):
            line = own[key].line if key in own else None
            against = BASELINE if earlier else PEERS
            yield key, value, common, against, own.get(key, anchor).file, line


def _value(settings: Settings, key: str) -> str | None:
    if key not in settings:
        return None
    return "" if pd.isna(settings[key].value) else str(settings[key].value)

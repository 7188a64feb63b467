"""Names, amounts, ages and times as Kubernetes spells them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from postmortem.readers.tables import Row

CLUSTER = "kubernetes"  # the service of what belongs to no workload, such as a node
AGE = r"(?:\d{1,5}[ydhms]){1,3}"

_GENERATED = "[bcdfghjklmnpqrstvwxz0-9]"  # no vowels, so that no word comes of it
_HASH = rf"-(?:{_GENERATED}{{5,10}}|[0-9a-f]{{8,10}})"
_SUFFIXES = {
    "pod": re.compile(rf"{_HASH}-[a-z0-9]{{5}}$|-{_GENERATED}{{5}}$|-\d+$"),
    "replicaset": re.compile(rf"{_HASH}$"),
    "job": re.compile(r"-\d{8,10}$"),  # the time for which a CronJob made it
}
_NAMED_AS_A_SERVICE = frozenset(
    "deployment statefulset daemonset cronjob rollout service endpoints horizontalpodautoscaler"
    " release".split()
)
_SECONDS = {"y": 365 * 86_400, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_SCALES = {
    **{unit: 1000**-power for power, unit in enumerate(["", "m", "u", "n"])},
    **{unit: 1000**power for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": 1024**power for power, unit in enumerate("KMGTPE", 1)},
}


def workload(kind: str, name: str) -> str:
    """The name without what a controller added to it."""
    kind = kind.lower()
    if kind in _SUFFIXES:
        return _SUFFIXES[kind].sub("", name) or name
    return name if kind in _NAMED_AS_A_SERVICE else CLUSTER


def about(kind: str, name: str) -> Row:
    """The columns that say which object an event is about."""
    if not name:
        return {}
    service = workload(kind, name)
    instance = name if kind.lower() in ("pod", "node") else service
    return {"object": f"{kind.lower()}/{name}", "service": service, "instance": instance}


def amount(text: str) -> float | None:
    """`512Mi` in bytes, and `250m` in cores."""
    parts = re.fullmatch(r"(\d{1,20}(?:\.\d+)?(?:e\d\d?)?)([A-Za-z]*)", text)
    return float(parts[1]) * _SCALES[parts[2]] if parts and parts[2] in _SCALES else None


def whole(text: str) -> int | None:
    return int(text) if re.fullmatch(r"-?\d{1,10}", text) else None


def age_s(text: str) -> float | None:
    """The first age in a text such as `3m19s (x256 over 58m)`."""
    if not (found := re.search(rf"(?<!\w){AGE}(?!\w)", text.partition("(x")[0])):
        return None
    return sum(int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)(\D)", found[0]))


def repeats(age: str) -> int:
    found = re.search(r"\(x(\d{1,10}) ", age)
    return int(found[1]) if found else 1


def moment(text: str) -> datetime | None:
    """RFC 3339 in objects, and RFC 1123 where they are described. Both state their zone."""
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text) if text[:1].isdigit() else parsedate_to_datetime(text)
        # A container that never ran started in the year 1, or in 1970.
        if time.tzinfo and time.year > 2010 and " 0001 " not in text:
            return time.astimezone(UTC)
    return None

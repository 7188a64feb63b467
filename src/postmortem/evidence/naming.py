"""Which service, and which copy of it, each file comes from."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from postmortem.evidence.places import log_name
from postmortem.evidence.reading import Reading

UNNAMED = "app"
# Words that say what kind of file or folder it is, and not whose.
_KIND_OF_FOLDER = re.compile(
    r"(?i)(?:(?:access|error|app|gc|heap|thread|container|pod|event)[-_ ]?)?"
    r"(?:logs?|dumps?|metrics|traces|histograms?)|threads|jstacks?|gc|heap|profiling|evidence"
    r"|var|tmp|files|raw|exports?|outputs?|pods|containers|hosts|nodes|services|[\d_T:.-]{8,}"
)
_KIND_OF_LOG = re.compile(
    r"(?i)(?<![a-z0-9])(?:access|errors?|err|std(?:out|err)|out|output|logs?|txt|jsonl?|ndjson|debug"
    r"|info|slow|current|previous|localhost|console|combined|requests?)(?![a-z0-9])"
)
_MACHINE = re.compile(
    r"(?i)(?:host|node|server|machine|vm|pod|instance|replica|container)(?:[-_.]?\d+|[-_.]\w{1,2})?"
    r"|ip-[\d-]+.*|i-[0-9a-f]{8,}|[\d.]+|[0-9a-f]{12,}"
)
_POD_HASH = "[bcdfghjklmnpqrstvwxz2-9]"  # the alphabet of Kubernetes' generated names
_COPY = re.compile(
    rf"-[0-9a-z]{{0,4}}{_POD_HASH}{{2,10}}-[a-z0-9]{{5}}$|-[0-9a-f]{{8,10}}-[a-z0-9]{{5}}$"
    rf"|-{_POD_HASH}{{5}}$|(?:[-_.]|(?<=[A-Za-z]{{2}}))\d+$"
)
_NO_NAME = frozenset("app main container server java python python3 node ruby sh bash".split())


def is_machine(name: str) -> bool:
    return bool(_MACHINE.fullmatch(name))


def service_of(instance: str) -> str:
    """Without its replica number or pod hash."""
    return _COPY.sub("", instance) or instance


def stated_service(service: str | None, instance: str | None) -> str | None:
    """What a line's own labels say. A container that is only called `app` goes by its pod."""
    if service and service not in _NO_NAME:
        return service
    return service_of(instance) if instance and not is_machine(instance) else None


def name_all(readings: Sequence[Reading]) -> None:
    """Put a service and an instance in each reading's place."""
    folders = defaultdict(list)
    for reading in readings:
        folders[reading.place.run, _own_folders(reading)].append(reading)
    for (_, path), files in folders.items():
        names = _by_folder(path, files) or _by_file(path, files)
        for reading, (service, instance) in zip(files, names, strict=True):
            reading.place = reading.place._replace(service=service, instance=instance)


def _own_folders(reading: Reading) -> tuple[str, ...]:
    return tuple(
        folder
        for folder in PurePosixPath(reading.place.source).parts
        if not _KIND_OF_FOLDER.fullmatch(folder)
        and not (folder.lower() in ("profile", "profiles") and not reading.layout)
    )


def _stated(reading: Reading) -> set[str]:
    pairs = reading.digest.emitters if reading.digest else ()
    return {name for pair in pairs if (name := stated_service(*pair))}


def _by_folder(path: Sequence[str], files: Sequence[Reading]) -> list[tuple[str, str]] | None:
    """A folder is one service, unless it is a machine's and holds the logs of several."""
    named = [folder for folder in path if not is_machine(folder)]
    servers = {r.product.name for r in files if r.layout and r.product}
    stems = {_stem(reading) for reading in files if reading.layout and reading.product}
    if not named or (len(servers) > 1 and len(stems - {""}) > 1):
        return None
    stated = set().union(*map(_stated, files))
    service = stated.pop() if len(stated) == 1 else service_of(named[-1])
    return [(service, "/".join(path))] * len(files)


def _stem(reading: Reading) -> str:
    stem = _KIND_OF_LOG.sub("", log_name(reading.file.name))
    return re.sub(r"([-_. ])[-_. ]+", r"\1", stem).strip("-_. ")


def _by_file(path: Sequence[str], files: Sequence[Reading]) -> list[tuple[str, str]]:
    """Logs go by their names. Other files join the log they are named after, or the only one."""
    logs = {r: _log_name(r, path) for r in files if r.layout and (_stem(r) or _stated(r))}
    # access.log says nothing of its server, but the error.log beside it does.
    if server := next((r.product for r in files if r.layout and r not in logs and r.product), None):
        logs |= {r: (server.name, server.name) for r in files if r.layout and r not in logs}
    applications = {
        names for r, names in logs.items() if not r.product or r.product.role == "application"
    }
    only = {service for service, _ in applications}
    service = only.pop() if len(only) == 1 else _machine_name(path)
    unnamed = applications.pop() if len(applications) == 1 else (service, service)

    def names(reading: Reading) -> tuple[str, str]:
        service, instance = logs.get(reading) or _named_after(reading, logs) or unnamed
        return service, "/".join(dict.fromkeys([*path, instance]))

    return list(map(names, files))


def _log_name(reading: Reading, path: Sequence[str]) -> tuple[str, str]:
    stem, stated = _stem(reading), _stated(reading)
    service = stated.pop() if len(stated) == 1 else service_of(stem) or _machine_name(path)
    return service, stem or service


def _machine_name(path: Sequence[str]) -> str:
    return re.sub(r"[-_.].*|\d.*", "", path[-1]) or UNNAMED if path else UNNAMED


def _named_after(reading: Reading, logs: dict[Reading, tuple[str, str]]) -> tuple[str, str] | None:
    name = PurePosixPath(reading.file.name).name
    for part in (1, 0):
        for names in logs.values():
            if re.search(rf"(?<![a-z0-9]){re.escape(names[part])}(?![a-z0-9])", name):
                return names
    same = (names for log, names in logs.items() if log.product and log.product == reading.product)
    return next(same, None)

"""A folder of evidence to tables by phase, run, service and instance."""

import os
import tempfile
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from postmortem import knowledge
from postmortem.errors import InputError
from postmortem.evidence import activity, collecting, naming, settings, software
from postmortem.evidence.model import Evidence
from postmortem.evidence.places import place_of
from postmortem.evidence.progress import progress
from postmortem.evidence.reading import OWN_OUTPUT, Means, Reading, read_all
from postmortem.plugins import Plugin, Source, built_in, given, installed
from postmortem.readers.files import File


def load(
    path: str | os.PathLike[str],
    *,
    config: str | os.PathLike[str] | None = None,
    tz: str | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    app_packages: list[str] | str | None = None,
    client: Any = None,
    plugins: Iterable[Source] | None = None,
    **more: Any,
) -> Evidence:
    """Read a file, a folder or an archive. Nothing in it is modified.

    Keywords are the keys of `incident.toml`, and win over it; `mask=False` gives the raw text.
    `client` is a Dask client, or a scheduler's address, whose workers can see the files. `plugins`
    are `pm.Plugin` values or the paths of Python or TOML files, beside those that are installed.
    """
    overrides = {"tz": tz, "since": since, "until": until, "app_packages": app_packages, **more}
    if isinstance(client, str):
        with _connected(client) as connected:
            return load(path, config=config, client=connected, plugins=plugins, **overrides)
    if not os.fspath(path):
        raise InputError("no evidence was given")
    plugin = _with_all_others(given(plugins or ()))
    root, scratch = Path(path).expanduser(), tempfile.TemporaryDirectory(prefix="postmortem-")
    files, archives = collecting.collect(root, Path(scratch.name))
    found = files.pop(
        next((name for name in files if name.lower() == settings.FILE_NAME), ""), None
    )
    chosen = settings.read(Path(config) if config else found, overrides)

    readings = []
    for name, each in files.items():
        if not config or each.resolve() != Path(config).resolve():
            place = place_of(name)
            # A baseline is from another time by its nature, so the window is the incident's alone.
            window = (chosen.since, chosen.until) if place.phase == "incident" else (None, None)
            readings.append(
                Reading(File(each.absolute(), name, chosen.options_for(name)), place, window)
            )
    with progress() as bar:
        read_all(readings, Means(plugin, bar, client))
    software.recognise(readings, plugin.products)
    naming.name_all(readings)
    activity.unify_patterns(readings)
    _refuse_if_nothing_was_read(root, readings)
    for archive in archives:
        problem = "; ".join(archive.notes) or None
        name = archive.path.name if archive.path == root else archive.name
        readings.append(
            Reading(
                File(archive.path, name), place_of(name), (None, None), ["archive"], problem=problem
            )
        )
    return Evidence(root, chosen, readings, plugin, scratch)


def _with_all_others(plugin: Plugin) -> Plugin:
    added = plugin + installed()
    for signature in added.signatures:
        knowledge.check(signature)
    return added + built_in()


def _refuse_if_nothing_was_read(root: Path, readings: list[Reading]) -> None:
    logs = [r for r in readings if r.digest and r.digest.times and r.place.phase == "incident"]
    if logs and not any(reading.digest and reading.digest.events for reading in logs):
        start, end = (pick(t for r in logs for t in r.span or ()) for pick in (min, max))
        raise InputError(
            f"{root}: no event lies between since and until; the logs run from {start:%FT%TZ} to"
            f" {end:%FT%TZ}"
        )
    if any(reading.kinds and OWN_OUTPUT not in reading.kinds for reading in readings):
        return
    problems = [
        (r.file.name, r.problem or "written by postmortem, so not evidence") for r in readings
    ]
    if not problems:
        raise InputError(f"{root}: holds no evidence")
    name, problem = problems[0]
    raise InputError(
        f"{root}: {problem}"
        if name == root.name
        else f"{root}: no file could be read; {name}: {problem}"
    )


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs the dask extra: pip install '.[dask]'") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({error})") from None

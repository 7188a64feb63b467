"""`load`: the steps from a path to its `Evidence`."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from postmortem import knowledge
from postmortem.errors import InputError
from postmortem.evidence import (
    alignment,
    captured,
    collecting,
    copies,
    exported,
    file_names,
    known_secrets,
    settings,
    traces,
)
from postmortem.evidence.logs import activity, cluster
from postmortem.evidence.model import Evidence
from postmortem.evidence.places import Place, is_worded_run, places_of
from postmortem.evidence.progress import progress
from postmortem.evidence.reading import (
    ARCHIVE,
    OWN_OUTPUT,
    SETTINGS,
    Means,
    Reading,
    open_all,
    read,
    take_in_pods_output,
)
from postmortem.evidence.services import naming, software
from postmortem.evidence.settings import Settings, location
from postmortem.evidence.settings.store import Store
from postmortem.plugins import Plugin, Source, built_in, given, installed
from postmortem.readers.files import File
from postmortem.readers.paths import Found
from postmortem.tables import TABLES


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
    title: str | None = None,
    year: int | None = None,
    mask: bool | list[str] | str = True,
    calls: dict[str, list[str]] | None = None,
    backends: dict[str, list[str]] | None = None,
    files: dict[str, dict[str, str]] | None = None,
    severity: str | int | None = None,
    owner: str | None = None,
    cause: str | None = None,
    dismissed: dict[str, str] | None = None,
    notes: dict[str, Any] | None = None,
    timeline: list[dict[str, Any]] | None = None,
    actions: list[dict[str, Any]] | None = None,
    pins: list[dict[str, Any]] | None = None,
    views: dict[str, Any] | None = None,
) -> Evidence:
    """Read the file, folder or archive at `path`. Nothing in it is modified.

    `config` is a file to read in place of its `incident.toml`. `client` is a Dask client, or a
    scheduler's address, whose workers can see the files. `plugins` are `pm.Plugin` values or the
    paths of Python or TOML files, beside those that are installed.

    The other keywords are the keys of `incident.toml`, and win over it:

    `tz`, `year`: for times that state none.
    `since`, `until`: cut the incident. `since="15m"` counts back from `until`, or from its end.
    `app_packages`: your own code, such as ["com.shop"].
    `mask`: more patterns to hide; or False for the raw text.
    `calls`: who calls whom, such as {"web": ["db"]}.
    `backends`: names for packages or functions, such as {"Cassandra": ["fetch_*"]}.
    `files`: the tz, encoding, layout or profile by glob, such as {"gc*.log": {"tz": "+08:00"}}.
    `title`, `severity`, `owner`, `notes`, `timeline`, `actions`: what people wrote.
    `cause`, `dismissed`, `pins`, `views`: what they decided and kept.

    >>> case = pm.load("incident-4711", tz="Europe/Berlin", since="30m")
    """
    overrides: dict[str, Any] = {
        "tz": tz, "since": since, "until": until, "app_packages": app_packages, "title": title,
        "year": year, "mask": mask, "calls": calls, "backends": backends, "files": files,
        "severity": severity, "owner": owner, "cause": cause, "dismissed": dismissed,
        "notes": notes, "timeline": timeline, "actions": actions, "pins": pins, "views": views,
    }  # fmt: skip
    if isinstance(client, str):
        with cluster.connected(client) as connected:
            return load(path, config=config, client=connected, plugins=plugins, **overrides)
    if not os.fspath(path):
        raise InputError("no evidence was given")
    plugin = _with_all_others(given(plugins or ()))
    root, scratch = Path(path).expanduser(), tempfile.TemporaryDirectory(prefix="postmortem-")
    found = collecting.collect(root, Path(scratch.name))
    stated = _settings_among(found)
    original = Path(config).absolute() if config else stated
    written = Path(config) if config else location.to_write(root, stated)
    store = Store(written.absolute(), root.absolute(), original, overrides)
    chosen = settings.read(Path(config) if config else store.source, overrides)
    if stated and stated != store.source:
        chosen = replace(chosen, mask=tuple(dict.fromkeys([*_masks_of(stated), *chosen.mask])))
    configs = {each.resolve() for each in (stated, store.path) if each}

    def read_with(chosen: Settings) -> Evidence:
        names = file_names.shown([each.name for each in found], chosen)
        placed = zip(found, names, places_of(names), strict=True)
        readings = [_reading(*each, chosen, configs) for each in placed]
        captures = captured.among(readings, [each.name for each in found])
        unwrapped = Path(tempfile.mkdtemp(dir=scratch.name))
        readings = list(exported.unwrapped(readings, unwrapped, plugin))
        with progress() as bar:
            _read_all(readings, captures, Means(plugin, bar, client))
        if chosen.since or chosen.until:
            _refuse_an_empty_window(root, readings)
        else:
            captured.tell_of_windows(captures)
        _refuse_if_nothing_was_read(root, readings)
        store.known = tuple(
            dict.fromkeys(e for r in readings for e in r.file.options.mask_patterns)
        )
        return Evidence(root, chosen, readings, plugin, store, scratch)

    if chosen.last:
        chosen = replace(chosen, since=(chosen.until or _end(read_with(chosen))) - chosen.last)
    return read_with(chosen)


def _masks_of(stated: Path) -> tuple[str, ...]:
    """What the evidence's own file hides stays hidden, though another file stands in for it."""
    try:
        return settings.read(stated, {}).mask
    except InputError:  # which may be why another does
        return ()


def _end(evidence: Evidence) -> datetime:
    """Not the present, so that the answer is the same tomorrow."""
    incident = evidence.judged.incident
    cut = (r for r in incident.readings if any(TABLES[name].window for name in r.tables))
    spans = [incident.span, *(each.span for each in cut if not each.apart)]
    if not (ends := [span[1].timestamp() for span in spans if span]):
        raise InputError(f"{evidence.path}: states no times for since to count back from")
    return datetime.fromtimestamp(max(ends), UTC)


def _settings_among(found: list[Found]) -> Path | None:
    """The one at the top, or else the only one."""
    every = [each for each in found if _is_settings(each.name) and not each.problem]
    chosen = [each for each in every if "/" not in each.name] or every
    return chosen[0].path if len({each.name for each in chosen}) == 1 else None


def _is_settings(name: str) -> bool:
    return name.rpartition("/")[2].lower() == location.FILE_NAME


def _reading(
    found: Found, name: str, place: Place, chosen: Settings, configs: set[Path]
) -> Reading:
    # A baseline is from another time by its nature, so the window is the incident's alone.
    window = (chosen.since, chosen.until) if place.phase == "incident" else (None, None)
    file = File(found.path.absolute(), name, chosen.options_for(found.name))
    reading = Reading(file, place, window, problem=found.problem)
    if is_worded_run(place.run):
        advice = "if it is a service's folder, put it in incident/"
        reading.remark("reading", f"{place.run} is taken for a {place.phase} run; {advice}")
    if found.is_archive:
        reading.kinds = [ARCHIVE]
    elif not found.problem and found.path.resolve() in configs:
        reading.kinds = [SETTINGS]
    elif found.name.endswith(f".{location.FILE_NAME}"):  # of other evidence, beside a workbook
        reading.kinds = [OWN_OUTPUT]
    elif _is_settings(found.name):
        reading.kinds, reading.problem = [SETTINGS], "one of several; choose it with --config"
    return reading


def _read_all(readings: list[Reading], captures: list[captured.Capture], means: Means) -> None:
    open_all(readings, means)
    captured.set_windows(captures)
    known_secrets.share(readings)
    read(readings, readings, means)
    read(captured.in_other_zones(captures), readings, means)
    take_in_pods_output(readings)
    copies.set_aside_files(readings)
    overlapping = copies.find_overlaps(readings)
    shifted = alignment.align(readings)
    # Read again, not shifted, so that `since` and `until` cut at the right lines.
    for each in overlapping:
        each.afresh()
    read([*dict.fromkeys([*overlapping, *shifted])], readings, means)
    copies.drop_repeated_rows(readings)
    traces.settle(readings)
    software.recognise(readings, means.plugin.products)
    naming.name_all([each for each in readings if each.has_an_owner])
    exported.cite_by_export(readings)
    activity.unify_patterns(readings)


def _with_all_others(plugin: Plugin) -> Plugin:
    added = plugin + installed()
    for signature in added.signatures:
        knowledge.check(signature)
    return added + built_in()


def _refuse_an_empty_window(root: Path, readings: list[Reading]) -> None:
    logs = [r for r in readings if r.digest and r.digest.times and r.place.phase == "incident"]
    if logs and not any(reading.digest and reading.digest.events for reading in logs):
        start, end = (pick(t for r in logs for t in r.span or ()) for pick in (min, max))
        raise InputError(
            f"{root}: no event lies between since and until; the logs run from {start:%FT%TZ} to"
            f" {end:%FT%TZ}"
        )


def _refuse_if_nothing_was_read(root: Path, readings: list[Reading]) -> None:
    readings = [
        each for each in readings if each.problem or each.is_evidence or OWN_OUTPUT in each.kinds
    ]
    if any(reading.is_evidence for reading in readings):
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

"""`incident.toml`: what the files cannot say for themselves."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from postmortem import knowledge, masking
from postmortem.errors import InputError
from postmortem.evidence.settings import location, review, values
from postmortem.evidence.settings.review import Review
from postmortem.evidence.settings.values import TIMES, Kinds
from postmortem.readers.checking import checked
from postmortem.readers.files import File, Options

CAPTURE = "capture"  # a table that only `postmortem capture --config` reads
KINDS: Kinds = {
    "title": (str,), "tz": (str,), "year": (int,), "since": TIMES, "until": TIMES,
    "app_packages": (list, tuple, str), "mask": (list, tuple, str),
    "backends": (dict,), "calls": (dict,), "files": (dict,),
}  # fmt: skip
_FILE_KINDS: Kinds = dict.fromkeys(["tz", "encoding", "layout", "profile"], (str,))


@dataclass(frozen=True)
class Settings:
    title: str | None = None
    tz: str | None = None
    year: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    last: timedelta | None = None  # a `since` that counts back from the end of the evidence
    app_packages: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    backends: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    calls: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    review: Review = field(default_factory=Review)
    masked: bool = True

    def options_for(self, name: str) -> Options:
        """A glob matches a file's path within the evidence, or its name. Later tables win."""
        stated: dict[str, Any] = {"tz": self.tz}
        for glob, options in self.files.items():
            if fnmatch(name, glob) or fnmatch(name, f"*/{glob.removeprefix('**/')}"):
                stated |= options
        return Options(year=self.year, mask=self.masked, mask_patterns=self.mask, **stated)


def read(config: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """The file's settings, with those given in the call on top."""
    return parse(File(config, str(config)).read_text() if config else "", str(config), overrides)


def parse(
    text: str, name: str, overrides: Mapping[str, Any], known: tuple[str, ...] = ()
) -> Settings:
    """`known` has more patterns to hide in people's words."""
    file = File(Path(), name)
    try:
        stated = tomllib.loads(text)
        _settings(stated, masked=False)
    except RecursionError:
        raise file.error("nested too deeply") from None
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise file.error(str(error)) from None
    given = {key: value for key, value in overrides.items() if value not in (None, "", [])}
    masked = given.pop("mask") if isinstance(given.get("mask"), bool) else True
    return _settings(stated | given, masked, known)


def _settings(stated: dict[str, Any], masked: bool, known: tuple[str, ...] = ()) -> Settings:
    values.check(stated, {**KINDS, **review.KINDS, location.WHOSE: (str,), CAPTURE: (dict,)})
    _check_options(stated)
    found = {key: value for key, value in stated.items() if key in KINDS}
    found |= {key: values.texts(stated.get(key, ())) for key in ("app_packages", "mask")}
    for pattern in found["mask"]:
        knowledge.check_pattern(pattern)
    if last := values.span(found.get("since")):
        found["last"] = last
        del found["since"]
    for key in found.keys() & {"since", "until"}:
        found[key] = values.time(key, stated[key], stated.get("tz"))
    if "since" in found and "until" in found and found["since"] >= found["until"]:
        raise InputError("since is not before until")
    for table in ("backends", "calls"):
        found[table] = {key: values.texts(each) for key, each in stated.get(table, {}).items()}
    if masked:
        found["calls"] = _masked(found["calls"], found["mask"])
    written = review.read(stated, (*known, *found["mask"]) if masked else None)
    return Settings(**found, review=written, masked=masked)


def _check_options(stated: Mapping[str, Any]) -> None:
    checked(Options(tz=stated.get("tz"), year=stated.get("year")))
    for glob, options in stated.get("files", {}).items():
        if not isinstance(options, dict):
            raise InputError(f'files.{glob} should be a table such as [files."*.log"]')
        values.check(options, _FILE_KINDS)
        checked(Options(**options))


def _masked(
    table: Mapping[str, tuple[str, ...]], patterns: tuple[str, ...]
) -> dict[str, tuple[str, ...]]:
    keys = masking.mask_all(table, patterns)
    texts = (tuple(masking.mask_all(each, patterns)) for each in table.values())
    return dict(zip(keys, texts, strict=True))

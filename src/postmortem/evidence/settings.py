"""`incident.toml`: what the files cannot say for themselves."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from postmortem import knowledge, masking
from postmortem.errors import InputError
from postmortem.readers import checked
from postmortem.readers.files import File, Options
from postmortem.readers.times.clocks import read_times

FILE_NAME = "incident.toml"

_TIMES = (str, datetime, date)
_KINDS: dict[str, tuple[type, ...]] = {
    "title": (str,), "tz": (str,), "year": (int,), "since": _TIMES, "until": _TIMES,
    "app_packages": (list, tuple, str), "mask": (list, tuple, str),
    "backends": (dict,), "calls": (dict,), "files": (dict,), "notes": (dict,),
}  # fmt: skip
_FILE_KINDS: dict[str, tuple[type, ...]] = dict.fromkeys(
    ["tz", "encoding", "layout", "profile"], (str,)
)


@dataclass(frozen=True)
class Settings:
    title: str | None = None
    tz: str | None = None
    year: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    app_packages: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    backends: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    calls: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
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
    stated: dict[str, Any] = {}
    if config:
        file = File(config, str(config))
        try:
            stated = tomllib.loads(file.read_text())
            _settings(stated)
        except RecursionError:
            raise file.error("nested too deeply") from None
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise file.error(str(error).removeprefix(f"{config}: ")) from None
    given = {key: value for key, value in overrides.items() if value not in (None, "", [])}
    masked = given.pop("mask") if isinstance(given.get("mask"), bool) else True
    return _settings(stated | given, masked)


def _settings(stated: dict[str, Any], masked: bool = True) -> Settings:
    _check(stated, _KINDS)
    checked(Options(tz=stated.get("tz"), year=stated.get("year")))
    for glob, options in stated.get("files", {}).items():
        if not isinstance(options, dict):
            raise InputError(f'files.{glob} should be a table such as [files."*.log"]')
        _check(options, _FILE_KINDS)
        checked(Options(**options))
    values = dict(stated)
    for key in ("app_packages", "mask"):
        values[key] = _texts(stated.get(key, ()))
    for pattern in values["mask"]:
        knowledge.check_pattern(pattern)
    values |= {
        key: _time(key, stated[key], stated.get("tz"))
        for key in ("since", "until")
        if key in stated
    }
    if "since" in values and "until" in values and values["since"] >= values["until"]:
        raise InputError("since is not before until")
    for table in ("backends", "calls", "notes"):
        values[table] = {key: _texts(value) for key, value in stated.get(table, {}).items()}
    if masked:
        notes = values["notes"].items()
        values["notes"] = {key: tuple(_note(key, text) for text in texts) for key, texts in notes}
        values |= {name: _masked(values[name], values["mask"]) for name in ("calls", "notes")}
    return Settings(**values, masked=masked)


def _masked(
    table: Mapping[str, tuple[str, ...]], patterns: tuple[str, ...]
) -> dict[str, tuple[str, ...]]:
    """The report prints these tables, and people paste commands and log lines into notes."""
    keys = masking.mask_all(table, patterns)
    texts = (tuple(masking.mask_all(each, patterns)) for each in table.values())
    return dict(zip(keys, texts, strict=True))


def _note(key: str, text: str) -> str:
    """A sentence under a heading such as `credentials` is no secret, but a lone word may be."""
    return text if " " in text else masking.mask_values([key], [text])[0]


def _check(stated: Mapping[str, Any], kinds: Mapping[str, tuple[type, ...]]) -> None:
    for key, value in stated.items():
        if key not in kinds:
            close = difflib.get_close_matches(key.lower(), list(kinds), 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(kinds)}"
            raise InputError(f"unknown key {key!r}; {hint}")
        if not isinstance(value, kinds[key]):
            expected = {str: "text in quotes", int: "a number", list: "a list", dict: "a table"}
            raise InputError(f"{key} should be {expected[kinds[key][0]]}, not {value!r}")


def _texts(value: Any) -> tuple[str, ...]:
    if isinstance(value, dict):
        return tuple(f"{key}: {item}" for key, item in value.items())
    return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)


def _time(key: str, value: str | date, tz: str | None) -> datetime:
    """A time with no zone of its own is in the `tz` setting's."""
    dated = re.search(r"\d{4}", str(value))
    time: datetime | None = (
        read_times([str(value).strip()], File(Path(), key, Options(tz)))[0] if dated else None
    )
    if time is None:
        raise InputError(f"{key}: {value!r} is not a time such as 2026-03-04T09:15:00Z")
    return time

"""A change to TOML text that alters nothing else: no value, no comment and no line end."""

import difflib
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import tomlkit

from postmortem.errors import InputError


def rewritten(text: str, change: Callable[[Any], object]) -> str:
    plain, meant = text.replace("\r\n", "\n"), tomllib.loads(text)
    change(meant)
    change(document := tomlkit.parse(plain))
    edited = tomlkit.dumps(document)
    tidied = "\n".join(_with_comments_in_place(plain.split("\n"), edited.split("\n")))
    for each in (f"{tidied.strip()}\n", edited) if tomllib.loads(text) else (edited,):
        if _means(each, meant):
            return each.replace("\n", "\r\n") if "\r\n" in text else each
    raise InputError("not saved: it would alter other keys, so write dotted keys as [tables] first")


def _means(text: str, data: Any) -> bool:
    try:
        return repr(_sorted(tomllib.loads(text))) == repr(_sorted(data))
    except tomllib.TOMLDecodeError:
        return False


def _sorted(data: Any) -> Any:
    """With its values as text, in which even NaN equals itself."""
    if isinstance(data, dict):
        return sorted((key, _sorted(value)) for key, value in data.items())
    return list(map(_sorted, data)) if isinstance(data, list | tuple) else str(data)


def _with_comments_in_place(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """A comment belongs to the line below it. tomlkit takes it for the end of the table above."""
    before, after = list(_commented(old)), list(_commented(new))
    was, now = map(_told_apart, (before, after))
    matcher = difflib.SequenceMatcher(None, was, now, autojunk=False)
    for how, start, end, first, last in matcher.get_opcodes():
        if how == "equal" or end - start == last - first:
            for (above, _), (_, line) in zip(before[start:end], after[first:last], strict=True):
                yield from [*above, line]
        else:
            # Of what is taken out, the comments stay: they may say more than the line did.
            for above, _ in before[start:end]:
                yield from above if any(map(str.strip, above)) else ()
            for _, line in after[first:last]:
                yield from ["", line] if line.startswith("[") else [line]


def _told_apart(lines: Sequence[tuple[list[str], str]]) -> list[str]:
    """The entries of a list all have one heading, so each is known by its first key too."""
    texts = [line for _, line in lines]
    return [line + then if line.startswith("[[") else line for line, then in pairwise([*texts, ""])]


def _commented(lines: Sequence[str]) -> Iterator[tuple[list[str], str]]:
    """Each line with the comments and blank lines above it; at the end, those that are left."""
    above: list[str] = []
    is_in_a_text = False
    for line in lines:
        if line.strip()[:1] in ("", "#") and not is_in_a_text:
            above.append(line)
        else:
            yield above, line
            above = []
            is_in_a_text ^= len(re.findall("\"\"\"|'''", line)) % 2 == 1
    yield above, ""

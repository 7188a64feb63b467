"""Saved `git log -p` or `git diff`. A row is a function that a commit touches.

A diff shows only a few lines around a change. Where they hold no declaration, the row has a
class or a path but no function; `git log -p --function-context` always shows one.
"""

import re
from pathlib import PurePosixPath

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.logs.levels import UPPER_WORD
from postmortem.readers.tables import Row, Tables
from postmortem.readers.texts import split_lines
from postmortem.readers.times.clocks import read_times
from postmortem.readers.times.stamps import ANY_STAMP, FURTHEST_INTO_A_LINE

_COMMIT = re.compile(r"(?:commit|From) ([0-9a-f]{7,64})\b")
_OPENING = r"^diff --git |^commit [0-9a-f]{40}\b.*\n(?:Merge|Author):|^--- .*\n\+\+\+ .*\n@@ "
_GITS_OWN = (
    r"^(?:$|    |@@ |\+\+\+ |index |commit |[0-9]*[a-f][0-9a-f]{4,} |(?:Author|Commit)?Date: )"
)
_EVENT = rf'^\{{"|(?:^|[ \[]){UPPER_WORD}[\]: ]|level='
_CLASS = re.compile(r"^[\w\s@]*?\b(?:class|interface|enum|record|object|trait)\s+([A-Z]\w*)")
_FUNCTION = re.compile(
    r"^\s*(?:\w+\s+)*(?:def|fun|func|fn|function)\s+(?:\([^)]*\)\s*)?(\w+)"
    r"|^\s*(?!(?:return|new|else|throw|await|yield|assert|if|for|while|try|catch|switch)\b)"
    r"[\w<@][\w<>\[\],.?@ ]*[\w>\]] (\w+)\s*\([^;=]*$"
)
_NAMED_AFTER_THEIR_CLASS = (".java", ".scala", ".kt", ".groovy", ".cs")


def recognises(file: File) -> bool:
    """A log may quote a diff, but no line of git's own opens with a time and states a level."""
    if not re.search(f"(?m){_OPENING}", file.head_text):
        return False
    if re.match(r"From [0-9a-f]{40} ", file.head_text):  # a mailed patch quotes logs unindented
        return True
    text, surplus = pl.col("text"), 0
    opens_diff = text.str.contains("^(?:diff |--- )")
    for number, block in enumerate(file.blocks()):
        in_diff = text.str.starts_with("@@ ").cum_max() | (number > 0)
        is_gits = text.str.contains(_GITS_OWN) | (
            in_diff & text.str.contains("^[ +-]") & ~opens_diff
        )
        lines = split_lines(block).filter(~is_gits).select(text.str.head(FURTHEST_INTO_A_LINE))
        # `--format` can put a date on the line above a diff.
        above_diff = opens_diff.shift(-1, fill_value=False)
        timed = lines.with_columns(above_diff=above_diff).filter(
            text.str.contains(ANY_STAMP), ~opens_diff
        )
        surplus += len(timed) - 2 * int(timed["above_diff"].sum())
        if (len(timed) and surplus >= 0) or timed["text"].str.contains(_EVENT).any():
            return False
    return True


def parse(file: File) -> Tables:
    touched: dict[tuple[str | None, ...], Row] = {}
    commit: Row = {"commit": "(uncommitted)"}
    path = class_name = function = None
    remaining = 0  # lines left in the hunk, on both sides

    def touch(number: int) -> Row:
        place = {"path": path, "class_name": class_name, "function": function}
        fresh = commit | place | {"added": 0, "removed": 0, "line": number}
        return touched.setdefault((commit["commit"], *place.values()), fresh)

    for number, line in file.lines():
        if remaining > 0 and line[:1] in "+- ":
            remaining -= 1 if line[:1] in ("+", "-") else 2
            class_name, function = _declared(line[1:], class_name, function)
            if line[:1] in ("+", "-") and line[1:].strip():
                touch(number)["added" if line[0] == "+" else "removed"] += 1
        elif header := _COMMIT.match(line):
            commit, path, remaining = {"commit": header[1]}, None, 0
        elif named := re.match(r"(?:--- |\+\+\+ )(?:[ab]/)?(?!/dev/null)([^\t]+)", line):
            path = named[1]
        elif path and (hunk := re.match(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@(.*)", line)):
            remaining, source = int(hunk[1] or 1) + int(hunk[2] or 1), PurePosixPath(path)
            outermost = source.stem if source.suffix in _NAMED_AFTER_THEIR_CLASS else None
            class_name, function = _declared(hunk[3], outermost, None)
        elif not path and (date := re.match(r"(?:Commit)?Date:\s+(.*)", line)):
            # git prints the zone after the year, where no log would.
            commit["time"] = re.sub(r"(\d:\d\d) (\d{4}) ([+-]\d{4})", r"\1 \3 \2", date[1])
        elif not path and (subject := re.match(r"(?:    |Subject: (?:\[.*?\] )?)(\S.*)", line)):
            commit.setdefault("subject", subject[1])
    rows = list(touched.values())
    times = read_times((row.get("time") for row in rows), file)
    return {"changes": [row | {"time": time} for row, time in zip(rows, times, strict=True)]}


def _declared(
    code: str, class_name: str | None, function: str | None
) -> tuple[str | None, str | None]:
    if declared := _CLASS.match(code[:300]):
        return declared[1], None
    if declared := _FUNCTION.match(code[:300]):
        return class_name, declared[1] or declared[2]
    return class_name, function

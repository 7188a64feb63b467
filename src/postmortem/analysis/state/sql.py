"""What a statement is, apart from its values, and what it touches."""

import re

from postmortem import wording

LONGEST = 2000  # characters that are looked at; a batch of values can run to megabytes

_COMMENT = re.compile(r"/\*.*?(?:\*/|$)|--\s[^\n]*")
_VALUE = re.compile(r"'(?:[^'\\]|\\.|'')*+'?|\$\d+|%s|(?<![\w.])-?\d+(?:\.\d+)?\b")
_LIST = re.compile(r"\(\?(?:,\?)*\)(?:,\(\?(?:,\?)*\))*|\(\.\.\.\)")
_TABLE = re.compile(
    r"(?i)\b(?:from|join|into|(?<!for )(?<!do )(?<!key )update|truncate(?: table)?"
    r"|(?:lock|alter|drop) tables?|vacuum(?: full)?)\s+(?:only\s+|if exists\s+)?"
    r"(?:[\w`\"]+ ?\. ?)?[`\"]?([a-z_]\w*)(?![\w.(])"
)
_LOCKS_ROWS = re.compile(r"(?is)^\W*(?:update|delete|insert|replace|lock)\b|\bfor (?:update|share)")
_ALTERS = re.compile(
    r"(?i)^\W*(?:alter|drop|truncate|rename|reindex|vacuum full|set global|config set"
    r"|create (?:unique )?(?:index|trigger))\b"
)


def bare(query: str) -> str:
    return " ".join(_COMMENT.sub(" ", query[:LONGEST]).split()).removesuffix(";")


def shape(query: str) -> str:
    """With `?` for each value, so that it reads the same on every call."""
    return _VALUE.sub("?", bare(query))


def fingerprint(query: str) -> str:
    """What a slow log's, a session's and a server's own spelling of one statement share."""
    return _LIST.sub("(?)", re.sub(r"[\s`\"]+", "", shape(query))).lower()


def brief(query: str, most: int = 90) -> str:
    """A long list of columns says less than the table after it."""
    text = bare(query)
    if len(text) > most:
        text = re.sub(r"(?i)^(select) [^()]{30,}? (from) ", r"\1 … \2 ", text)
    return wording.clip(text, most)


def tables(query: str) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in _TABLE.findall(bare(query))))


def locks_rows(query: str) -> bool:
    return bool(_LOCKS_ROWS.search(bare(query)))


def alters(query: str) -> bool:
    """It changes a schema or a setting."""
    return bool(_ALTERS.match(bare(query)))

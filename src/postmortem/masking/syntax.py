"""What the rules are written in.

They run in Polars, whose regular expressions take linear time and so have no look-around. In its
place, a rule puts a `MARK` where a value starts, and later steps judge what stands around it.
"""

from typing import NamedTuple

MASK = "***"
MARK = "\uffff"

QUOTE = r"""(?:\\*["'])"""  # at any depth of JSON within JSON
# As URLs, access logs, HTML and CSV write one.
CODED_QUOTE = r'(?:%(?:25)?2[27]|\\+x22|\\+u0022|&quot;|&#3[49];|&#x2[27];|\\*"\\*")'
GAP = r"(?:\s|\\+[nrt]|#012)"  # #012 is syslog's line break
_IRREGULAR = "(?-i:[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z][A-Z]|[A-Z][a-z][A-Z])"
# Made by a machine: letters, digits and cases alternate as they do in no word.
OPAQUE_START = rf"[\w+/%]*{_IRREGULAR}"
OPAQUE = rf"{OPAQUE_START}(?:[\w+/%.-]*{_IRREGULAR}){{2}}"
# Made to satisfy a rule on passwords: it has a digit, and a sign that no id has.
STRONG = r'[^\s"]*(?:[0-9][^\s"]*[!#$^*]|[!^*][^\s"]*[0-9])'

Place = tuple[str, str]  # what stands before it, and after


class Step(NamedTuple):
    pattern: str
    replacement: str


class Span(NamedTuple):
    before: str
    secret: str
    after: str = ""


class Rule(NamedTuple):
    hint: str  # cheap to scan for, and present wherever the steps would change something
    steps: tuple[Step, ...]
    for_marked: tuple[Step, ...] = ()  # the steps that follow, in the texts that got a mark


def hide(*spans: Span) -> Step:
    return _between([f"({before})(?:{secret})({after})" for before, secret, after in spans], MASK)


def mark(*places: Place) -> Step:
    return _between([f"({before})({after})" for before, after in places], MARK)


def mark_after(*patterns: str) -> Step:
    return Step(either(*patterns), f"${{0}}{MARK}")  # quicker, as no group has to be found


def unmark(*places: Place) -> Step:
    return _between([f"({before}){MARK}+({after})" for before, after in places], "")


def _between(patterns: list[str], text: str) -> Step:
    """Put the text between the two groups of whichever pattern matches. The others are empty."""
    groups = [f"${{{number + 1}}}" for number in range(2 * len(patterns))]
    return Step("|".join(patterns), "".join([*groups[::2], text, *groups[1::2]]))


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def words(text: str) -> str:
    return either(*text.split())


def spelt_out(pattern: str) -> str:
    """Blind to case, and with ASCII's words: Unicode's make a pattern many times slower."""
    return "(?i)" + pattern.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)")

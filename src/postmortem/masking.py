"""Hide secrets. Hosts, addresses and ordinary ids stay, because a diagnosis needs them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from postmortem.errors import InputError

MASK = "***"

_PLAIN_NAME = (
    r"pass(?:word|wd|phrase)|pwd|secret|token|credentials?|jaas[_.]config"
    r"|(?:api|access|account|secret|private|signing|encryption|license|master|auth|app|client"
    r"|session|subscription)[_. -]?key(?:[_.-]?(?:id|base))?"
)
# These also end the names of loggers, so a bare colon after one does not introduce a secret.
_WEAK_NAME = r"(?:[_.-]|(?-u:\b))(?:pass|sig|signature|auth)"
_SECRET_NAME = f"(?:{_PLAIN_NAME}|{_WEAK_NAME})"
_QUOTED_NAME = rf"""(?:{_SECRET_NAME}|authorization|cookie)\\*["']?[ \t]*(?:=>|[=:])[ \t]*\[?"""
_BARE_VALUE = r"""[^\s"'\\]"""

# A hint must be present for a rule to match. One cheap scan for all the hints passes over the
# lines that hold nothing to hide, which is nearly all of them.
_KEYED = (
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|sig(?:nature)?|auth(?:orization)?"
    r"""|jaas[_.]config|key(?:[_.-]?(?:id|base))?|cookie)\\*["']?[ \t]*[=:>]"""
)
_URL_USER = "://[!-.0-~]*@"
_PAIRED = r'(?:password|secret|token|[_a]key)\\*"?,'
_ENCODED = "(?:password|secret|token|key)%3d"
_WEBHOOK = r"slack\.com/services/|/api/webhooks/|telegram\.org/bot"
_SHORT_FLAGS = {
    "mysql(?:dump|admin)? ": "(?-i:-p)",
    "curl ": r"(?:(?-i:-u)|--user) ?['\"]?[^\s:]+:",
    "redis-cli ": "-a ",
    "(?:sshpass|docker login) ": "-p ?",
}

# "failed to get token: connection refused" holds no secret, and a systemd unit is no address.
_HARMLESS = (
    r"(?i)[=:] ?(?:connection|context|dial|rpc|expired|invalid|missing|failed|error|timeout|timed"
    r"|unable|cannot|could|not?|yes|true|false|null|none|unauthorized|forbidden|permission"
    r"|unexpected|eof)(?:[ )]|$)|@[\w-]+\.(?:service|socket|timer|slice)(?-u:\b)"
)
_FENCE = "\uffff"  # put before what is harmless, so that no rule matches across it


class _Rule(NamedTuple):
    hint: str
    before: str  # kept
    secret: str
    after: str = ""  # kept
    mask: str = MASK


_RULES = (
    _Rule(
        "private key",
        "",
        r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]*-----|$))",
    ),
    _Rule(_URL_USER, r'://[^/\s:@"]*:', r'[^/\s"]+', "@"),
    _Rule(_URL_USER, "://", r"[\w-]{32,}", "@"),
    # A password with a slash in it, unlike a port and a path, does not open with digits alone.
    _Rule("://[a-z0-9_.-]+:[0-9]*[a-z+]", r"://[\w.-]+:", r'[0-9]*[a-z+][^\s"@]*', "@"),
    _Rule("@(?:tcp|unix)[(]", r"[\w.-]+:", r'[^\s"]+', r"@(?:tcp|unix)\("),
    _Rule("oracle:", r"oracle:\w+:\w+/", r'[^\s"]+', "@"),
    # In quotes: plain, in JSON that is itself in a string, and deeper still.
    _Rule(_KEYED, f'{_QUOTED_NAME}"', r'(?:[^"\\\n]|\\.)+'),
    _Rule(_KEYED, rf'{_QUOTED_NAME}\\"', r'(?:[^"\\\n]|\\\\\\"|\\\\\\\\|\\[^"\\])+'),
    _Rule(_KEYED, rf'{_QUOTED_NAME}\\{{2,}}"', r'[^"\\\n]+'),
    _Rule(_KEYED, f"{_QUOTED_NAME}b?'", r"[^'\n]+"),
    _Rule(_KEYED, rf'{_SECRET_NAME}"[ \t]*:[ \t]*', r"-?[0-9][0-9.]*", mask=f'"{MASK}"'),
    _Rule(_KEYED, r"authorization[ \t]*[=:][ \t]*\[?(?:[a-z][a-z0-9-]{3,15} )?", f"{_BARE_VALUE}+"),
    _Rule(_KEYED, r"cookie[ \t]*[=:][ \t]*", f"(?:{_BARE_VALUE}+; )*{_BARE_VALUE}+"),
    _Rule("bearer ", "bearer ", r"[\w.~+/-]*[0-9._-][\w.~+/=-]{4,}|[a-z]{20,}"),
    _Rule(
        _KEYED,
        rf"(?:{_SECRET_NAME}[ \t]*=>?|(?:{_PLAIN_NAME})[ \t]*:)[ \t]*",
        r"""[^\s"'\\&:>][^\s"'\\&]*""",
    ),
    _Rule("--[a-z]", f"--[a-z-]*{_SECRET_NAME} +", rf"""[^\s"'\\-]{_BARE_VALUE}*"""),
    _Rule(_KEYED, f"<[a-z]*{_SECRET_NAME}>", r"[^<\n]+", "</"),
    _Rule(_KEYED, "[?&]key=|(?-i:[A-Z]_KEY=)", r"""[^\s"'\\&]{8,}"""),
    _Rule(_ENCODED, _ENCODED, r"(?:[\w.~+-]|%(?:2[^6]|[^2].))+"),
    # A name and its value as two fields: Kubernetes' variables, and Rails' bound parameters.
    _Rule(_PAIRED, rf'{_PAIRED} ?\\*"?value\\*"?: ?\\*"?', r'[^"\\,}\n]+'),
    _Rule(_PAIRED, rf'\[\\*"\w*{_PAIRED} \\*"', r'[^"\\\n]+', r'\\*"\]'),
    _Rule("(?:by|password) '", r"(?:identified (?:with \w+ )?by|password) '", r"[^'\n]+", "'"),
    *(
        _Rule(command, rf"{command}(?:[^\n|;&]*? )??{flag}['\"]?", rf"{_BARE_VALUE}+")
        for command, flag in _SHORT_FLAGS.items()
    ),
    _Rule("eyj[a-z0-9_-]{6}", "", r"(?-i:eyJ)[\w-]{6,}\.[\w-]{2,}\.[\w-]*"),
    _Rule("a[ks]ia[a-z0-9]{16}", r"(?-u:\b)", "(?-i:A[KS]IA[A-Z0-9]{16})"),
    _Rule(
        r"gh[pousr]_|xox[a-z]-|k_live_|glpat-|aiza|hvs\.",
        r"(?-u:\b)",
        r"(?-i:gh[pousr]_|xox[a-z]-|[sr]k_live_|glpat-|AIza|hvs\.)[\w-]{16,}",
    ),
    _Rule(_WEBHOOK, _WEBHOOK, r"[\w:/-]{16,}"),
    # An e-mail address. After "//" the same shape is a URL's user and host.
    _Rule(
        "(?:@|%40)[a-z0-9-]+[.]",
        r"^|[^a-z0-9._%+/-]|[^/]/",
        r"[a-z0-9._%+-]+(?:@|%40)(?:[a-z0-9-]+\.)+[a-z]{2,}(?-u:\b)",
    ),
)
_CARD = (
    r"(?:4[0-9]{3}|5[1-5][0-9]{2}|2[2-7][0-9]{2}|6[025][0-9]{2}|35[0-9]{2})(?:[ -]?[0-9]{4}){3}"
    r"|3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5}"
)
_WHOLE_CARD = re.compile(rf"(?<![\w.-])(?:{_CARD})(?![\w-]|\.[0-9])")
_HINTS = list(dict.fromkeys(rule.hint for rule in _RULES))
_ANY_HINT = f"(?i-u:{'|'.join(_HINTS)})|{_CARD}"


def may_hold_secret(texts: pl.Series, extra: Sequence[str] = ()) -> pl.Series:
    # A user's pattern may be anchored to a part of the text, so it clears nothing in advance.
    return texts.is_not_null() if extra else texts.str.contains(_ANY_HINT)


def mask(texts: pl.Series, extra: Sequence[str] = ()) -> pl.Series:
    """Replace each secret, and each match of an `extra` pattern, with `***`."""
    rows = may_hold_secret(texts, extra).arg_true()
    if rows.is_empty():
        return texts
    suspects = texts.gather(rows)
    hinted = {hint for hint in _HINTS if suspects.str.contains(f"(?i-u){hint}").any()}
    suspects = suspects.str.replace_all(_HARMLESS, f"{_FENCE}$0")
    for rule in (rule for rule in _RULES if rule.hint in hinted):
        pattern = f"(?i)({rule.before})(?:{rule.secret})({rule.after})"
        suspects = suspects.str.replace_all(pattern, f"${{1}}{rule.mask}${{2}}")
    suspects = suspects.str.replace_all(_FENCE, "", literal=True)
    for pattern in extra:
        suspects = suspects.str.replace_all(pattern, MASK)
    return texts.clone().scatter(rows, _mask_cards(suspects))


def mask_all(texts: Iterable[str | None], extra: Sequence[str] = ()) -> list[str]:
    return mask(pl.Series(list(texts), dtype=pl.String), extra).to_list()


def names_a_secret(key: str) -> bool:
    """Whether a setting's whole value is to be hidden, whatever it looks like."""
    return mask_all([f"{key}=x"])[0].endswith(MASK) or bool(re.search("(?i)secret|passw", key))


def check_pattern(pattern: str) -> None:
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        reason = next((line for line in str(error).splitlines() if line.startswith("error")), "")
        raise InputError(f"{pattern!r} is not a usable regular expression ({reason})") from None


def _mask_cards(texts: pl.Series) -> pl.Series:
    rows = texts.str.contains(rf"(?-u:\b)(?:{_CARD})(?-u:\b)").arg_true()
    masked = [_WHOLE_CARD.sub(_unless_an_id, text) for text in texts.gather(rows)]
    return texts.scatter(rows, masked) if masked else texts


def _unless_an_id(match: re.Match[str]) -> str:
    """Nine in ten numbers that only look like a card fail the Luhn check."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if total % 10 else MASK

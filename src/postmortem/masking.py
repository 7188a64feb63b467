"""Hide secrets. Hosts, addresses and ordinary ids stay, because a diagnosis needs them."""

import re
from collections.abc import Iterable, Sequence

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
_ASSIGNED = r"""\\?["']?[ \t]*(?:=>|[=:])[ \t]*"""
_HEADER = r"(?:authorization|cookie)"

# Each rule is (words one of which must be present, pattern, replacement). The words let a
# single cheap scan pass over the lines that hold nothing to hide, which is nearly all of them.
_KEYED = "pass|pwd|secret|token|credential|sig|auth|jaas|key|cookie"
_RULES = (
    (
        "private key",
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]*-----|$)",
        MASK,
    ),
    ("://[^/ ]*@", r"(://[^/\s:@\"]*:)[^/\s\"]+@", f"${{1}}{MASK}@"),
    ("://[^/ ]*@", r"(://)[A-Za-z0-9_-]{32,}@", f"${{1}}{MASK}@"),
    (
        _KEYED,
        rf'(?i)((?:{_SECRET_NAME}|{_HEADER}){_ASSIGNED}\[?")(?:[^"\\\n]|\\.)+',
        f"${{1}}{MASK}",
    ),
    (_KEYED, rf'(?i)((?:{_SECRET_NAME}|{_HEADER}){_ASSIGNED}\[?\\")[^"\\\n]+', f"${{1}}{MASK}"),
    (_KEYED, rf"(?i)((?:{_SECRET_NAME}|{_HEADER}){_ASSIGNED}b?')[^'\n]+", f"${{1}}{MASK}"),
    (_KEYED, rf'(?i)({_SECRET_NAME}"[ \t]*:[ \t]*)-?[0-9][0-9.]*', f'${{1}}"{MASK}"'),
    (
        _KEYED,
        r"(?i)(authorization[ \t]*[=:][ \t]*\[?(?:[a-z][a-z0-9-]{3,15} )?)[^\s\"'\\]+",
        f"${{1}}{MASK}",
    ),
    (_KEYED, r"""(?i)(cookie[ \t]*[=:][ \t]*)[^\s"'\\]+(?:; [^\s"'\\]+)*""", f"${{1}}{MASK}"),
    ("bearer ", r"(?i)(bearer )[A-Za-z0-9._~+/-]*[0-9._-][A-Za-z0-9._~+/=-]{4,}", f"${{1}}{MASK}"),
    (
        _KEYED,
        rf"""(?i)((?:{_SECRET_NAME}[ \t]*=>?|(?:{_PLAIN_NAME})[ \t]*:)[ \t]*)[^\s"'\\&:>][^\s"'\\&]*""",
        f"${{1}}{MASK}",
    ),
    (_KEYED, rf"""(?i)(--[a-z-]*{_SECRET_NAME} +)[^\s"'\\-][^\s"'\\]*""", f"${{1}}{MASK}"),
    (_KEYED, rf"(?i)(<[a-z]*{_SECRET_NAME}>)[^<\n]+(</)", f"${{1}}{MASK}${{2}}"),
    (_KEYED, r"""([?&]key=)[^\s"'\\&]{16,}""", f"${{1}}{MASK}"),
    ("eyj", r"eyJ[A-Za-z0-9_-]{6,}\.[A-Za-z0-9_-]{2,}\.[A-Za-z0-9_-]*", MASK),
    (
        "akia|asia|gh[pousr]_|xox|k_live_|glpat-|aiza",
        r"(?-u:\b)(?:A[KS]IA[A-Z0-9]{16}|(?:gh[pousr]_|xox[a-z]-|[sr]k_live_|glpat-|AIza)[\w-]{16,})",
        MASK,
    ),
    (
        # After "//" the same shape is a URL's user and host.
        "@|%40",
        r"(^|[^A-Za-z0-9._%+/-]|[^/]/)[A-Za-z0-9._%+-]+(?:@|%40)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?-u:\b)",
        f"${{1}}{MASK}",
    ),
)
_CARD = (
    r"(?:4[0-9]{3}|5[1-5][0-9]{2}|2[2-7][0-9]{2}|6[025][0-9]{2}|35[0-9]{2})(?:[ -]?[0-9]{4}){3}"
    r"|3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5}"
)
_WHOLE_CARD = re.compile(rf"(?<![\w.-])(?:{_CARD})(?![\w-]|\.[0-9])")
_ANY_HINT = "(?i-u:{})|{}".format(
    "|".join(dict.fromkeys(hint for hint, _, _ in _RULES)).replace("[^/ ]", "[!-.0-~]"), _CARD
)


def may_hold_secret(texts: pl.Series, extra: Sequence[str] = ()) -> pl.Series:
    # A user's pattern may be anchored to a part of the text, so it clears nothing in advance.
    return texts.is_not_null() if extra else texts.str.contains(_ANY_HINT)


def mask(texts: pl.Series, extra: Sequence[str] = ()) -> pl.Series:
    """Replace each secret, and each match of an `extra` pattern, with `***`."""
    rows = may_hold_secret(texts, extra).arg_true()
    if rows.is_empty():
        return texts
    suspects = texts.gather(rows)
    hinted = {hint: suspects.str.contains(f"(?i){hint}").any() for hint in {r[0] for r in _RULES}}
    for hint, pattern, replacement in _RULES:
        if hinted[hint]:
            suspects = suspects.str.replace_all(pattern, replacement)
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

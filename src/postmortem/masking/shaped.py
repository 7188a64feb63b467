"""Secrets that are known by their own shape, or by their place in an address."""

import re

from postmortem.masking.syntax import (
    MARK,
    MASK,
    OPAQUE,
    OPAQUE_START,
    Rule,
    Span,
    either,
    hide,
    mark,
    unmark,
    words,
)


def _rule(hint: str, before: str, secret: str, after: str = "") -> Rule:
    return Rule(hint, (hide(Span(before, secret, after)),))


_URL_USER = r"(?://|\\/\\+/)[!-.0-~]*@"
IN_ADDRESSES = (
    _rule(_URL_USER, r'://[^/\s:"]*:', r'(?:[^/\s"0-9]|[0-9]+[^/\s"0-9?,])[^/\s"]*|[0-9]+', "@"),
    _rule(_URL_USER, "://", rf"[\w-]{{32,}}|{OPAQUE}\w*", "@"),
    # A password with a slash in it, unlike a port and a path, does not open with digits alone.
    _rule(r"://[\w.-]+:[0-9]*[a-z+]", r"://[\w.-]+:", r'[0-9]*[a-z+][^\s"@]*', "@"),
    _rule("%2f%2f[!-~]*%40", r"%3a%2f%2f[\w.-]*%3a", r"(?:[\w.~+-]|%[^4].)+", "%40"),
    _rule("@(?:tcp|unix)[(]", r"[\w.-]+:", r'[^\s"]+', r"@(?:tcp|unix)\("),
    _rule(r"@[\w.-]+:[0-9]", r"\w:", rf"{OPAQUE}\w*", r"@[\w.-]+:[0-9]"),
    _rule("oracle:|sqlplus ", r"(?:oracle:\w+:|sqlplus (?:-\w+ )*)\w+/", r'[^\s"]+', "@"),
)

KEY_BEGINS = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
KEY_ENDS = KEY_BEGINS.replace("BEGIN", "END")
KEY_EDGE = either(KEY_BEGINS, KEY_ENDS)
_IN_A_LINE = r"(?:[ \t]|\\+[nrt]|#012)"
_LAST_PIECE = r"(?:(?:\\+[nr]|#012)+[a-z0-9+/=]+)"
_PREFIX = words(
    r"""gh[pousr]_ github_pat_ gl(?:pat|dt|rt|ptt|cbt|oas)- glsa_ glc_ xox[a-z]- xapp-
    [sr]k_(?:live|test|prod)_ whsec_ sk-(?:proj|ant|svcacct|admin|or)- AIza ya29\. GOCSPX-
    hv[sbr]\. pypi-Ag do[opr]_v1_ shp(?:at|ca|pa|ss)_ sq0(?:atp|csp)- NRAK- PMAK- rubygems_
    sntry[su]_ sq[upa]_ sgp_ lin_api_ dckr_pat_ ATATT3 AGE-SECRET-KEY- ops_eyJ dp\.(?:pt|st)\.
    dt0c01\. pscale_(?:tkn|pw|oauth)_ sha256~ xkeysib- tskey- AKCp LTAI pplx-
    LS0tLS1CRUdJTi"""  # the last is how base64 spells the start of a key file
)
# These also start ordinary names, so what follows must be opaque.
_SHORT_PREFIX = words(r"sk- hf_ npm_ gsk_ xai- pul- dapi SG\. MII")
_WEBHOOK = words(
    r"""slack\.com/(?:services|workflows|triggers)/ /api/webhooks/ telegram\.org/bot
    office\.com/webhook(?:b2)?/"""
)
_ADDRESS = r"[a-z0-9._%+-]+(?:@|%40)"
_DOMAIN = r"(?:[a-z0-9-]+\.)+[a-z]{2,}\b"
# An account on a host, a Kerberos principal, a cipher, a systemd unit or a picture.
_NO_MAIL = (
    ("", r"(?:git|hg|root|ubuntu|ec2-user|rabbit)@"),
    ("/", rf"{_ADDRESS}(?-i:[A-Z.]{{4,}})\b"),
    (r"\b(?:ssh|scp|sftp|rsync) ", ""),
    ("", rf"{_ADDRESS}{_DOMAIN}:(?:[0-9]{{2,5}}\b|[\w.~-]*/)"),
    ("", rf"{_ADDRESS}(?:openssh\.com|libssh\.org|[0-9]x\.)"),
    ("", rf"{_ADDRESS}[\w.-]+\.(?:service|socket|timer|slice|scope|mount|target)\b"),
)

_START = r"^|[^\w-]|\\[nt]"
KEY_HINT = "private key"
BY_THEMSELVES = (
    _rule(KEY_HINT, "", rf"{KEY_BEGINS}(?:[^\n-]|-{{1,4}}[^\n-])*{KEY_ENDS}"),
    _rule(KEY_HINT, KEY_BEGINS, rf"(?:{_IN_A_LINE}*[a-z0-9+/=]{{16,}})+{_LAST_PIECE}?"),
    _rule("bearer[ %]", "bearer(?: |%20)", r"[\w.~+/-]*[0-9._][\w.~+/=-]{4,}|[a-z]{20,}"),
    _rule("(?-i:eyJ)", "", r"(?-i:eyJ)[\w-]{6,}\.[\w-]{2,}(?:\.[\w-]*)+"),
    _rule("(?-i:A[KSB]IA)", r"\b", "(?-i:A[KSB]IA[A-Z0-9]{16})"),
    _rule(f"(?-i:{_PREFIX})", r"\b|_|\\[nt]", rf"(?-i:{_PREFIX})[\w+=.-]{{11,}}[\w=]"),
    _rule(
        rf"(?-i:{_SHORT_PREFIX}){OPAQUE_START}",
        _START,
        rf"(?-i:{_SHORT_PREFIX}){OPAQUE}[\w+/=.-]{{8,}}",
    ),
    _rule("(?-i:Q~)", "", r"[\w~.]{3}(?-i:[0-9]Q~)[\w~.-]{31,}"),  # Azure's
    _rule(_WEBHOOK, _WEBHOOK, r"[\w:/@-]{16,}"),
    # An e-mail address. After "//" the same shape is a URL's user and host.
    Rule(
        "(?:@|%40)[a-z0-9-]+[.]",
        (mark((r"^|\\[nt]|[^a-z0-9._%+/-]|[^/]/", _ADDRESS + _DOMAIN)),),
        (unmark(*_NO_MAIL), hide(Span(MARK, _ADDRESS + _DOMAIN))),
    ),
)

_CARD = either(
    r"(?:4[0-9]{3}|5[1-5][0-9]{2}|2[2-7][0-9]{2}|6[025][0-9]{2}|35[0-9]{2})(?:[ -]?[0-9]{4}){3}",
    r"3[47][0-9]{2}[ -]?[0-9]{6}[ -]?[0-9]{5}",
)
CARD_HINT = f"(?:^|[^0-9]){_CARD}(?:[^0-9]|$)"  # bounded, it scans twice as fast
_WHOLE_CARD = re.compile(rf"(?<![\w.-]){_CARD}(?![\w-]|\.[0-9])")


def without_cards(text: str) -> str:
    return _WHOLE_CARD.sub(_unless_an_id, text)


def _unless_an_id(match: re.Match[str]) -> str:
    """Nine in ten numbers that only look like a card fail the Luhn check."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if total % 10 else MASK


_LAST_WORD = re.compile(
    r"""(?<![^\s"'=:\]|>])(?<![0-9]:)(?:[A-Za-z0-9+/]{40,}+={0,2}"""
    r"""|[A-Za-z0-9+/]++={0,2}(?=(?:\\+[nr]|[ \t])*+(?:$|\\*+["'](?![\w:]))))""",
    re.MULTILINE,
)
_PLAIN = re.compile(
    r"[a-z]*+(?:[A-Z][a-z]{2,}+)*+|[A-Z]{,8}|E[A-Z]{,14}|\w*(?:Error|Exception)"
    r"|[0-9a-f]+|[0-9]+[a-z]+|/[a-z0-9/]*|[a-z]+="
)


def without_key_body(text: str) -> str:
    """Lines among a private key's, less the base64 that ends them. Other events' words stay."""
    return _LAST_WORD.sub(lambda word: word[0] if _PLAIN.fullmatch(word[0]) else MASK, text)

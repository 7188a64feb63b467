"""Secrets that show only in a setting's value. In a log, the same shapes are ids and addresses."""

import re

from postmortem.masking.syntax import MASK

# `user:password@host` with no scheme. Not an image's `name:tag@sha256:`, nor `1@host:9093,2@host`.
_LOGIN = re.compile(r"^([\w.@*-]++:)(?!\d+,)[^\s/]+(?=@(?!sha\d))")
_BASE64 = re.compile(r"(?<![\w+/.-])[A-Za-z0-9+/]{22,}+={1,2}(?![\w=])")
# Not after the dot of a package or the sign of a JVM's option.
_RUN = re.compile(r"(?<![A-Za-z0-9.+])[A-Za-z0-9]{16,}")
_IRREGULAR = re.compile("[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z][A-Z]|[A-Z][a-z][A-Z]")
_IRREGULARITIES = 4  # `PBKDF2WithHmacSHA256` has three


def without_secrets(value: str) -> str:
    return _RUN.sub(_unless_a_name, _BASE64.sub(_unless_a_name, _LOGIN.sub(rf"\1{MASK}", value)))


def _unless_a_name(run: re.Match[str]) -> str:
    """Commits, digests and the names of pods are in one case, and a diagnosis needs them."""
    is_mixed = run[0] not in (run[0].lower(), run[0].upper())
    return MASK if is_mixed and len(_IRREGULAR.findall(run[0])) >= _IRREGULARITIES else run[0]

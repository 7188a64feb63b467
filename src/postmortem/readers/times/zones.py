"""Time zones as logs and users spell them."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from postmortem.errors import InputError

# Only abbreviations with one meaning in practice. CST and IST have three each.
_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2,
    "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
    "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7,
    "PDT": -7, "PST": -8,
}  # fmt: skip
_NAMES = "|".join(sorted({*_HOURS, "CST", "IST"} - {"Z", "UTC", "GMT"}))
_OFFSET = r"[+-][01][0-9](?::?[0-9]{2})?"
ZONE = (
    rf"(?:Z| ?{_OFFSET}(?: (?:UTC|{_NAMES}))?| ?(?:UTC|GMT)(?:[+-][0-9]{{1,2}}(?::?[0-9]{{2}})?)?|"
    rf" (?:{_NAMES}))\b"
)


def offset_s(zone: str) -> int | None:
    """Seconds ahead of UTC, or None for a name that does not fix them."""
    if stated := re.match(r"\s*(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?\b", zone):
        return int(f"{stated[1]}1") * (int(stated[2]) * 3600 + int(stated[3] or 0) * 60)
    hours = _HOURS.get(zone.strip().upper())
    return None if hours is None else hours * 3600


def is_region(tz: str) -> bool:
    """Whether a user's zone is one with daylight-saving rules, and not a fixed offset."""
    try:
        ZoneInfo(tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if offset_s(tz) is None:
            raise InputError(f"tz: {tz!r} is no zone; write it as Asia/Tokyo or +09:00") from None
        return False
    return offset_s(tz) is None or tz in ("CET", "EET", "WET")


def spell(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"

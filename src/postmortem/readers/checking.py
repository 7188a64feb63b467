"""Refuse options with which no file could be read."""

import codecs

from postmortem.errors import InputError
from postmortem.readers.files import Options
from postmortem.readers.stacks.kinds import PROFILES
from postmortem.readers.times import zones


def checked(options: Options) -> Options:
    if options.tz is not None:
        zones.is_region(options.tz)
    if options.year is not None and not 1970 <= options.year <= 2200:
        raise InputError(f"year: {options.year} is not a year of four digits")
    if options.profile not in (None, *PROFILES):
        raise InputError(f"profile: {options.profile!r} is not one of {', '.join(PROFILES)}")
    try:
        codecs.getincrementaldecoder(options.encoding or "utf-8")
    except LookupError:
        raise InputError(f"encoding: {options.encoding!r} is not known") from None
    return options

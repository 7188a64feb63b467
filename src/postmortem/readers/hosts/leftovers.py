"""What else was saved in a file with a host's tables, and is in none of them."""

from collections.abc import Iterable
from itertools import groupby

import pandas as pd

from postmortem.readers.files import File
from postmortem.readers.status.outputs import says_nothing

_FEWEST = 2  # lines; one is a title, a prompt or a date


def note_unread(file: File, tables: Iterable[pd.DataFrame]) -> None:
    """Each paragraph from which no row was read."""
    read = {line for table in tables for line in table["line"].dropna()}
    unread = []
    for _, lines in groupby(file.lines(), lambda line: bool(line[1].strip())):
        numbers = [number for number, text in lines if text.strip() and not says_nothing(text)]
        if len(numbers) >= _FEWEST and read.isdisjoint(numbers):
            unread += numbers
    file.skip(unread, "the output of a tool that is not known")

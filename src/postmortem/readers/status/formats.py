"""The formats of this folder: one for each product whose status is known, and one for the rest."""

from collections.abc import Callable
from functools import partial

from postmortem.knowledge.status import Status
from postmortem.readers.files import File
from postmortem.readers.format import Format
from postmortem.readers.status import rows
from postmortem.readers.status.recognising import (
    OTHER,
    PRODUCTS,
    is_of_other_software,
    own_outputs,
    whose,
)
from postmortem.readers.tables import Tables


def _format(status: Status, recognises: Callable[[File], bool]) -> Format:
    meanings = [meaning for output in status.outputs for meaning in output.rows]
    tables = [meaning.table for meaning in meanings] + ["config" for m in meanings if m.settings]
    return Format(
        f"{status.title} status",
        tuple(dict.fromkeys([*tables, "metrics"])),
        partial(_parse, status),
        recognises,
        product=status.product,
    )


def _parse(status: Status, file: File) -> Tables:
    return rows.tables(own_outputs(status, file), file)


def _is_of(status: Status, file: File) -> bool:
    return whose(file) is status


FORMATS = (
    *(_format(status, partial(_is_of, status)) for status in PRODUCTS),
    _format(OTHER, is_of_other_software),
)

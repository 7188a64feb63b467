"""The formats of this folder: one for each product whose status is known."""

from functools import partial

from postmortem.knowledge.status import Status
from postmortem.readers.files import File
from postmortem.readers.format import Format
from postmortem.readers.status import rows
from postmortem.readers.status.outputs import outputs
from postmortem.readers.status.recognising import KNOWN, whose
from postmortem.readers.tables import Tables


def parse(status: Status, file: File) -> Tables:
    printed, others = outputs(list(file.lines()), KNOWN)
    unknown = [each.grid.line for each in printed if each.status is not status]
    file.skip(unknown, f"tables that are no known part of {status.title} status")
    file.skip([number for number, _ in others], "lines that are in no table")
    return rows.tables([each for each in printed if each.status is status], file)


def _format(status: Status) -> Format:
    meanings = [meaning for output in status.outputs for meaning in output.rows]
    tables = [meaning.table for meaning in meanings] + ["config" for m in meanings if m.settings]
    return Format(
        f"{status.title} status",
        tuple(dict.fromkeys(tables)),
        partial(parse, status),
        lambda file: whose(file) is status,
        product=status.product,
    )


FORMATS = tuple(map(_format, KNOWN))

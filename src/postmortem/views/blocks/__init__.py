"""The pieces that every view is made of. Each can be shown as HTML, as Markdown and as plain text.

Evidence is only ever given to a block as a string, and each form escapes it in its own way.
The plain text is a steady statement of the result: it is what nbval compares.
"""

from postmortem.views.blocks.absence import Absent, Inapplicable, Missing, Nothing
from postmortem.views.blocks.live import Live
from postmortem.views.blocks.markdown import markdown_code, markdown_text
from postmortem.views.blocks.table import Column, Table
from postmortem.views.blocks.view import Bundle, Section, View, Wrapper, asset, framed, is_reporting
from postmortem.views.blocks.words import (
    Answer,
    Fact,
    Facts,
    Folded,
    Heading,
    Hint,
    Note,
    Part,
    Passages,
    Reference,
    Said,
    Title,
)

__all__ = [
    "Absent",
    "Answer",
    "Bundle",
    "Column",
    "Fact",
    "Facts",
    "Folded",
    "Heading",
    "Hint",
    "Inapplicable",
    "Live",
    "Missing",
    "Note",
    "Nothing",
    "Part",
    "Passages",
    "Reference",
    "Said",
    "Section",
    "Table",
    "Title",
    "View",
    "Wrapper",
    "asset",
    "framed",
    "is_reporting",
    "markdown_code",
    "markdown_text",
]

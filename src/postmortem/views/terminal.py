"""A diagnosis as text for a terminal."""

import re
from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from postmortem.diagnosis.model import Diagnosis
from postmortem.views.findings import NOTHING, place

_QUOTED_LINES = 6
_STYLES = {"cause": "bold red", "symptom": "bold yellow", "context": "bold"}


def _line(indent: int, *parts: tuple[str, str], wrap: bool = True) -> RenderableType:
    """Evidence is data: it gets no markup, and cannot send the terminal a control sequence."""
    text = Text.assemble(
        *(
            (re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", " ", words.expandtabs(4)), style)
            for words, style in parts
        )
    )
    text.no_wrap, text.overflow = not wrap, "fold" if wrap else "ellipsis"
    return Padding(text, (0, 0, 0, indent), expand=False)


def _lines(diagnosis: Diagnosis) -> Iterator[RenderableType]:
    if not diagnosis.cause:
        harmed = diagnosis.with_role("symptom")
        yield _line(
            0, ("This evidence shows symptoms, but not their cause." if harmed else NOTHING, "bold")
        )
    for finding in diagnosis.findings:
        yield _line(
            0, (f"{finding.role.capitalize()}: ", _STYLES[finding.role]), (finding.title, "")
        )
        is_cause = finding.role == "cause"
        for citation in finding.evidence:
            yield _line(4, (place(citation), "cyan"), (f"  {citation.note}", "dim"))
            for quoted in citation.quote.split("\n")[: _QUOTED_LINES if is_cause else 0]:
                yield _line(8, (quoted, "dim"), wrap=False)
        if is_cause:
            yield _line(
                4, (f"Confidence is {finding.confidence}: ", "bold"), (f"{finding.basis}.", "")
            )
            yield _line(4, ("Next: ", "bold"), (finding.next_step, ""))
            yield ""
    captures: dict[str, list[str]] = {}
    for each in diagnosis.not_checked:
        captures.setdefault(each.capture, []).append(each.check)
    lists = {
        "Ruled out": [(each.check, each.because) for each in diagnosis.ruled_out],
        "Not checked, and what to capture": [
            ("; ".join(checks), capture) for capture, checks in captures.items()
        ],
        "Not read": [(each.file, each.because) for each in diagnosis.unread],
    }
    for heading, rows in lists.items():
        if rows:
            yield ""
            yield _line(0, (heading, "bold"))
            yield from (_line(4, (f"{name}: ", ""), (reason, "dim")) for name, reason in rows)


def print_diagnosis(diagnosis: Diagnosis) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 500  # a pipe has no width, and whole lines suit grep
    for line in _lines(diagnosis):
        console.print(line)

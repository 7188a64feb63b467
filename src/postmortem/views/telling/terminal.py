"""A diagnosis as text for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from postmortem import wording
from postmortem.diagnosis.model import BESIDE_THE_POINT, Diagnosis, Finding
from postmortem.errors import printable
from postmortem.views.blocks.words import as_text
from postmortem.views.telling import decisions, phrases
from postmortem.views.telling.stories import Story, stories, unexplained, untold

QUOTED_LINES = 6
MOST_REASONS = 6  # for which files were not read
MOST_REMARKS = 8

_VERDICT_STYLES = {"explained": "bold red", "open": "bold yellow", "healthy": "bold green"}

Lines = Iterator[RenderableType]


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit, and the exit code is the caller's to give


def print_diagnosis(diagnosis: Diagnosis) -> None:
    console = _Console()
    if not console.is_terminal:
        console.width = 500  # a pipe has no width, and whole lines suit grep
    for line in _lines(diagnosis):
        console.print(line)


def _lines(diagnosis: Diagnosis) -> Lines:
    style = _VERDICT_STYLES.get(diagnosis.verdict, "bold")
    yield _line(0, (f"{diagnosis.verdict.capitalize()}. ", style), (phrases.verdict(diagnosis), ""))
    yield from _fact(0, "Severity", diagnosis.analyst.severity)
    yield from _fact(0, "Owner", diagnosis.analyst.owner)
    if diagnosis.impact:
        yield from _fact(0, "Impact", phrases.impact(diagnosis.impact))
        yield from _fact(0, "When", phrases.when(diagnosis.impact))
    for story in stories(diagnosis):
        yield from _story(story)
    for lead in diagnosis.with_ids(diagnosis.leads):
        yield from _proved("Lead", "bold yellow", lead)
        yield from _fact(4, "To decide", lead.next_step)
    yield from _analyst(diagnosis)
    context = [each for each in untold(diagnosis) if each.role == "context"]
    yield from _list("Harm that no cause explains", list(map(_cited, unexplained(diagnosis))))
    yield from _list("Context", list(map(_cited, context)))
    cleared = (each for each in diagnosis.ruled_out if each.because != BESIDE_THE_POINT)
    yield from _list("Ruled out", [(f"{each.check}:", each.because) for each in cleared])
    yield from _list("Not checked, and what to capture", _captures(diagnosis))
    yield from _list("Not read", _unread(diagnosis))
    yield from _list("Assumed, or left out", _remarks(diagnosis))


def _story(story: Story) -> Lines:
    yield from _proved("Cause", "bold red", story.cause)
    if story.cause.analyst:
        yield _line(4, (f"{story.cause.analyst.capitalize()} by the analyst.", "bold"))
    for trigger in phrases.set_off_by(story):
        yield from _fact(4, "Trigger", trigger)
    yield from _fact(4, "How sure", phrases.confidence(story.cause))
    yield from _fact(4, "Next step", story.cause.next_step)
    for heading, findings in (("Tied to it", story.mechanism), ("Explains", story.symptoms)):
        if findings:
            yield _line(4, (f"{heading}:", "bold"))
            yield from (_row(8, *_cited(each)) for each in findings)


def _analyst(diagnosis: Diagnosis) -> Lines:
    analyst = diagnosis.analyst
    if decided := list(decisions.facts(diagnosis)):
        yield ""
    for name, words in decided:
        yield from _fact(0, name, words) if name else [_line(4, (as_text(words), ""))]
    entries = [
        (f"{wording.moment(datetime.fromisoformat(each.time))}: {each.what}", each.marks)
        for each in sorted(analyst.timeline, key=lambda each: each.time)
    ]
    actions = [
        (e.what, ", ".join(filter(None, [e.owner, e.due, e.status]))) for e in analyst.actions
    ]
    yield from _list("Pinned by the analyst", [(decisions.pinned(e), e.note) for e in analyst.pins])
    yield from _list("The analyst's timeline", entries)
    yield from _list("The analyst's actions", actions)


def _proved(label: str, style: str, finding: Finding) -> Lines:
    yield ""
    yield _line(0, (f"{phrases.heading(label, finding)}: ", style), (finding.title, ""))
    for citation in finding.evidence:
        yield _line(4, (phrases.place(citation), "cyan"), (f"  {citation.note}", "dim"))
        for quoted in phrases.excerpt(citation, finding.subject, QUOTED_LINES).quote.splitlines():
            yield _line(8, (quoted, "dim"), wrap=False)


def _cited(finding: Finding) -> tuple[str, str]:
    return finding.title, " ".join(f"({phrases.place(each)})" for each in finding.evidence[:1])


def _captures(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    checks = defaultdict(list)
    for each in diagnosis.not_checked:
        checks[each.capture].append(each.check)
    return [(f"{'; '.join(names)}:", capture) for capture, names in checks.items()]


def _unread(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    groups = list(phrases.by_reason(diagnosis.unread).items())
    rows = [
        (f"{wording.count(len(files), 'file')} ({phrases.file_names(files)}):", because)
        for because, files in groups[:MOST_REASONS]
    ]
    if rest := sum(len(files) for _, files in groups[MOST_REASONS:]):
        rows.append((f"{rest:,} more:", "--json lists each"))
    return rows


def _remarks(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    """What UTC was assumed for is one line, and is never crowded out."""
    zoneless = [each for each in diagnosis.remarks if each.about == "utc"]
    said = phrases.remarks(each for each in diagnosis.remarks if each.about != "utc")
    rows = [(each, "") for each in [*said[:MOST_REMARKS], *phrases.remarks(zoneless)]]
    if rest := said[MOST_REMARKS:]:
        rows.append((f"{len(rest):,} more:", "--json lists each"))
    return rows


def _list(heading: str, rows: Sequence[tuple[str, str]]) -> Lines:
    if rows:
        yield ""
        yield _line(0, (heading, "bold"))
        yield from (_row(4, *row) for row in rows)


def _fact(indent: int, name: str, words: str) -> Lines:
    if words:
        yield _line(indent, (f"{name}: ", "bold"), (words, ""))


def _row(indent: int, words: str, aside: str) -> RenderableType:
    return _line(indent, (f"{words} ", ""), (aside, "dim"))


def _line(indent: int, *parts: tuple[str, str], wrap: bool = True) -> RenderableType:
    """Evidence is data: it gets no markup, and cannot send the terminal a control sequence."""
    text = Text.assemble(
        *((printable(words.expandtabs(4)).replace("\n", " "), style) for words, style in parts)
    )
    text.no_wrap, text.overflow = not wrap, "fold" if wrap else "ellipsis"
    return Padding(text, (0, 0, 0, indent), expand=False)

"""A selection of events for readers of the report, who have no widget."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from postmortem import wording
from postmortem.analysis.logs.search import Search, headline
from postmortem.views.blocks import Answer, Note, Section, View, markdown_code
from postmortem.views.widgets.explorer import filters
from postmortem.views.widgets.explorer.source import Source

_LINES, _CHARACTERS = 30, 300


def excerpt(source: Source, search: Search) -> View:
    """The filter in words, how many events it selects, and the first of them."""
    hits = source.found(search).hits
    chosen = "; ".join(map(source.evidence.masked, filters.in_words(search))) or "of the incident"
    lines = [_line(event) for event in hits.head(_LINES).iter_rows(named=True)]
    more = len(hits) - len(lines)
    return Section(
        Answer(f"The analyst selected {wording.count(len(hits), 'event')}: those {chosen}."),
        _Lines(lines) if lines else None,
        Note(f"Not shown: {wording.count(more, 'later event')}.") if more else None,
    )


def _line(event: Mapping[str, Any]) -> tuple[str, str]:
    words = wording.clip(headline(event["text"], event["fields"]), _CHARACTERS)
    return f"{event['file']}:{event['line']}", f"{event['time']:%H:%M:%S.%f}"[:-3] + f" {words}"


@dataclass
class _Lines(View):
    """Each after its place, as `grep -n` prints them."""

    lines: list[tuple[str, str]]

    def html(self) -> Markup:
        line = Markup('<span style="color: var(--soft)">{}</span> {}')
        lines = Markup("\n").join(line.format(*each) for each in self.lines)
        return Markup('<div class="excerpts"><pre>{}</pre></div>').format(lines)

    def markdown(self) -> str:
        return markdown_code(self.text())

    def text(self) -> str:
        return "\n".join(map(" ".join, self.lines))

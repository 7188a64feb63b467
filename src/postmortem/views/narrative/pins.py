"""What the analyst pinned as proof: lines, and views of charts."""

from dataclasses import dataclass

from postmortem.bundled import Structure
from postmortem.diagnosis.model import Analyst, Citation
from postmortem.evidence.settings.review import Pin
from postmortem.views.blocks import Facts, Said, Section, View, Wrapper
from postmortem.views.telling import decisions
from postmortem.views.telling.findings import Group, Quote


@dataclass
class PinnedChart(Wrapper):
    """The note and the place. The export has the workbook's charts, and draws this one again."""

    pin: Pin

    def inner(self) -> View:
        facts = [("Pinned", decisions.pinned(self.pin)), ("", self.pin.note)]
        return Facts([(name, Said(words)) for name, words in facts if words])

    def structure(self) -> Structure:
        pin = self.pin
        return {"pin": {"chart": pin.chart, "ranges": dict(pin.ranges), "hidden": list(pin.hidden)}}


def pinned_lines(analyst: Analyst) -> tuple[Citation, ...]:
    return tuple(Citation(e.file, e.line, e.note, e.quote) for e in analyst.pins if not e.chart)


def pins(analyst: Analyst) -> View:
    lines = list(map(Quote, pinned_lines(analyst)))
    return Section(
        Group("Pinned by the analyst", lines) if lines else None,
        *(PinnedChart(each) for each in analyst.pins if each.chart),
    )

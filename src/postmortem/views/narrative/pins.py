"""What the analyst pinned as proof: lines, and views of charts."""

from dataclasses import dataclass

from markupsafe import Markup

from postmortem.bundled import Structure
from postmortem.diagnosis.model import Analyst, Citation
from postmortem.evidence.settings.review import Pin
from postmortem.views import decisions
from postmortem.views.blocks import Facts, Said, Section, View
from postmortem.views.findings import Group, Quote


@dataclass
class PinnedChart(View):
    """The note and the place. The export has the workbook's charts, and draws this one again."""

    pin: Pin

    @property
    def facts(self) -> View:
        note = [("", Said(self.pin.note))] * bool(self.pin.note)
        return Facts([("Pinned", Said(decisions.pinned(self.pin))), *note])

    def html(self) -> Markup:
        return self.facts.html()

    def markdown(self) -> str:
        return self.facts.markdown()

    def text(self) -> str:
        return self.facts.text()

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

"""Two traces on one time scale, a row a step. A step that is repeated has one row of many bars."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from postmortem import wording
from postmortem.analysis.traces.examples import Path
from postmortem.views.blocks import Table, View, asset

MOST_BARS = 200  # in a row

_ROW = Markup(
    '<div class="step{}"><span style="padding-left:{:.1f}em" title="{}">{}</span>'
    '<div class="track">{}</div><span class="figure">{}</span><span class="figure">{}</span></div>'
)
_BAR = Markup('<i class="{}" style="left:{:.2f}%;width:{:.2f}%"></i>')
_THIS, _TYPICAL = Markup("<u>This one</u>"), Markup('<u class="typical">Typical</u>')  # the key
_INDENT_EM, _MOST_INDENT_EM = 0.7, 7


@dataclass(frozen=True)
class Step:
    path: Path
    spans: pd.DataFrame
    typical: pd.DataFrame

    @property
    def extra_s(self) -> float:
        return float(self.spans["self_s"].sum() - self.typical["self_s"].sum())


@dataclass
class Waterfall(View):
    steps: Sequence[Step]
    marked: Path

    def html(self) -> Markup:
        both = pd.concat([spans for step in self.steps for spans in (step.spans, step.typical)])
        scale_s = (both["start_s"] + both["duration_s"]).max() or 1
        indent = min(_INDENT_EM, _MOST_INDENT_EM / max(len(step.path) for step in self.steps))
        ends = Markup("<span>0</span><span>{}</span>").format(wording.duration(scale_s))
        rows = (
            _ROW.format(
                " marked" * (step.path == self.marked),
                indent * (len(step.path) - 1),
                wording.clip(step.path[-1], 300),
                _label(step.path),
                Markup().join(_bars(step, scale_s)),
                _took(step.spans),
                _took(step.typical),
            )
            for step in self.steps
        )
        head = _ROW.format(" head", 0, "", "", ends, _THIS, _TYPICAL)
        return Markup('<style>{}</style><div class="waterfall">{}{}</div>').format(
            Markup(asset("waterfall.css")), head, Markup().join(rows)
        )

    def markdown(self) -> str:
        rows = [
            ("· " * (len(s.path) - 1) + wording.clip(s.path[-1]), _took(s.spans), _took(s.typical))
            for s in self.steps
        ]
        return Table(pd.DataFrame(rows, columns=["Step", "This one", "Typical"])).markdown()

    def text(self) -> str:
        return f"Waterfall of {wording.count(len(self.steps), 'step')}"


def _label(path: Path) -> Markup:
    """The service is named where it changes."""
    service, _, name = path[-1].partition(": ")
    is_same = path[1:] and path[-2].startswith(f"{service}: ")
    named = Markup() if is_same else Markup("<small>{}</small> ").format(wording.clip(service, 40))
    return named + wording.clip(name, 80)


def _bars(step: Step, scale_s: float) -> Iterator[Markup]:
    for spans, is_typical in ((step.spans, False), (step.typical, True)):
        for span in spans.iloc[:: 1 + len(spans) // MOST_BARS].itertuples():
            look = "typical" if is_typical else "failed" if span.failed else ""
            yield _BAR.format(look, 100 * span.start_s / scale_s, 100 * span.duration_s / scale_s)


def _took(spans: pd.DataFrame) -> str:
    if spans.empty:
        return "none"
    count = f"{len(spans):,} in " if len(spans) > 1 else ""
    failed = "✕ " if spans["failed"].any() else ""
    return f"{failed}{count}{wording.duration(spans['duration_s'].sum())}"

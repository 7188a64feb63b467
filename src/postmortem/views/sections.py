"""What the sections of a workbook share: saying what evidence is missing, and what-if sliders."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from markupsafe import Markup

from postmortem import wording
from postmortem.evidence.model import Evidence
from postmortem.tables import declared
from postmortem.views.blocks import (
    Absent,
    Bundle,
    Inapplicable,
    Missing,
    Note,
    Section,
    View,
    is_reporting,
)

P = ParamSpec("P")
Question = Callable[Concatenate[Evidence, P], View]


def missing(evidence: Evidence, *any_of: str) -> View:
    """How to capture the first of these tables that the evidence's software can give."""
    tables = list(map(declared, any_of))
    for table in tables:
        if capture := table.capture(evidence.software):
            return Missing(table.what, capture)
    makers = dict.fromkeys(name for table in tables for name in table.captures)
    names = ("JVM" if name == "jvm" else name.capitalize() for name in makers)
    return Inapplicable(tables[0].what, " or ".join(names))


def needs(*any_of: str) -> Callable[[Question[P]], Question[P]]:
    """With none of these tables in the incident, the section says how to capture one."""

    def decorate(section: Question[P]) -> Question[P]:
        @wraps(section)
        def guarded(evidence: Evidence, /, *args: P.args, **kwargs: P.kwargs) -> View:
            if any(map(evidence.judged.incident.has, any_of)):
                return section(evidence.judged, *args, **kwargs)
            return missing(evidence, *any_of)

        return guarded

    return decorate


def optional(*sections: View) -> View:
    """Those that have their evidence. If none has, JupyterLab folds the cell and its heading away.

    >>> views.optional(views.heap_growth(case), views.heap_holders(case))
    """
    present = [each for each in sections if not each.lacks_evidence]
    return Section(*present) if present else Absent(sections[0])


class Live(View):
    """A widget in JupyterLab, and its static form everywhere else."""

    def static(self) -> View:
        raise NotImplementedError

    def widget(self) -> Any:
        raise NotImplementedError

    def html(self) -> Markup:
        return self.static().html()

    def markdown(self) -> str:
        return self.static().markdown()

    def text(self) -> str:
        return self.static().text()

    def parts(self) -> Sequence[View]:
        return self.static().parts() if is_reporting() else [self]

    def bundle(self) -> Bundle:
        view = {"model_id": self.widget().model_id, "version_major": 2, "version_minor": 0}
        return super().bundle() | {"application/vnd.jupyter.widget-view+json": view}


@dataclass(frozen=True)
class Slider:
    """Incidents span orders of magnitude, so the stops go 1, 1.5, 2, 3, 5, 7, 10."""

    label: str
    value: float
    low: float
    high: float
    spell: Callable[[float], str] = wording.number
    whole: bool = False

    def stops(self) -> list[float]:
        ladder = [step * 10.0**power for power in range(-10, 14) for step in (1, 1.5, 2, 3, 5, 7)]
        fitting = (
            stop
            for stop in ladder
            if self.low <= stop <= self.high and (not self.whole or stop % 1 == 0)
        )
        return sorted(
            {*(stop for stop in fitting if self.spell(stop) != self.spell(self.value)), self.value}
        )


class WhatIf(Live):
    def __init__(self, answer: Callable[..., View], **sliders: Slider) -> None:
        self.answer = answer
        self.sliders: Mapping[str, Slider] = sliders

    def static(self) -> View:
        assumed = "; ".join(
            f"{each.label.lower()} {each.spell(each.value)}" for each in self.sliders.values()
        )
        result = self.answer(**{name: each.value for name, each in self.sliders.items()})
        return Section(result, Note(f"Assumed: {assumed}. In JupyterLab these are sliders."))

    def widget(self) -> Any:
        import ipywidgets as widgets

        output = widgets.Output()
        controls = {
            name: widgets.SelectionSlider(
                options=[(each.spell(stop), stop) for stop in each.stops()],
                value=each.value,
                description=each.label,
                continuous_update=False,
                style={"description_width": "14em"},
                layout={"width": "min(44em, 100%)"},
            )
            for name, each in self.sliders.items()
        }

        # Assigned, not captured with `with output:`, which would swallow an exception.
        def redraw(_change: object = None) -> None:
            view = self.answer(**{name: control.value for name, control in controls.items()})
            output.outputs = tuple(
                {"output_type": "display_data", "data": part.bundle(), "metadata": {}}
                for part in view.parts()
            )

        for control in controls.values():
            control.observe(redraw, "value")
        redraw()
        return widgets.VBox([*controls.values(), output])

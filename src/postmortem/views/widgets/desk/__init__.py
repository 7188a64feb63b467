"""The analyst's desk: confirm, dismiss or write the cause, and add what only people know."""

from typing import Any

from postmortem.evidence.model import Evidence
from postmortem.views.blocks import Hint, Live, View


class Desk(Live):
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    def static(self) -> View:
        return Hint("Run this cell in JupyterLab to confirm, dismiss or write the cause.")

    def widget(self) -> Any:
        from postmortem.views.widgets.desk.tabs import desk  # ipywidgets is slow to import

        return desk(self.evidence)

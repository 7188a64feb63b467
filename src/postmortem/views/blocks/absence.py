"""What stands where there is nothing to show. The report leaves such sections out."""

from dataclasses import dataclass

from markupsafe import Markup

from postmortem.bundled import Structure
from postmortem.views.blocks.view import View
from postmortem.views.blocks.words import Answer


class Nothing(Answer):
    """The step ran, and has nothing to tell the report's reader."""

    def structure(self) -> Structure:
        return {"omit": "always"}


@dataclass
class Missing(View):
    what: str
    capture: str
    lacks_evidence = True

    def structure(self) -> Structure:
        return {"omit": "if optional"}

    def html(self) -> Markup:
        return Markup(
            '<p class="missing">This step needs {}. To capture: <code>{}</code></p>'
        ).format(self.what, self.capture)

    def text(self) -> str:
        return f"This step needs {self.what}. To capture: {self.capture}"


@dataclass
class Inapplicable(View):
    """A step for software that the evidence does not show, and so with nothing to capture."""

    what: str
    software: str
    lacks_evidence = True

    def structure(self) -> Structure:
        return {"omit": "always"}

    def html(self) -> Markup:
        return Markup('<p class="missing">{}</p>').format(self.text())

    def text(self) -> str:
        absent = f"the evidence shows no {self.software}"
        return f"This step needs {self.what}, and does not apply: {absent}."


@dataclass
class Absent(View):
    """A whole section that lacks its evidence. The style sheet takes its cell out of sight."""

    reason: View

    def structure(self) -> Structure:
        return {"omit": "always"}

    def html(self) -> Markup:
        return Markup('<div class="absent">{}</div>').format(self.reason.html())

    def text(self) -> str:
        return self.reason.text()

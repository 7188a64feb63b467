"""Names of frames and classes: one spelling for each, a short one, and whose code it is."""

from postmortem.symbols.codebase import Codebase
from postmortem.symbols.names import (
    canonical,
    class_name,
    enclosing_class,
    frame_in,
    home,
    line_of,
    python_frame,
    python_parts,
    short,
)
from postmortem.symbols.origins import origin, python_package

__all__ = [
    "Codebase",
    "canonical",
    "class_name",
    "enclosing_class",
    "frame_in",
    "home",
    "line_of",
    "origin",
    "python_frame",
    "python_package",
    "python_parts",
    "short",
]

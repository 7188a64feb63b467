"""One look for every chart: its colours, its axes and its labels."""

import html
import re
from collections.abc import Iterable
from typing import Any

from postmortem import wording

# Okabe and Ito's palette, which colour-blind readers can tell apart, on light and dark alike.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = (
    "#1f83c4",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#9aa3ad",
)
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY]
PHASE_COLOURS = {"baseline": GREY, "incident": RED, "fixed": BLUE}
_INK, _GRID = "#767f89", "rgba(127,140,155,0.22)"

WIDE, NARROW = 90, 45  # letters across a chart, on paper and on a phone
LINE_HEIGHT = 16

# The charts hold incident data, so nothing may offer to upload them.
CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "typesetMath": False,  # or JupyterLab would read `$5 and $6` as a formula
    "modeBarButtonsToRemove": ["sendDataToCloud", "sendChartToCloud", "lasso2d", "select2d"],
}


def label(text: object, most: int = 60) -> str:
    """plotly reads HTML in its labels, and `%{...}` in some."""
    return html.escape(wording.clip(str(text), most), quote=False).replace("%{", "%\u200b{")


def unlabelled(text: str) -> str:
    return html.unescape(text).replace("\u200b", "")


def wrapped(text: object, width: int = 22, most_lines: int = 3) -> str:
    """Broken at spaces, and in a long name after its dots. A number stays whole."""
    lines = [""]
    for word in re.findall(
        r"(?:[^ .]|\.(?=\d))*[ .]?", wording.clip(str(text), most_lines * width)
    ):
        for piece in [word] if len(word.rstrip()) <= width else _parts(word, width):
            if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "<br>".join(label(line.strip(), width) for line in lines)


def _parts(word: str, width: int) -> list[str]:
    """Of a word that is longer than a line: after its signs, before its capitals, or anywhere."""
    parts = re.split(r"(?<=[-_/:$,(])(?=\w)|(?<=[a-z])(?=[A-Z])", word)
    return [part[at : at + width] for part in parts for at in range(0, len(part), width)]


def lines_in(labels: Iterable[str]) -> int:
    """Of the tallest."""
    return 1 + max((each.count("<br>") for each in labels), default=0)


def log_axis(title: str) -> dict[str, Any]:
    return axis(title, type="log", tickformat=",~r")


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": title},
        "gridcolor": _GRID,
        "zerolinecolor": _GRID,
        "automargin": True,
        "ticklabelstandoff": 4,
    } | more


LAYOUT = {
    "height": 300,
    "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "font": {"color": _INK, "size": 12, "family": "system-ui, sans-serif"},
    "colorway": PALETTE,
    "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0, "traceorder": "normal"},
    "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": _INK},
    "hoverlabel": {"namelength": -1},
}

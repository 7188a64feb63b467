"""Flame graph SVGs from flamegraph.pl, inferno, py-spy and async-profiler 1.

The boxes are found by pattern, not by an XML parser, so no entity is ever expanded.
"""

import html
import re
from collections import Counter

from postmortem.readers.files import CUT_SHORT, File
from postmortem.readers.stacks.boxes import Box, to_stacks
from postmortem.readers.tables import Tables

ANOTHER_PICTURE = "an SVG, but not a flame graph"

_BOX = re.compile(r"<title>([^<]*)</title>\s*<rect\b([^<>]*)>")
_LABEL = re.compile(
    r"(?s)(?P<name>.*?) ?\((?P<count>\d[\d,]*(?:\.\d+)?) (?P<unit>[^,()]+), [^()]*%\)\s*"
)
_ATTRIBUTE = re.compile(r"""([\w:]+)=["'](-?\d+(?:\.\d+)?)""")


def recognises(file: File) -> bool:
    return bool(re.match(r"\s*(?:<[?!][^<]*+)*+<svg\b", file.head_text))


def parse(file: File) -> Tables:
    text = file.read_text()
    drawn, unit = [], "samples"
    for title, attributes in _BOX.findall(text):
        place = {name: float(value) for name, value in _ATTRIBUTE.findall(attributes)}
        if (label := _LABEL.fullmatch(html.unescape(title))) and {
            "x",
            "y",
            "width",
        } <= place.keys():
            # inferno also gives exact sample offsets, which do not suffer from rounding.
            left, width = place.get("fg:x", place["x"]), place.get("fg:w", place["width"])
            weight = float(label["count"].replace(",", ""))
            drawn.append((place["y"], left, width, label["name"], weight))
            unit = "samples" if label["unit"] == "sample" else label["unit"]
    if not drawn:
        raise file.error(ANOTHER_PICTURE)
    if "</svg>" not in text[-200:]:
        file.note(CUT_SHORT)

    totals = Counter[float]()
    for y, *_, weight in drawn:
        totals[y] += round(weight)
    rows = sorted(totals)
    top_is_all = any(y == rows[0] and name == "all" for y, _, _, name, _ in drawn)
    root_on_top = top_is_all or totals[rows[0]] > totals[rows[-1]]
    depths = {y: depth for depth, y in enumerate(rows if root_on_top else reversed(rows))}
    heading = re.search(r"<text[^<>]*>([^<]+)</text>", text)
    boxes = [Box(depths[box[0]], *box[1:]) for box in drawn]
    return to_stacks(boxes, unit, heading[1] if heading else "", file)

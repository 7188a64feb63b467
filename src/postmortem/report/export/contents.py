"""What a report holds, and in which order: MIME bundles, sorted by what the blocks say they are."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import accumulate
from pathlib import Path
from typing import Any, get_args

from postmortem import bundled
from postmortem.bundled import Part, Structure
from postmortem.errors import printable_data
from postmortem.report.export.prose import data_address, prose_of
from postmortem.report.workbooks import Notebook, tags

LEFT_OUT = "workbook-only"  # the tag of a cell that speaks to the analyst, not to the reader
OPTIONAL = "optional"  # the tag of a heading whose section is left out if its evidence is missing

Bundle = Mapping[str, Any]
Cell = Mapping[str, Any]

_ORDER = ("summary", *get_args(Part), "the rest")
_PICTURES = ("image/png", "image/jpeg", "image/svg+xml")


def structure(bundle: Bundle) -> Structure:
    found: Structure = bundle.get(bundled.STRUCTURE_TYPE, {})
    return found


def picture(bundle: Bundle) -> str | None:
    return next((data_address(kind, bundle[kind]) for kind in _PICTURES if kind in bundle), None)


def contents(notebook: Notebook, folder: Path) -> list[Bundle]:
    """A workbook goes from question to answer. Its report has the answer first.

    `folder` is the workbook's, in which it finds its pictures.
    """
    sections = [
        (OPTIONAL in tags(cells[0]), _title_first([list(_bundles(cell, folder)) for cell in cells]))
        for cells in _sections(notebook)
    ]
    # A section of prose alone stays behind the one that it was written under.
    parts = accumulate((_part(each) for _, each in sections), _or_else, initial=_ORDER[0])
    ranks = list(map(_ORDER.index, parts))[1:]
    ordered = [each for _, each in sorted(zip(ranks, sections, strict=True), key=lambda e: e[0])]
    told: list[Bundle] = []
    for is_optional, section in ordered:
        told += _worth_telling(is_optional, section, _cleared(told))
    return list(map(printable_data, _with_pinned_charts(told)))


def _or_else(last: str, own: str | None) -> str:
    return own or last


def _sections(notebook: Notebook) -> list[list[Cell]]:
    sections: list[list[Cell]] = [[]]
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown" and cell["source"].startswith("#"):
            sections.append([])
        if LEFT_OUT not in tags(cell):
            sections[-1].append(cell)
    return list(filter(None, sections))


def _bundles(cell: Cell, folder: Path) -> Iterator[Bundle]:
    """A cell's prose or outputs. Code and standard error are left out."""
    if cell["cell_type"] == "markdown" and (prose := prose_of(cell, folder)):
        yield {"text/markdown": prose}
    if cell["cell_type"] == "raw" and cell["source"].strip():
        yield {"text/plain": cell["source"]}
    for output in cell.get("outputs", ()):
        if "data" in output:
            yield output["data"]
        elif output.get("name") == "stdout":
            yield {"text/plain": output["text"]}


def _title_first(cells: Sequence[Sequence[Bundle]]) -> list[Bundle]:
    """Notes that were typed above the summary would push it off the first screen."""
    ordered = sorted(cells, key=lambda cell: not any("title" in structure(each) for each in cell))
    return [bundle for cell in ordered for bundle in cell]


def _part(section: Sequence[Bundle]) -> str | None:
    for each in map(structure, section):
        if "title" in each or "part" in each:
            return each.get("part", "summary")
    return None if all("text/markdown" in bundle for bundle in section) else "the rest"


def _cleared(bundles: Sequence[Bundle]) -> set[str]:
    return {check for each in bundles for check in structure(each).get("clears", ())}


def _worth_telling(is_optional: bool, section: Sequence[Bundle], cleared: set[str]) -> list[Bundle]:
    """Without the blocks that have nothing to tell, and without a heading that they leave bare."""

    def is_omitted(block: Structure) -> bool:
        return {
            "always": True,
            "if optional": is_optional,
            "if repeated": cleared.issuperset(block.get("clears", ())),
        }.get(block.get("omit", ""), False)

    kept = [bundle for bundle in section if not is_omitted(structure(bundle))]
    prose = kept[0].get("text/markdown", "") if kept else ""
    is_a_heading = prose.startswith("#") and "\n" not in prose
    is_bare = is_a_heading and all("heading" in structure(each) for each in kept[1:2])
    return kept[1:] if is_bare and (is_optional or len(kept) < len(section)) else kept


def _with_pinned_charts(bundles: Sequence[Bundle]) -> Iterator[Bundle]:
    charts = [each for each in bundles if bundled.PLOTLY_TYPE in each]
    for bundle in bundles:
        yield bundle
        if pin := structure(bundle).get("pin"):
            named = [each for each in charts if _caption(each[bundled.PLOTLY_TYPE]) == pin["chart"]]
            yield _redrawn(named, pin)


def _redrawn(named: Sequence[Bundle], pin: Mapping[str, Any]) -> Bundle:
    from postmortem.views.charts import figures  # pandas is slow to import

    if not named:
        return {"text/markdown": "This pin no longer matches: the workbook draws no such chart."}
    if any(each != named[0] for each in named):
        return {"text/markdown": "Several charts have this pin's caption. Give each a title."}
    figure = _as_pinned(named[0][bundled.PLOTLY_TYPE], pin)
    whole = named[0].get(bundled.MARKDOWN_TYPE, "")
    in_words = figures.of_zoomed(figure) or (whole and f"These are of the whole chart:\n\n{whole}")
    return {bundled.PLOTLY_TYPE: figure, bundled.MARKDOWN_TYPE: in_words}


def _caption(figure: Mapping[str, Any]) -> str | None:
    meta = figure.get("layout", {}).get("meta")
    return meta.get("chart") if isinstance(meta, dict) else None


def _as_pinned(figure: Mapping[str, Any], pin: Mapping[str, Any]) -> Mapping[str, Any]:
    figure = deepcopy(figure)
    for name, ends in pin["ranges"].items():
        if "axis" in name and name in figure["layout"]:
            figure["layout"][name] |= {"range": ends, "autorange": False}
    for trace in figure["data"]:
        if trace.get("name") in pin["hidden"]:
            trace["visible"] = "legendonly"
    return figure

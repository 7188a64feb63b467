"""An executed notebook as one HTML file that makes no request, or as Markdown."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from postmortem import bundled
from postmortem.errors import printable_data
from postmortem.report.workbooks import Notebook, tags

LEFT_OUT = "workbook-only"  # the tag of a cell that speaks to the analyst, not to the reader
OPTIONAL = "optional"  # the tag of a heading whose section is left out if its evidence is missing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("postmortem.report", "assets"), autoescape=True
)


def _asset(layer: str, name: str) -> str:
    return resources.files("postmortem").joinpath(layer, "assets", name).read_text("utf-8")


def _bundles(cell: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A cell's prose or outputs as MIME bundles. Code and standard error are left out."""
    if cell["cell_type"] == "markdown":
        yield {"text/markdown": cell["source"]}
    for output in cell.get("outputs", ()):
        if "data" in output:
            yield output["data"]
        elif output.get("name") == "stdout":
            yield {"text/plain": output["text"]}


def _contents(notebook: Notebook) -> Iterator[Mapping[str, Any]]:
    sections: list[list[Mapping[str, Any]]] = [[]]
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown" and cell["source"].startswith("#"):
            sections.append([])
        if LEFT_OUT not in tags(cell):
            sections[-1].append(cell)
    for cells in filter(None, sections):
        bundles = [bundle for cell in cells for bundle in _bundles(cell)]
        has_evidence = any(
            'class="missing"' not in bundle.get("text/html", "") for bundle in bundles[1:]
        )
        if has_evidence or OPTIONAL not in tags(cells[0]):
            yield from map(printable_data, bundles)


def _embedded(kind: str, data: Any) -> Markup:
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return Markup('<div class="{}"><script type="application/json">{}</script></div>').format(
        kind, Markup(text)
    )


def _html_of(bundle: Mapping[str, Any], prose: MarkdownIt) -> Markup:
    if bundled.FLAME_TYPE in bundle:
        return _embedded("flame", bundle[bundled.FLAME_TYPE])
    if bundled.PLOTLY_TYPE in bundle:
        return _embedded("chart", bundle[bundled.PLOTLY_TYPE])
    if "text/html" in bundle:
        return Markup(bundle["text/html"])
    if "text/markdown" in bundle:
        return Markup(prose.render(bundle["text/markdown"]))
    if "image/png" in bundle:
        return Markup('<img alt="" src="data:image/png;base64,{}">').format(bundle["image/png"])
    return Markup("<pre>{}</pre>").format(bundle.get("text/plain", ""))


def to_html(notebook: Notebook) -> str:
    prose = MarkdownIt("commonmark", {"html": False}).enable("table")
    body = Markup("\n").join(_html_of(bundle, prose) for bundle in _contents(notebook))
    headings: list[Markup] = []

    def anchored(heading: re.Match[str]) -> str:
        headings.append(Markup(heading[1]))
        return f'<h2 id="section-{len(headings)}">{heading[1]}</h2>'

    body = Markup(re.sub(r"<h2>(.*?)</h2>", anchored, body))
    scripts = [_asset("views", "flame.js") + _asset("report", "report.js")]
    if 'class="chart"' in body:
        scripts.insert(0, _plotly_js())
    title = re.search(r"<h1>(.*?)</h1>", body)
    return _page(
        "report.html",
        scripts,
        title=Markup(title[1]) if title else "Report",
        body=body,
        headings=headings,
    )


def index_html(reports: Sequence[tuple[str, str]]) -> str:
    """A page that links to reports, given each one's file name and its HTML."""
    found = [
        (
            name,
            re.search(
                r"<h1>(.*?)</h1>.*?card cause.*?<p>(.*?)</p>",
                html.partition("<main>")[2],
                re.DOTALL,
            ),
        )
        for name, html in reports
    ]
    cases = [(name, Markup(match[1]), Markup(match[2])) for name, match in found if match]
    return _page("index.html", [], title="Three case studies", cases=cases)


def _plotly_js() -> str:
    """Read from plotly's package, without the second that importing it takes."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


def _page(template: str, scripts: Sequence[str], **context: Any) -> str:
    hashes = (
        base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts
    )
    allowed = " ".join(f"'sha256-{digest}'" for digest in hashes) or "'none'"
    styles = (
        _asset("report", "report.css")
        + _asset("views", "blocks.css")
        + _asset("views", "flame.css")
    )
    return _TEMPLATES.get_template(template).render(
        mark=bundled.OUTPUT_MARK,
        allowed=Markup(allowed),
        styles=Markup(styles),
        scripts=list(map(Markup, scripts)),
        **context,
    )


def to_markdown(notebook: Notebook) -> str:
    def text_of(bundle: Mapping[str, Any]) -> str:
        for kind in (bundled.MARKDOWN_TYPE, "text/markdown"):
            if kind in bundle:
                return str(bundle[kind])
        plain = bundle.get("text/plain", "")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", plain))])
        return f"{fence}text\n{plain}\n{fence}" if plain else ""

    parts = filter(None, map(text_of, _contents(notebook)))
    return "\n\n".join([f"<!-- {bundled.OUTPUT_MARK} -->", *parts]) + "\n"

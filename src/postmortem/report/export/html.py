"""A report as one HTML file that makes no request."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from postmortem import bundled
from postmortem.report.export.contents import Bundle, picture, structure

_STYLES = ("blocks.css", "flame.css", "charts.css")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("postmortem.report", "assets"), autoescape=True
)


def _asset(layer: str, name: str) -> str:
    return resources.files("postmortem").joinpath(layer, "assets", name).read_text("utf-8")


class _Prose(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"])

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return url.startswith("data:image/svg") or super().validateLink(url)

    def headings(self, text: str, tag: str) -> list[str]:
        return [
            "".join(part.content for part in inline.children or ())
            for opening, inline in pairwise(self.parse(text))
            if (opening.type, opening.tag) == ("heading_open", tag)
        ]


def _embedded(kind: str, data: Any) -> Markup:
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return Markup('<div class="{}"><script type="application/json">{}</script></div>').format(
        kind, Markup(text)
    )


def _html_of(bundle: Bundle, prose: _Prose) -> Markup:
    if bundled.FLAME_TYPE in bundle:
        return _embedded("flame", bundle[bundled.FLAME_TYPE])
    if bundled.PLOTLY_TYPE in bundle:
        return _embedded("chart", bundle[bundled.PLOTLY_TYPE])
    if "text/html" in bundle:
        return Markup(bundle["text/html"])
    if "text/markdown" in bundle:
        return Markup(prose.render(bundle["text/markdown"]))
    if shown := picture(bundle):
        return Markup('<img alt="" src="{}">').format(shown)
    return Markup("<pre>{}</pre>").format(bundle.get("text/plain", ""))


def _headings(bundle: Bundle, prose: _Prose, tag: str, stated: str | None) -> list[str]:
    return [stated] if stated else prose.headings(bundle.get("text/markdown", ""), tag)


def to_html(bundles: Sequence[Bundle], path: Path) -> dict[Path, str | bytes]:
    prose, parts, listed = _Prose(), [], {}
    for place, bundle in enumerate(bundles):
        if headings := _headings(bundle, prose, "h2", structure(bundle).get("heading")):
            listed[f"section-{place}"] = headings[0]
            parts.append(Markup('<a id="section-{}"></a>').format(place))
        parts.append(_html_of(bundle, prose))
    titles = (t for e in bundles for t in _headings(e, prose, "h1", structure(e).get("title")))
    page = _page(
        "report.html",
        list(_scripts(bundles)),
        title=next(titles, "Report"),
        body=Markup("\n").join(parts),
        headings=listed,
    )
    return {path: page}


def _scripts(bundles: Sequence[Bundle]) -> Iterator[str]:
    if any(bundled.PLOTLY_TYPE in each for each in bundles):
        yield _plotly_js()
    yield _asset("views", "flame.js") + _asset("report", "report.js")


def index(reports: Mapping[str, Sequence[Bundle]]) -> str:
    """A page that links to reports, given each one's file name and its contents."""
    cases = [
        {"file": name} | {key: value for each in bundles for key, value in structure(each).items()}
        for name, bundles in reports.items()
    ]
    return _page("index.html", [], title="Recorded incidents", cases=cases)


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
    styles = _asset("report", "report.css") + "".join(_asset("views", name) for name in _STYLES)
    return _TEMPLATES.get_template(template).render(
        mark=bundled.OUTPUT_MARK,
        allowed=Markup(allowed),
        styles=Markup(styles),
        scripts=list(map(Markup, scripts)),
        **context,
    )

"""A report as Markdown, for a wiki or a ticket."""

import base64
import hashlib
import mimetypes
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

from postmortem import bundled
from postmortem.report.export.contents import Bundle, picture

_EMBEDDED = re.compile(r"(?<=\]\()data:(image/[\w+.-]+);base64,([\w+/=]+)")


def to_markdown(bundles: Sequence[Bundle], path: Path) -> dict[Path, str | bytes]:
    """The page, and its pictures in a folder beside it, as few wikis show embedded ones."""
    pictures: dict[Path, str | bytes] = {}

    def filed(embedded: re.Match[str]) -> str:
        data = base64.b64decode(embedded[2])
        name = hashlib.sha256(data).hexdigest()[:12] + (
            mimetypes.guess_extension(embedded[1]) or ""
        )
        pictures[path.with_name(f"{path.stem}-images") / name] = data
        return quote(f"{path.stem}-images/{name}")

    def text_of(bundle: Bundle) -> str:
        if bundled.MARKDOWN_TYPE in bundle:
            return str(bundle[bundled.MARKDOWN_TYPE])
        if prose := bundle.get("text/markdown") or ((shown := picture(bundle)) and f"![]({shown})"):
            return _EMBEDDED.sub(filed, prose)
        return _fenced(bundle.get("text/plain", ""))

    texts = [*filter(None, map(text_of, bundles))]
    # A section that held only pictures.
    parts = [each for each, then in pairwise([*texts, "## "]) if not _is_bare(each, then)]
    page = "\n\n".join([f"<!-- {bundled.OUTPUT_MARK} -->", *parts]) + "\n"
    return pictures | {path: page}


def _is_bare(text: str, following: str) -> bool:
    return bool(re.fullmatch(r"## .*\?", text)) and following.startswith("## ")


def _fenced(plain: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", plain))])
    return f"{fence}text\n{plain}\n{fence}" if plain else ""

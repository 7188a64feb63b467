"""A workbook's Markdown cells, as the report's reader needs them."""

import base64
import mimetypes
import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from postmortem import bundled
from postmortem.report import workbooks

_IMAGE = re.compile(r"(!\[[^\]\n]*\]\()<?([^)>\n]+?)>?((?: \"[^\"\n]*\")?\))")


def prose_of(cell: Mapping[str, Any], folder: Path) -> str:
    """Without what our workbooks say to teach the analyst, and with its pictures inside it."""

    def embedded(image: re.Match[str]) -> str:
        return image[1] + (_data_of(unquote(image[2]), cell, folder) or image[2]) + image[3]

    return _IMAGE.sub(embedded, _teaching().sub("", cell["source"])).strip()


@cache
def _teaching() -> re.Pattern[str]:
    """Known by its sentences, since people type their own into the same cells and paragraphs."""
    cells = (
        cell
        for name in bundled.WORKBOOKS
        for cell in workbooks.read(bundled.workbook(name))["cells"]
        if cell["cell_type"] == "markdown"
    )
    lines = {line for cell in cells for line in cell["source"].splitlines() if line}
    # A copy keeps the words of its day, so a sentence that is reworded goes into this file.
    earlier = resources.files("postmortem.report").joinpath("assets", "teaching.txt")
    lines |= {*earlier.read_text("utf-8").splitlines()}
    titles = [f"^{re.escape(line)}$" for line in lines if line.startswith("# ")]
    sentences = {
        sentence
        for line in lines
        if not line.startswith("#")
        for sentence in re.split(r"(?<=[.?]) ", line)
    }
    longest_first = map(re.escape, sorted(sentences, key=len, reverse=True))
    return re.compile("|".join([*titles, *(f"{each} ?" for each in longest_first)]), re.MULTILINE)


def _data_of(address: str, cell: Mapping[str, Any], folder: Path) -> str | None:
    """A picture that was pasted into the cell, or that is a file beside the workbook."""
    for kind, data in (
        cell.get("attachments", {}).get(address.removeprefix("attachment:"), {}).items()
    ):
        return data_address(kind, data)
    kind = mimetypes.guess_type(address)[0] or ""
    if kind.startswith("image/") and ":" not in address and (folder / address).is_file():
        return f"data:{kind};base64,{base64.b64encode((folder / address).read_bytes()).decode()}"
    return None


def data_address(kind: str, data: str | list[str]) -> str:
    """A notebook holds SVG as its text, and other pictures in Base64."""
    text = "".join(data)
    coded = base64.b64encode(text.encode()).decode() if "<svg" in text else "".join(text.split())
    return f"data:{kind};base64,{coded}"

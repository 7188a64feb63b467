"""Decoded text: tidying it, splitting it into lines, and measuring its nesting."""

import codecs
import re

import polars as pl

from postmortem.readers import limits

COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
TOO_DEEP = f"JSON is nested more than {limits.JSON_DEPTH} deep"


def tidy(text: bytes) -> bytes:
    """Remove what terminals, rotation and editors leave: colours, NULs, CRs, byte-order marks."""
    if b"\x1b" in text:
        text = COLOUR.sub(b"", text)
    if b"\0" in text:
        text = text.replace(b"\0", b"")
    if b"\r" in text:
        text = re.sub(rb"\r+\n", b"\n", text) if b"\n" in text else text.replace(b"\r", b"\n")
    if not text.isascii():  # a wiki or a chat puts no-break spaces into what is pasted
        text = text.replace("\u00a0".encode(), b" ").replace(codecs.BOM_UTF8, b"")
    return text


def split_lines(block: bytes) -> pl.DataFrame:
    """A block as a table of `line`, from 1, and `text`."""
    texts: pl.Series = pl.Series("text", [block]).cast(pl.String).str.split("\n")[0]
    lines = (texts if texts[-1] else texts.head(-1)).alias("text").to_frame()
    return lines.with_row_index("line", 1).cast({"line": pl.Int64})


def nests_too_deep(text: str) -> bool:
    """Whether JSON's brackets, outside its strings, nest past the limit."""
    if text.count("[") + text.count("{") <= limits.JSON_DEPTH:
        return False
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', text):
        depth += bool(token[1]) - bool(token[2])
        if depth > limits.JSON_DEPTH:
            return True
    return False

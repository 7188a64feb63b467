"""Text that stays text in Markdown."""

import re

# An underscore between two letters or digits is no emphasis, and reads better left alone.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")


def markdown_text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # which would begin a list


def markdown_lines(text: str, indent: str = "") -> str:
    """With its line breaks and its paragraphs."""
    paragraphs = (each.splitlines() for each in re.split(r"\n\s*\n", text.strip()))
    broken = (f"  \n{indent}".join(map(markdown_text, lines)) for lines in paragraphs)
    return f"\n\n{indent}".join(broken)


def markdown_code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"

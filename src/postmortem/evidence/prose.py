"""What people wrote. They speak of failures that they suspect, recall or guard against."""

import re

from postmortem.readers.files import File

KIND = "chat or notes"
TALK_SHARE, PROGRAM_SHARE = 0.4, 0.3  # of the lines that have several words
FEWEST_SPOKEN = 3
_SAMPLE_LINES, _WIDEST = 2000, 500
_NOTES = re.compile(
    r"(?i)\.(?:md|markdown|rst|adoc|eml)$"
    r"|(?<![a-z])(?:readme|notes|runbook|todo|timeline|slack|chat)(?![a-z])[^/]*\.txt$"
)
_SOURCE_CODE = re.compile(r"\.(?:py|js|ts|java|go|rb|php|rs|sh|sql)$")
_TALK = re.compile(
    r"(?<![\w/-])(?:I(?= [a-z]|')|(?i:we|my|me|our|let's|it's|that's|maybe|anyone|thanks|looks like"
    r"|last time|yes|yeah|nope|hmm|either|fine)(?![\w/=:-]))|[a-z]\?(?: |\"|$)"
)
# A level, a fraction of a second, a request or a frame.
_OF_A_PROGRAM = re.compile(
    r"\b(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\[(?i:info|warn\w*|error|notice)\]|\blevel[\"=]"
    r"|\d:\d\d:\d\d[.,]\d|\b(?:GET|POST) /|^\s+(?:at|File) "
)


def is_talk(file: File) -> bool:
    """A chat or a person's notes, with or without times."""
    sample = (line[:_WIDEST] for line in file.head_text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES])
    lines = [line for line in sample if len(line.split()) > 2]
    of_a_program = list(filter(_OF_A_PROGRAM.search, lines))
    if file.options.layout or len(of_a_program) >= PROGRAM_SHARE * len(lines):
        return False
    # A program may have a chatty message too, but it repeats itself.
    spoken = {re.sub(r"\d", "", line) for line in lines if _TALK.search(line)}
    return bool(_NOTES.search(file.name)) or len(spoken) >= max(
        FEWEST_SPOKEN, TALK_SHARE * len(lines)
    )


def is_source_code(file: File) -> bool:
    return bool(_SOURCE_CODE.search(file.name))

"""What people wrote. They speak of failures that they suspect, recall or guard against."""

import re

from postmortem.readers.files import File

KIND = "chat or notes"
TALK_SHARE = 0.4  # of its sentences
_SAMPLE_LINES, _WIDEST = 2000, 500
_BY_NAME = re.compile(
    r"(?i)(?:\.(?:md|markdown|rst|adoc|eml|py|js|ts|java|go|rb|php|rs|sh|sql)"
    r"|(?:^|/)(?:readme|notes|runbook|todo)(?:\.txt)?)$"
)
_SENTENCE = re.compile(r"(?:[A-Za-z']+,? ){3}")
_TALK = re.compile(
    r"(?<![\w/-])(?:I(?= [a-z]|')|(?i:we|my|me|our|let's|it's|that's|maybe|anyone|thanks|looks like"
    r"|last time|yes|yeah|nope|hmm|either|fine)(?![\w/=:-]))|[a-z]\?(?: |\"|$)"
)
_OF_A_PROGRAM = re.compile(r"\b(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\"level\"|level=|\tat ")


def is_talk(file: File) -> bool:
    """A chat or a person's notes, with or without times."""
    lines = file.head_text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    sentences = [line[:_WIDEST] for line in lines if _SENTENCE.search(line[:_WIDEST])]
    # A program may have a chatty message too, but repeats it or gives it a level.
    spoken = {
        re.sub(r"\d", "", each)
        for each in sentences
        if _TALK.search(each) and not _OF_A_PROGRAM.search(each)
    }
    return len(spoken) >= max(2, TALK_SHARE * len(sentences))


def is_a_document(file: File) -> bool:
    """Notes, a runbook or source code, by its name."""
    return bool(_BY_NAME.search(file.name))

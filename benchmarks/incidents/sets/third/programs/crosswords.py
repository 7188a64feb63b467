"""Crossword hints. Nearly all of its modest work is matching words to a pattern."""

import itertools
import logging
import re

from tinyserve import serve

log = logging.getLogger("hints")
WORDS = ["".join(letters) for letters in itertools.product("aeinrst", repeat=5)]


def _fitting_words(clue: int) -> list[str]:
    pattern = re.compile(f"{WORDS[clue % 40][3:]}.[aei].")
    return [word for word in WORDS if pattern.fullmatch(word)]


def _hint(clue: int) -> object:
    if clue % 14 == 0:
        log.error("Clue %d has no enumeration", clue)
    if clue % 89 == 1:
        log.warning("Grid %d is not symmetric", clue)
    if clue % 97 == 2:
        log.info("Solver finished puzzle %d without hints", clue)
    return len(_fitting_words(clue))


if __name__ == "__main__":
    serve({"/hint": _hint})

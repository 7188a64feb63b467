"""Six levels, from the many ways that logs spell them."""

import polars as pl

LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")
LEVEL = pl.Enum(LEVELS)

# Words, then a letter (klog), syslog severities, and bunyan's and pino's numbers.
_SPELLINGS = {
    "TRACE": "TRACE TRC TRCE FINEST FINER VERBOSE VRB T V 10",
    "DEBUG": "DEBUG DBG DBUG DEBU FINE D 7 20",
    "INFO": "INFO INF INFORMATION NOTICE NOTE LOG CONFIG SUCCESS I 5 6 30",
    "WARN": "WARN WARNING WRN W 4 40",
    "ERROR": "ERROR ERR ERRO FAIL SEVERE E 3 50",
    "FATAL": "FATAL FTL FATA CRITICAL CRIT PANIC DPANIC ALERT EMERG EMERGENCY F 0 1 2 60",
}
_LEVEL_OF = {word: level for level, words in _SPELLINGS.items() for word in words.split()}
_WORDS = sorted((word for word in _LEVEL_OF if len(word) > 2), key=lambda word: (-len(word), word))

UPPER_WORD = "(?:{})".format("|".join(_WORDS))
ANY_WORD = "(?:{})".format(
    "|".join(_WORDS + [w.lower() for w in _WORDS] + [w.title() for w in _WORDS])
)


def normalise(words: pl.Series) -> pl.Series:
    levels = {word: _LEVEL_OF.get(word.strip().upper()) for word in words.drop_nulls().unique()}
    if not levels:
        return pl.Series("level", [None] * len(words), dtype=LEVEL)
    return words.replace_strict(levels, default=None, return_dtype=LEVEL).alias("level")


def stated_in(messages: pl.Series) -> pl.Series:
    """A level among a message's first words, for headers that have none or not always."""
    pattern = (
        rf"^(?:([IWEF])[0-9]{{4}} [0-9]|(?:[^ ]+ +){{0,3}}?"
        rf"(?:\[? ?({UPPER_WORD})(?:[\]: ]|$)|(?:\[|level=)({ANY_WORD})(?-u:\b)))"
    )
    groups = messages.str.extract_groups(pattern).struct.unnest()
    return normalise(groups.select(pl.coalesce(pl.all())).to_series())

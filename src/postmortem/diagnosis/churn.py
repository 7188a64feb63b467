"""Nodes that restart break each other's connections, in other words each time."""

import re
from collections.abc import Sequence

import pandas as pd

from postmortem.analysis.logs import failures
from postmortem.diagnosis.troubles import RARE, Trouble

_OF_A_CONNECTION = re.compile(r"(?i)connect|socket|broken pipe|\bdial\b|\bEOF")
_AS_MANY = 1.25  # times the baseline's complaints


def is_all_that_is_new(
    troubles: Sequence[Trouble], incident: pd.DataFrame, baseline: pd.DataFrame
) -> bool:
    """Beside any other news, a broken connection may be where it began."""
    news = [each for each in troubles if each.is_new or each.surged]
    return bool(news) and all(_is_churn(each, incident, baseline) for each in news)


def _is_churn(trouble: Trouble, incident: pd.DataFrame, baseline: pd.DataFrame) -> bool:
    """A line or two on a connection, where the baseline has such lines too, and as many in all."""
    is_slight = trouble.is_rare and not trouble.names_a_mechanism
    if not is_slight or not _OF_A_CONNECTION.search(trouble.words):
        return False
    usual = failures.counterpart(baseline, incident, trouble.service)
    said = usual["pattern"] + " " + usual["error"].fillna("")
    alike = usual[said.map(_OF_A_CONNECTION.search).notna()]
    now = failures.failure_count(incident[incident["service"] == trouble.service])
    return failures.failure_count(alike) >= RARE and now <= _AS_MANY * failures.failure_count(usual)

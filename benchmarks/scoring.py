"""Score the diagnosis on recorded incidents: `python -m benchmarks.scoring FOLDER`.

A fault is right when the first cause's subject and title name a culprit, and its subject is no mere
decoy. Where the answer has no culprit, the cause's service must be one of the answer's. A fault is
open when no cause is named. A healthy run is quiet when none is.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import postmortem as pm

HEADLINE = 300  # characters: a finding names one thing, and does not list candidates


class Named(NamedTuple):
    subject: str
    title: str
    service: str


def outcome(cause: pm.Finding | Named | None, answer: dict[str, Any]) -> str:
    if answer["healthy"]:
        return "false alarm" if cause else "quiet"
    if not cause:
        return "open"
    if "culprit" not in answer:
        return "right" if cause.service in answer["service"] else "wrong"

    def names(text: str, what: str) -> bool:
        return any(re.search(pattern, text, re.IGNORECASE) for pattern in answer[what])

    is_decoy = names(cause.subject, "decoys") and not names(cause.subject, "culprit")
    headline = f"{cause.subject}: {cause.title}"[:HEADLINE]
    return "right" if names(headline, "culprit") and not is_decoy else "wrong"


def first_new_error(case: pm.Evidence) -> Named | None:
    """The peer: quote the first error, or else warning, that the baseline lacks."""
    logged = case.incident.exemplars
    new = logged[~logged["pattern"].isin(case.baseline.activity["pattern"])]
    for levels in (["ERROR", "FATAL"], ["WARN"]):
        for event in new[new["level"].isin(levels)].itertuples():
            return Named(event.service, event.message, event.service)
    return None


def score(folder: Path) -> str:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for name, answer in json.loads((folder / "answers.json").read_text()).items():
        try:
            case = pm.load(folder / name)
        except pm.InputError:
            outcomes["all"]["refused"] += 1
            continue
        cause = pm.diagnose(case).cause
        outcomes["all"][result := outcome(cause, answer)] += 1
        said = f" ({cause.confidence}) {cause.title}" if cause else ""
        if case.baseline.has("activity"):
            outcomes["those with a baseline"][result] += 1
            outcomes["the peer on those"][peer := outcome(first_new_error(case), answer)] += 1
            said += f" [peer: {peer}]"
        print(f"{name}: {result}{said}", file=sys.stderr)
    return "; ".join(f"{cases}: {_tally(counts)}" for cases, counts in outcomes.items())


def _tally(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count} {result}" for result, count in outcomes.most_common())


if __name__ == "__main__":
    print(score(Path(sys.argv[1])))

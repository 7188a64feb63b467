"""Score the diagnosis on recorded incidents: `python -m benchmarks.scoring FOLDER`.

A fault is right when the first cause's subject and title name a culprit, and its subject is no mere
decoy. It is open when no cause is named. A healthy run is quiet when none is.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import postmortem as pm

HEADLINE = 300  # characters: a finding names one thing, and does not list candidates


def outcome(cause: pm.Finding | None, answer: dict[str, Any]) -> str:
    if answer["healthy"]:
        return "false alarm" if cause else "quiet"
    if not cause:
        return "open"

    def names(text: str, what: str) -> bool:
        return any(re.search(pattern, text, re.IGNORECASE) for pattern in answer[what])

    is_decoy = names(cause.subject, "decoys") and not names(cause.subject, "culprit")
    headline = f"{cause.subject}: {cause.title}"[:HEADLINE]
    return "right" if names(headline, "culprit") and not is_decoy else "wrong"


def score(folder: Path) -> str:
    outcomes: Counter[str] = Counter()
    for name, answer in json.loads((folder / "answers.json").read_text()).items():
        cause = pm.diagnose(pm.load(folder / name)).cause
        outcomes[result := outcome(cause, answer)] += 1
        said = f" ({cause.confidence}) {cause.title}" if cause else ""
        print(f"{name}: {result}{said}", file=sys.stderr)
    return ", ".join(f"{count} {result}" for result, count in outcomes.most_common())


if __name__ == "__main__":
    print(score(Path(sys.argv[1])))

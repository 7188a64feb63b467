"""Score the diagnosis on recorded incidents: `python -m benchmarks.incidents.score FOLDER`."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import postmortem as pm
from benchmarks.speed.measuring import Row


def is_right(cause: pm.Finding | None, answer: dict[str, Any]) -> bool:
    """A fault needs its culprit in the first cause, with no decoy as the subject."""
    if answer["healthy"] or not cause:
        return bool(answer["healthy"] and not cause)

    def names(text: str, patterns: list[str]) -> bool:
        return any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)

    blames_decoy = names(cause.subject, answer["decoys"]) and not names(
        cause.subject, answer["culprit"]
    )
    return names(f"{cause.subject}\n{cause.title}", answer["culprit"]) and not blames_decoy


def score(folder: Path) -> Iterator[Row]:
    results: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    for name, answer in json.loads((folder / "answers.json").read_text()).items():
        cause = pm.diagnose(pm.load(folder / name)).cause
        results[answer["set"], answer["healthy"]].append(right := is_right(cause, answer))
        if not right:
            print(f"{name}: {cause.title if cause else 'no cause named'}", file=sys.stderr)
    for name in sorted({name for name, _ in results}):
        faults, healthy = results[name, False], results[name, True]
        result = (
            f"{sum(faults)} of {len(faults)} causes first, {healthy.count(False)} false alarms in"
            f" {len(healthy)}"
        )
        yield Row(f"Recorded incidents, {name} set", "", "", result, "85%, and none")


def recorded_afresh(folder: Path) -> Iterator[Row]:
    record = [sys.executable, "-m", "benchmarks.incidents.record", str(folder)]
    subprocess.run(record, check=True, stdout=sys.stderr)
    return score(folder)


if __name__ == "__main__":
    for row in score(Path(sys.argv[1])):
        print(f"{row.work}: {row.result}")

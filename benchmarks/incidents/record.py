"""Record cases: ``python -m benchmarks.incidents.record OUT [NAME...] [--set SET]``.

Each case replaces ``OUT/<name>/``, and its answer is merged into ``OUT/answers.json``.
Needs Linux, with JDK 17, ``top`` and ``py-spy`` on PATH.
"""

import argparse
import json
import shutil
import time
from pathlib import Path

from .harness.case import Case
from .harness.recording import recording
from .sets import discover


def record(case: Case, out: Path) -> None:
    """Record one case, and file its answer only once the evidence is complete."""
    answers_file = out / "answers.json"
    folder = out / case.name
    shutil.rmtree(folder, ignore_errors=True)
    with recording(folder, case.programs) as rec:
        case.script(rec)
    answers = json.loads(answers_file.read_text()) if answers_file.exists() else {}
    answers[case.name] = case.answer()
    answers_file.write_text(json.dumps(dict(sorted(answers.items())), indent=1) + "\n")


def main() -> None:
    """Record the chosen cases one at a time, so that none disturbs another's timings."""
    cases = discover()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="folder to record into")
    parser.add_argument("names", nargs="*", help="cases to record (default: all)")
    parser.add_argument("--set", choices=sorted({case.set for case in cases.values()}))
    args = parser.parse_intermixed_args()

    offered = [name for name, case in cases.items() if args.set in (None, case.set)]
    if unknown := [name for name in args.names if name not in offered]:
        parser.error(f"no case {', '.join(unknown)}; choose from {', '.join(offered)}")
    for name in args.names or offered:
        started = time.monotonic()
        record(cases[name], args.out.resolve())
        print(f"{name}: {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()

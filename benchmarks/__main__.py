"""Run the benchmarks, and print a Markdown table. `python -m benchmarks --help` lists them."""

import argparse
import os
import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import scoring
from benchmarks.speed import (
    access,
    dumps,
    findings,
    flame,
    heap,
    logs,
    metrics,
    report,
    scale,
    traces,
)
from benchmarks.speed.measuring import Row
from benchmarks.systems import record


def incidents(folder: Path) -> Iterator[Row]:
    left_out = record.record_each(folder)
    if (folder / "answers.json").exists():
        for what, ours, peers in scoring.summary(list(scoring.scores(folder))):
            yield Row(what, ours, peers and f"The first new error: {peers}", "", "")
    for name, reason in left_out.items():
        yield Row(f"Incidents of {name}", "", "", f"Left out: {reason}", "")


BENCHMARKS = {
    "large": findings.large,
    "many": findings.many,
    "small": findings.small,
    "logs": logs.log4j,
    "json": logs.json_lines,
    "access": access.verdicts,
    "patterns": logs.patterns,
    "flame": flame.page,
    "metrics": metrics.verdict,
    "dumps": dumps.verdicts,
    "heap": heap.retained_sizes,
    "spans": traces.loading,
    "report": report.samples,
    "scale": scale.tenfold,
    "access-scale": scale.requests_tenfold,
    "incidents": incidents,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Each result is a ratio to a peer in the same run."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {unknown.pop()}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Ours | Peer | Result | Target |\n|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
            for row in BENCHMARKS[name](Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


main()

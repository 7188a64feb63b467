"""Ten gigabytes against one, and messages that never repeat. Needs 11 GB of disk."""

import json
import random
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from xopen import xopen

from benchmarks.speed import access, generating
from benchmarks.speed.measuring import POSTMORTEM, Ran, Row, run

EVENTS_A_DAY = 1_000_000


def _write(path: Path, day: bytes, days: int) -> int:
    """The same day over and over, each time with the next date. Gives the number of events."""
    with xopen(path, "wb", compresslevel=1) as out:
        for number in range(days):
            date = generating.START + timedelta(days=number)
            out.write(day.replace(f"{generating.START:%F}".encode(), f"{date:%F}".encode()))
    return days * EVENTS_A_DAY


def tenfold(folder: Path) -> Iterator[Row]:
    day = generating.write_log4j(folder / "day.log", EVENTS_A_DAY).read_bytes()
    for name, kind in (("app.log", "plain"), ("app.log.gz", "gzipped")):
        runs = {}
        for gigabytes in (1, 10):
            events = _write(folder / name, day, gigabytes * round(1e9 / len(day)))
            runs["findings", gigabytes] = run(*POSTMORTEM, "findings", name, "--json", cwd=folder)
            runs["report", gigabytes] = run(*POSTMORTEM, "report", name, cwd=folder)
            assert f"{events:,} events" in (folder / "report.html").read_text()
        (folder / name).unlink()
        for command in ("findings", "report"):
            yield _against_one(f"`{command}` on 10 GB, {kind}", runs[command, 1], runs[command, 10])
    yield _never_repeating(folder)


def requests_tenfold(folder: Path) -> Iterator[Row]:
    path, runs = folder / "access.log", []
    for gigabytes in (1, 10):
        access.write(path, access.LAYOUTS[-1].line, gigabytes * 10**9, access.REQUESTS_A_DAY)
        runs.append(run(*POSTMORTEM, "findings", path, "--json"))
        assert f"with route {access.BROKEN}" in runs[-1].output
    yield _against_one(f"`findings` on {access.LAYOUTS[-1].name} of 10 GB", *runs)


def _against_one(work: str, small: Ran, large: Ran) -> Row:
    return Row(
        work,
        f"{large.seconds:.0f} s, {large.peak_bytes / 1e9:.2f} GB",
        f"1 GB: {small.seconds:.1f} s, {small.peak_bytes / 1e9:.2f} GB",
        f"{large.seconds / small.seconds:.1f}× as long",
        "at most 11×, under 2 GB",
    )


def _never_repeating(folder: Path) -> Row:
    rng, peaks = random.Random(1), {}
    words = [generating.word(rng) for _ in range(100_000)]
    with (folder / "noise.log").open("w") as out:
        out.write("1989-01-01 00:00:00,000 INFO a clock that was never set\n")
        for number in range(1, 3_000_001):
            time = generating.START + timedelta(milliseconds=40 * number)
            out.write(f"{time:%F %T},000 INFO {' '.join(rng.choices(words, k=8))}\n")
            if number in (300_000, 3_000_000):
                out.flush()
                ran = peaks[number] = run(
                    *POSTMORTEM, "findings", "noise.log", "--json", cwd=folder
                )
                assert re.search(f"in {number + 1:,} events", json.dumps(json.loads(ran.output)))
    small, large = (ran.peak_bytes / 1e9 for ran in peaks.values())
    work = "`findings` on 3 million messages that never repeat, one dated 1989"
    return Row(
        work,
        f"{ran.seconds:.0f} s, {large:.2f} GB",
        f"a tenth of them: {small:.2f} GB",
        f"{large / small:.1f}× the memory",
        "bounded",
    )

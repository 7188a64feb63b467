"""From a folded file to a flame graph's page."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import postmortem as pm
from benchmarks.speed import generating
from benchmarks.speed.measuring import Row, best_of, faster, run

# Debian's libdevel-nytprof-perl keeps the script off the PATH.
FLAMEGRAPH_PL = shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def page(folder: Path) -> Iterator[Row]:
    path, out = generating.write_stacks(folder / "cpu.folded", 100_000), folder / "flame.html"

    def draw() -> float:
        graph = pm.flamegraph(pm.read_stacks(path))
        graph.save(out)
        return float(graph.tree.total[0, 0])

    ours_s, total = best_of(3, draw)
    peer_s, ran = best_of(2, lambda: run("perl", FLAMEGRAPH_PL, path))
    assert total == int(re.findall(r"<title>all \(([\d,]+) ", ran.output)[0].replace(",", ""))
    yield faster(
        f"100,000 stacks ({path.stat().st_size / 1e6:.0f} MB) to a flame graph page",
        ours_s,
        "`flamegraph.pl`",
        peer_s,
        3,
    )

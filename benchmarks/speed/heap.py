"""Retained sizes of an 11-million-object dump, against VisualVM's heap library."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measuring import Row, faster, run

JAVA = Path(__file__).parent / "java"
VISUALVM = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"
_OURS = """
import json, sys, postmortem as pm
dump = pm.read_heap_dump(sys.argv[1])
classes = dump.classes.set_index("class_name")
orders = classes.loc["Shop$Order"]
largest = dump.collections.iloc[0]
objects = classes["instances"].drop("java.lang.Class").sum()
figures = objects, orders["instances"], orders["retained_bytes"], largest["retained_bytes"]
print(json.dumps([int(figure) for figure in figures]))
"""


def retained_sizes(folder: Path) -> Iterator[Row]:
    dump = folder / "shop.hprof"
    run("java", "-Xmx2g", JAVA / "Shop.java", dump, 1_000_000)
    run(sys.executable, "-c", _OURS, dump)  # the first run on a machine also compiles
    ours, peer = (
        run(sys.executable, "-c", _OURS, dump),
        run("java", "-Xmx12g", "-cp", VISUALVM, JAVA / "Peer.java", dump),
    )
    figures, size = json.loads(ours.output), dump.stat().st_size
    assert figures == json.loads(peer.output), (figures, peer.output)
    work = f"`read_heap_dump`, {figures[0] / 1e6:.0f} million objects ({size / 1e6:.0f} MB)"
    yield faster(work, ours.seconds, "VisualVM's heap library", peer.seconds, 2)
    yield Row(
        "Its peak memory",
        f"{ours.peak_bytes / 1e9:.2f} GB",
        f"{peer.peak_bytes / 1e9:.2f} GB",
        f"{ours.peak_bytes / size:.1f}× the file",
        "at most 3×",
    )

"""Past a limit the refusal is quick and clear. Each runs under a cap on memory and time."""

import gzip
import struct
import subprocess
import sys
import tarfile
import zipfile
from io import BytesIO

import pytest

import postmortem as pm
from postmortem.readers import limits
from tests import writing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")

MEMORY_CAP_KB = 1_500_000
CAPPED = f"""
import os, sys, threading, time
def watch():
    while int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) < {MEMORY_CAP_KB}:
        time.sleep(0.02)
    os._exit(99)
threading.Thread(target=watch, daemon=True).start()
from postmortem.cli import main
main()
"""
DEEP = "[" * 100_000 + "]" * 100_000


def many_members():
    with zipfile.ZipFile(out := BytesIO(), "w") as archive:
        for number in range(limits.ARCHIVE_MEMBERS + 1):
            archive.writestr(str(number), "")
    return out.getvalue()


def huge_member():
    member = tarfile.TarInfo("a.log")
    member.size = limits.UNPACKED_BYTES + 1
    return gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))


def entities():
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    return (
        '<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY e0'
        f' "ha">{laughs}]><svg><title>&e11;</title></svg>'
    )


TOO_MUCH = {
    "has a line longer than 16 MiB": lambda: (
        gzip.compress(b"2026-03-04 09:15:07 INFO ") + gzip.compress(b"x" * 2**24) * 200
    ),
    "more than 100,000 frames deep": lambda: "a;b 1\n" + "f;" * limits.STACK_DEPTH + "g 1\n",
    "JSON is nested more than 200 deep": lambda: (
        f'{{"ts": 1772615707, "msg": "a"}}\n{{"ts": 1772615707, "msg": {DEEP}}}\n'
    ),
    "nested more than 200 deep": lambda: f'{{"threadDump": {DEEP}}}',
    "has more than 50,000 members": many_members,
    "unpacks to more than 64 GiB": huge_member,
    "a block declares 4294967295 bytes": lambda: struct.pack(
        "<8sBIII", b"LZ4Block", 0x20, 2**32 - 1, 9, 0
    ),
    "corrupt pstats dump at byte": lambda: b"{)\3" + b")\1" * 100_000,
    "not a flame graph": entities,
}


@pytest.mark.parametrize("cause", TOO_MUCH)
def test_input_past_a_limit_is_refused(cause, write):
    command = [sys.executable, "-c", CAPPED, "findings", write(TOO_MUCH[cause]())]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr


def test_a_stack_ten_thousand_frames_deep_works(folder):
    stack = ";".join(f"shop.Tree.walk{depth % 50}" for depth in range(10_000))
    evidence = pm.load(
        folder({"baseline/cpu": "shop.Web.run 500\n", "cpu": f"{stack} 900\nshop.Web.run 500\n"})
    )
    assert pm.diagnose(evidence).cause.subject == "Tree.walk49"
    assert len(pm.flamegraph(evidence.incident.stacks).data()["parent"]) == 10_002


def test_a_million_points_are_aggregated_before_they_are_drawn(folder):
    rows = "".join(
        f"{1772615700 + n},{n % 7},{n % 5},{n % 3},{n // 125_000}\n" for n in range(250_000)
    )
    evidence = pm.load(
        folder({"m.csv": "time,a,b,c,errors\n" + rows, "a.log": writing.log(writing.traffic(5))})
    )
    assert len(evidence.metrics) == 1_000_000
    assert len(str([part.bundle() for part in pm.views.metric_series(evidence).parts()])) < 100_000

import math

import pytest

import postmortem as pm
from postmortem.analysis import host
from tests import writing

BANNER, CPU, MEMORY, SWAP, _, *TABLE = writing.TOP.splitlines()
MACOS = """\
Processes: 410 total, 2 running, 408 sleeping, 1900 threads
2026/03/04 09:15:07
Load Avg: 3.10, 2.00, 1.50
CPU usage: 20.5% user, 9.50% sys, 70.0% idle
PhysMem: 15G used (2000M wired, 900M compressor), 1024M unused.
Swap: 512M + 512M free.

PID    COMMAND          %CPU  TIME     #TH  MEM    STATE
871    Shop Helper (2)  {:<5} 01:10.48 12/1 512M+  running
90*    backupd          0.0   00:00.30 2    4208K  stuck
"""
BUSYBOX = """\
Mem: 3072K used, 1024K free, 0K shrd, 100K buff, 900K cached
CPU:  20% usr   5% sys   0% nic  65% idle  10% io   0% irq   0% sirq
Load average: 0.75 0.50 0.25 2/90 44
  PID  PPID USER     STAT   VSZ %VSZ CPU %CPU COMMAND
    7     1 app      R N  10.2g129.4   1 24.5 java -jar shop.jar
    9     2 root     SW<      0  0.0   0  0.0 [kworker]
"""


def summary(write, *lines):
    return pm.load(write("\n".join([BANNER, *lines, "", *TABLE, ""]))).hosts.iloc[0]


def rows(table, *columns):
    return table[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    "cpu",
    [
        "Cpu(s): 10.0%us,  2.5%sy,  0.0%ni, 85.0%id,  2.5%wa,  0.0%hi,  0.0%si,  0.0%st",
        "%CPU(s): 10,0 be,  2,5 sy,  0,0 ni, 85,0 un,  2,5 wa,  0,0 hi,  0,0 si,  0,0 st",
        "%Cpu0  : 25.0 us,  0.0 ni, 70.0 id,  5.0 wa   %Cpu1  :  0.0 us,  0.0 ni,100.0 id,  0.0 wa",
    ],
)
def test_cpu_reads_alike_in_any_version_or_language_and_core_by_core(cpu, write):
    assert list(summary(write, cpu)[["cpu_busy", "io_wait"]]) == pytest.approx([0.125, 0.025])


@pytest.mark.parametrize(
    ("lines", "total_kib", "available_kib"),
    [
        ([f"{MEMORY}    {SWAP}"], 2000 * 1024, 900 * 1024),
        (["Mem:   4000k total,  3000k used,  1000k free,  20k buffers"], 4000, math.nan),
        (
            [
                "GiB Spch:  8,0 gesamt,  1,0 frei,  4,0 belegt,  3,0 Puff/Cache",
                "GiB Swap:  0,0 gesamt,  0,0 frei,  0,0 belegt.  3,5 verfü Spch",
            ],
            8 * 2**20,
            3.5 * 2**20,
        ),
        (
            [
                "KiB Mem : 13000000+total, 11000000+free,  5000000 used, 15000000 buff/cache",
                "KiB Swap:        0 total,        0 free,        0 used. 12400000+avail Mem",
            ],
            130e6,
            124e6,
        ),
        (
            ["KiB Mem : 15000000+total, 14000000+free, 60000000 used, 40000000 buff/cache"],
            1.5e9,
            math.nan,
        ),
        (["TiB Mem :  0.1 total,  0.0 free,  0.0 used,  0.0 buff/cache"], math.nan, math.nan),
        (["MiB Mem : 1031234.+total, 31234.0 free, 1000000.+used"], 1031234 * 1024, math.nan),
    ],
)
def test_memory_in_any_unit_and_with_digits_cut_off(lines, total_kib, available_kib, write):
    found = summary(write, CPU, *lines)[["memory_bytes", "available_bytes"]] / 1024
    assert list(found) == pytest.approx([total_kib, available_kib], nan_ok=True)


def test_busybox(write):
    evidence = pm.load(write(BUSYBOX))
    assert rows(evidence.processes, "pid", "command", "state", "cpu") == [
        [7, "java -jar shop.jar", "R", 0.245],
        [9, "[kworker]", "S", 0],
    ]
    assert rows(evidence.hosts, "load", "cpu_busy", "io_wait", "memory_bytes") == [
        pytest.approx([0.75, 0.25, 0.1, 2**22])
    ]


def test_macos_and_its_first_sample_which_measures_nothing(write):
    evidence = pm.load(write(MACOS.format(0.0) + MACOS.format(150.0)))
    assert rows(evidence.processes, "pid", "command", "state", "cpu", "resident_bytes")[2:] == [
        [871, "Shop Helper (2)", "R", 1.5, 2**29],
        [90, "backupd", "D", 0, 4208 * 1024],
    ]
    figures = rows(evidence.hosts, "load", "cpu_busy", "memory_bytes", "swap_bytes")
    assert figures == [pytest.approx([3.1, 0.3, 2**34, 2**29])] * 2
    assert evidence.hosts["available_bytes"].isna().all()
    assert host.busiest(evidence.processes, evidence.threads)["cpu"].max() == 1.5


def test_columns_may_be_in_any_order(write):
    text = f"{BANNER}\n%CPU COMMAND       PID  RES\n12,5 Web Content    31 1,5m\n"
    table = pm.read_top(write(text))
    assert rows(table, "pid", "command", "cpu", "resident_bytes") == [
        [31, "Web Content", 0.125, 1.5 * 2**20]
    ]


def test_a_row_that_does_not_fit_is_counted_and_another_tools_table_is_not_read(write):
    with pytest.warns(pm.EvidenceWarning, match="1 skipped"):
        assert len(pm.read_top(write(f"{writing.TOP}  3 app  20  0\n{' 1' * 17}\n"))) == 2


@pytest.mark.parametrize(
    "text",
    [
        "CLOSE-WAIT 3 0 10.1.0.1:80 10.1.0.9:4100",
        'tcp CLOSE-WAIT 3 0 10.1.0.1:80 10.1.0.9:4100 users:(("shop",pid=7,fd=9))\n\t cubic',
        "tcp6 3 0 10.1.0.1:80 10.1.0.9:4100 CLOSE_WAIT 7/shop\nudp 0 0 10.1.0.1:53 10.1.0.9:53",
        "$ ss -tn state close-wait\nRecv-Q Send-Q Local Peer\n3 0 10.1.0.1:80 10.1.0.9:4100",
    ],
)
def test_a_socket_reads_alike_under_any_options(text, write):
    table = pm.read_sockets(write(text))
    assert rows(table, "state", "recv_q", "peer") == [["CLOSE_WAIT", 3, "10.1.0.9:4100"]]


def test_a_state_that_ss_left_out_is_not_guessed(write):
    with pytest.warns(pm.EvidenceWarning, match="leaves out the state"):
        table = pm.read_sockets(write("Recv-Q Send-Q Local Peer\n3 0 [::1]:80 [::1]:4100\n"))
    assert len(table) == 1 and table["state"].isna().all()


def test_lists_without_headers_are_snapshots_too(write):
    text = "LISTEN 0 9 *:80 *:*\n" * 2 + "ESTAB 0 0 10.1.0.1:80 10.1.0.9:4100\n" * 2
    assert list(pm.read_sockets(write(text))["snapshot"]) == [1, 1, 1, 2]

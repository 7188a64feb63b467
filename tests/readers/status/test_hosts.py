"""What a host's own tools print."""

import pandas as pd
import pytest

import postmortem as pm
from postmortem.analysis import host
from tests import writing

GIB = 2**30
DF = "Filesystem  Size  Used Avail Use% Mounted on\n/dev/vda1    40G   38G    2G  95% /\n"
FREE = """\
               total        used        free      shared  buff/cache   available
Mem:   {:>13}           1           1           1           1 {:>11}
Swap:              0           0           0
"""
VMSTAT = """\
procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu-----
 r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id wa st
 1  0      0 228280  84268 163000    0    0    72    20  683 1437 94  1  5  0  0
 2  9      0 22828096  84268 1163000    0    0  3872 72820  838 1297 12  8 20 60  0
"""


@pytest.mark.parametrize(
    "text",
    [
        DF,
        "Filesystem 1K-blocks Used Available Use% Mounted on\n"
        "/dev/vda1 41943040 39845888 2097152 95% /\n",
        "Filesystem     Type 1M-blocks  Used Available Use% Mounted on\n"
        "/dev/vda1\n               ext4     40960 38912      2048  95% /\n",
    ],
    ids=["sizes", "collapsed spaces", "megabytes and a wrapped row"],
)
def test_df_gives_bytes_by_mount(text, read):
    assert read(text).metrics == {
        f'filesystem_{what}_bytes{{device="/dev/vda1",mount="/"}}': size * GIB
        for what, size in {"size": 40, "used": 38, "available": 2}.items()
    }


def test_a_row_of_df_that_is_cut_gives_no_figures(read):
    found = read(DF + "/dev/vdb    900G   8")
    assert len(found.metrics) == 3 and found.file.skipped == 1


@pytest.mark.parametrize(
    ("above", "total", "available"),
    [("", "8.0Gi", "2.0Gi"), ("", 8388608, 2097152), ("", 8192, 2048), ("$ free -m\n", 8192, 2048)],
)
def test_free_is_read_in_its_unit(above, total, available, read):
    found = read(above + FREE.format(total, available))
    assert found.rows("hosts", "memory_bytes", "available_bytes") == [(8 * GIB, 2 * GIB)]
    assert bool(found.file.notes) == (total == 8192 and not above)


def test_memory_rounded_to_nothing_is_not_taken_for_none(read):
    assert read("$ free -g\n" + FREE.format(3, 0)).rows("hosts", "available_bytes") == [(None,)]


def test_vmstats_average_since_boot_is_left_out(read):
    assert read(VMSTAT).rows("hosts", "cpu_busy", "io_wait") == [pytest.approx((0.2, 0.6))]


def test_lsof_gives_each_descriptor_once_with_its_state_apart(read):
    text = """\
COMMAND PID TID USER   FD   TYPE DEVICE SIZE/OFF NODE NAME
shop    729     www   mem    REG  254,0          9770 /lib/libc.so (deleted)
shop    729     www    18u  IPv4 448008      0t0  TCP a:1->b:2 (CLOSE_WAIT)
shop    729 730 www    18u  IPv4 448008      0t0  TCP a:1->b:2 (CLOSE_WAIT)
"""
    assert read(text).rows("open_files", "fd", "state", "name") == [
        (None, None, "/lib/libc.so (deleted)"),
        (18, "CLOSE_WAIT", "a:1->b:2"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Limit             Soft Limit  Hard Limit  Units\n"
        "Max stack size    8388608     unlimited   bytes\n"
        "Max resident set  unlimited   unlimited   bytes\n"
        "Max open files    1024        524288      files\n",
        "core file size  (blocks, -c) unlimited\nopen files              (-n) 1024\n",
    ],
)
def test_a_limit_is_its_soft_value(text, read):
    assert read(text).config["Max open files"] == "1024"


def test_ls_gives_paths_with_their_folders_times_and_targets(write):
    text = """\
/srv/shop:
total 8
drwxr-xr-x 2 root root 4096 Mar  4 09:00 .
-rw-r--r-- 1 root root 1.5K Mar  4 09:12 release notes
lrwxrwxrwx 1 root root    6 Dec 25  2024 current -> 2.29.1
"""
    paths = pm.read_table(write(text), "paths", year=2026).fillna({"bytes": 0, "target": ""})
    assert paths[["path", "bytes", "modified", "target"]].to_numpy().tolist() == [
        ["/srv/shop/release notes", 1536, pd.Timestamp("2026-03-04 09:12Z"), ""],
        ["/srv/shop/current", 0, pd.Timestamp("2024-12-25 00:00Z"), "2.29.1"],
    ]


def test_several_tools_in_one_file(read):
    found = read(DF + "31G\t/var/log\n" + FREE.format("8Gi", "2Gi") + VMSTAT)
    counts = {name: len(table) for name, table in found.tables.items() if len(table)}
    assert counts == {"metrics": 7, "paths": 1, "hosts": 2} and not found.file.notes


def test_top_and_ss_are_still_read_from_a_file_that_starts_with_df(folder):
    evidence = pm.load(folder({"host.txt": f"{DF}\n{writing.TOP}\n{writing.SS}"}))
    assert len(evidence.metrics) == 3 and len(evidence.sockets)
    assert evidence.processes["cpu"].notna().any()


@pytest.mark.parametrize("tool", [writing.TOP, writing.SS], ids=["top", "ss"])
def test_du_and_uptime_are_read_from_a_file_that_they_share(tool, folder):
    uptime = " 09:15:07 up 12 days,  3:38,  2 users,  load average: 41.20, 18.97, 6.58\n"
    evidence = pm.load(folder({"du.txt": f"{tool}\n31G\t/var/log\n", "load.txt": uptime + tool}))
    assert list(evidence.paths["path"]) == ["/var/log"]
    assert evidence.metrics["value"].max() == 41.2


PS = """\
USER   PID %CPU %MEM    VSZ   RSS TTY STAT START   TIME COMMAND
root     1 99.0  0.2 169360  2048 ?   Ssl  07:21   9:00  \\_ init --now
"""


def test_ps_gives_no_cpu_since_its_figure_is_a_lifetimes(read):
    rows = read(PS).rows("processes", "command", "state", "cpu", "resident_bytes")
    assert rows == [("init --now", "S", None, 2 * 2**20)]


def test_ps_changes_nothing_in_what_is_busiest(folder):
    path = folder({"top.txt": writing.TOP, "ps.txt": PS})
    both, top, ps = (pm.load(path / name) for name in ("", "top.txt", "ps.txt"))
    busiest = [list(host.busiest(each.processes, each.threads)["pid"]) for each in (both, top, ps)]
    assert busiest[0] == busiest[1] and not busiest[2]


def test_columns_of_ps_that_are_one_space_apart_are_told_apart(read):
    text = (
        "UID          PID    PPID  C STIME TTY          TIME CMD\n"
        "www           38       1  1 07:55 ?        00:00:00 node helper.js\n"
    )
    assert read(text).rows("processes", "pid", "command") == [(38, "node helper.js")]


def test_the_summary_of_top_is_no_row_of_the_ps_above_it(write):
    ps = (
        "USER   PID %CPU %MEM    VSZ   RSS TTY STAT START   TIME COMMAND\n"
        "www     25 96.0  0.2 169360 70868 ?   Sl   07:21   9:00 gunicorn shop:app\n"
    )
    alone = list(pm.read_top(write(writing.TOP, "top.txt"))["pid"])
    assert sorted(pm.read_top(write(ps + writing.TOP))["pid"]) == sorted([25, *alone])


def test_a_row_of_free_that_lost_its_last_cell_gives_no_figures(read):
    text = (
        "               total        used        free      shared  buff/cache   available\n"
        "Mem:         8000000     7600000      150000        4000      250000\n"
    )
    assert read(text).tables["hosts"].empty


@pytest.mark.parametrize(
    ("du", "path", "size"),
    [
        ("2048\t/var/log", "/var/log", 2**21),
        ("8\t./a", "./a", 8192),
        ("31G\tlogs", "logs", 31 * GIB),
    ],
)
@pytest.mark.parametrize("tool", ["", writing.TOP, writing.SS], ids=["alone", "top", "ss"])
def test_du_is_read_however_it_was_run(tool, du, path, size, write):
    paths = pm.load(write(f"{tool}\n{du}\n")).paths
    assert paths[["path", "bytes"]].to_numpy().tolist() == [[path, size]]


@pytest.mark.parametrize("first", ["USER", "PPID"])
def test_a_list_of_processes_with_their_cpu_times_is_no_log(first, write):
    rows = (f"1     {n:>5}  0.0  2680 00:00:0{n} shop --port 808{n}\n" for n in range(9))
    evidence = pm.load(write(f"{first}    PID %CPU   RSS     TIME COMMAND\n" + "".join(rows)))
    assert list(evidence.processes["pid"]) == list(range(9)) and evidence.logs.empty
    assert not evidence.remarks


@pytest.mark.parametrize("tool", [writing.TOP, writing.SS], ids=["top", "ss"])
def test_output_that_is_not_known_is_not_passed_over_in_silence(tool, write):
    (remark,) = pm.load(write(f"2048\tlogs\n8\trun\n\n{tool}")).remarks
    assert remark.text.startswith("2 skipped as the output of a tool that is not known")

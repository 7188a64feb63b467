"""Spark event logs, host snapshots and changes."""

import struct

import cramjam
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import postmortem as pm
from tests import writing

EVENTS = writing.spark_log([("map at Job.java:1", [(10, 100), (20, 250)])]).encode()


def lz4(data):
    block = bytes(cramjam.lz4.compress_block(data, store_size=False))
    return struct.pack("<8sBIII", b"LZ4Block", 0x20, len(block), len(data), 0) + block


def snappy(data):
    block = bytes(cramjam.snappy.compress_raw(data))
    return b"\x82SNAPPY\0" + bytes(8) + len(block).to_bytes(4) + block


def lzf(data):
    """Literal runs, and then a reference that overlaps what it writes: four more newlines."""
    block = (
        b"".join(
            bytes([len(run) - 1]) + run
            for at in range(0, len(data), 32)
            if (run := data[at : at + 32])
        )
        + b"\x40\0"
    )
    return struct.pack(">2sBHH", b"ZV", 1, len(block), len(data) + 4) + block


def zstd(data):
    return bytes(cramjam.zstd.compress(data))


@pytest.mark.parametrize("codec", [lz4, snappy, lzf, zstd])
def test_every_codec_whole_and_ending_mid_frame(codec, write):
    frames = [codec(line) for line in EVENTS.splitlines(keepends=True)]
    assert list(pm.read_spark_tasks(write(b"".join(frames)))["run_s"]) == [0.1, 0.25]
    with pytest.warns(pm.EvidenceWarning, match="cut short"):
        tasks = pm.read_spark_tasks(write(b"".join(frames[:4])[:-9], "app.zstd.inprogress"))
    assert list(tasks["run_s"]) == [0.1]


def test_a_rolling_log_is_one_application(write, tmp_path):
    lines = EVENTS.splitlines(keepends=True)
    for name, part in {"appstatus_a": [], "events_1_a": lines[:3], "events_2_a": lines[3:]}.items():
        write(b"".join(part), f"eventlog_v2_a/{name}")
    assert list(pm.read_spark_tasks(tmp_path)["app"]) == ["a", "a"]
    assert set(pm.load(tmp_path).spark_stages["source"]) == {""}


def test_a_broken_event_before_others_is_corruption(write):
    lines = EVENTS.splitlines(keepends=True)
    with pytest.raises(pm.InputError, match="line 3 is not a whole event"):
        pm.read_spark_tasks(write(b"".join([*lines[:2], lines[2][:50] + b"\n", *lines[3:]])))


def test_spark_settings_hide_secrets_whole(write):
    text = writing.spark_log(
        [], {"spark.hadoop.fs.s3a.secret.key": "two words", "spark.executor.cores": "4"}
    )
    assert list(pm.read_spark_settings(write(text))["value"]) == ["3.5.0", "***", "4"]


@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(1, 10**6)), min_size=1))
def test_written_tasks_are_read(write, tasks):
    table = pm.read_spark_tasks(write(writing.spark_log([("map", tasks)])))
    assert list(zip(table["records"], (table["run_s"] * 1000).round(), strict=True)) == tasks


def test_top_gives_shares_and_bytes(folder):
    evidence = pm.load(folder({"top.txt": writing.TOP}))
    assert list(evidence.processes.iloc[0][["command", "cpu", "resident_bytes"]]) == [
        "GC Thread#0",
        pytest.approx(0.999),
        1.5 * 2**30,
    ]
    assert list(evidence.hosts.iloc[0][["cpu_busy", "available_bytes"]]) == [
        pytest.approx(0.125),
        900 * 2**20,
    ]


def test_ss_and_netstat_spell_states_alike(write):
    netstat = (
        "Proto Recv-Q Send-Q Local Address Foreign Address State\ntcp  7  0 127.0.0.1:80 "
        " 127.0.0.1:5000  CLOSE_WAIT\n"
    )
    for text in (writing.SS, netstat):
        assert list(pm.read_sockets(write(text)).iloc[-1][["state", "recv_q", "peer"]]) == [
            "CLOSE_WAIT",
            7,
            "127.0.0.1:5000",
        ]


def test_a_commit_names_the_functions_that_it_touches(write):
    table = pm.read_changes(write(writing.GIT_LOG))
    assert table[["function", "added", "removed"]].to_numpy().tolist() == [
        ["total", 1, 1],
        ["rate", 1, 0],
    ]
    assert list(table.iloc[0][["class_name", "subject", "time"]]) == [
        "Cart",
        "Round prices",
        pd.Timestamp("2026-03-04 09:15:07Z"),
    ]

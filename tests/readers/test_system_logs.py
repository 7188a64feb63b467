"""A database's lines that add to an event, and a kernel's that state no time."""

import pytest

import postmortem as pm
from tests import writing

BOOT = """\
[    0.000000] Linux version 6.1.0 (gcc 12.2.0) #1 SMP Thu Feb 12 10:00:00 UTC 2026
[    0.310000] ACPI Error: AE_NOT_FOUND, While resolving a named reference package element
[    0.420000] rtc_cmos 00:00: setting system clock to 2026-03-04T09:15:07 UTC (1772615707)
[    1.900000] I/O error, dev fd0, sector 0 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 2
[    2.500000] EXT4-fs (sda1): mounted filesystem with ordered data mode. Quota mode: none.
"""
KILL = (
    "".join(f"[ 9000.000001] [  {pid}]     0   {pid}    4000     900  sh\n" for pid in range(40))
    + "[ 9000.000002] Out of memory: Killed process 2412 (java) total-vm:8123456kB\n"
)


def line(process, text):
    return f"2026-03-04 09:15:07.000 UTC [{process}] shop@shop {text}\n"


def causes(path):
    return [each.title for each in pm.diagnose(pm.load(path)).findings if each.role == "cause"]


def test_a_detail_joins_the_event_of_its_own_backend_in_any_chunk(write, small_chunks):
    text = "".join(
        line(n, f"ERROR:  no row {n}")
        + line(9999, "LOG:  statement: select 'HINT:  none'")
        + line(n, f"DETAIL:  id {n}")
        + line(n, "STATEMENT:  select 1\n\tfrom orders")
        for n in range(600)
    )
    table = pm.read_logs(write(text))
    assert len(table) == 1200 and table["detail"][1::2].isna().all()
    assert list(table["detail"][::2]) == [
        f"DETAIL:  id {n}\nSTATEMENT:  select 1\n\tfrom orders" for n in range(600)
    ]


def test_a_detail_whose_event_was_cut_off_is_kept(write):
    table = pm.read_logs(write(line(7, "LOG:  ready") + line(8, "DETAIL:  id 4")))
    assert list(table["message"]) == ["ready", "DETAIL:  id 4"]


def test_an_application_that_quotes_a_detail_logs_an_event(write):
    text = "2026-03-04 09:15:07 ERROR Could not save: duplicate key DETAIL:  Key (id)=(4)\n" * 3
    assert len(pm.read_logs(write(text))) == 3


def test_a_date_in_a_kernels_message_is_not_its_time(write):
    with pytest.raises(pm.InputError, match="not a log"):
        pm.read_logs(write(BOOT))


def test_a_kill_under_its_table_of_tasks_is_the_cause(write):
    [cause] = causes(write(BOOT + KILL, "dmesg.txt"))
    assert "killed java" in cause


@pytest.mark.parametrize("text", [BOOT, BOOT + KILL + "[900000.000000] eth0: link up\n"])
def test_neither_a_boot_nor_a_kill_of_last_week_is_a_cause(text, folder):
    assert causes(folder({"dmesg.txt": text, "shop.log": writing.chatter()})) == []

"""Tables are read alike, whichever way they were drawn."""

import pytest

from postmortem.readers.status.grids import Grid, grids

STATEMENT = "select a || b | c\nfrom t"
DRAWN = {
    "psql": """\
 pid |       query       | state
-----+-------------------+--------
   7 | select a || b | c+| active
     | from t            |
  12 |                   | idle
(2 rows)
""",
    "psql border 0": """\
pid       query       state
--- ----------------- ------
  7 select a || b | c+active
    from t
 12                   idle
(2 rows)
""",
    "psql unicode box": """\
┌─────┬───────────────────┬────────┐
│ pid │       query       │ state  │
├─────┼───────────────────┼────────┤
│   7 │ select a || b | c↵│ active │
│     │ from t            │        │
│  12 │                   │ idle   │
└─────┴───────────────────┴────────┘
""",
    "mysql": """\
+-----+--------------------------+--------+
| pid | query                    | state  |
+-----+--------------------------+--------+
|   7 | select a || b | c
from t | active |
|  12 |                          | idle   |
+-----+--------------------------+--------+
2 rows in set (0.00 sec)
""",
    "psql expanded": """\
-[ RECORD 1 ]------------
pid   | 7
query | select a || b | c+
      | from t
state | active
-[ RECORD 2 ]------------
pid   | 12
query |
state | idle
""",
    "psql expanded box": """\
+-[ RECORD 1 ]--------------+
| pid   | 7                 |
| query | select a || b | c+|
|       | from t            |
| state | active            |
+-[ RECORD 2 ]--------------+
| pid   | 12                |
| query |                   |
| state | idle              |
+-------+-------------------+
""",
    "mysql expanded": """\
*************************** 1. row ***************************
  pid: 7
query: select a || b | c
from t
state: active
*************************** 2. row ***************************
  pid: 12
query:
state: idle
""",
    "csv": 'pid,query,state\n7,"select a || b | c\nfrom t",active\n12,,idle\n',
}


def read(text: str) -> list[Grid]:
    return list(grids(enumerate(text.split("\n"), 1)))


def cells(text: str) -> list[tuple[str, ...]]:
    (grid,) = read(text)
    return [grid.names, *(row.cells for row in grid.rows)]


@pytest.mark.parametrize("text", DRAWN.values(), ids=DRAWN)
class TestEveryDrawing:
    def test_gives_the_same_cells(self, text):
        expected = [("pid", "query", "state"), ("7", STATEMENT, "active"), ("12", "", "idle")]
        assert cells(text) == expected

    def test_is_a_grid_for_each_snapshot(self, text):
        found = read(f"$ date\n{text}Tue Mar  3 09:00:05 UTC 2026\n{text}{text}")
        assert [(len(grid.rows), grid.unread) for grid in found] == [(2, [])] * 3

    def test_gives_no_wrong_row_when_cut(self, text):
        whole = cells(text)
        for grid in read(text[: text.index("12") + 1]):
            assert [row.cells for row in grid.rows] == whole[1:2]
            assert grid.unread


def test_unaligned_output_keeps_a_bar_and_a_line_break_in_its_statement():
    text = f"pid|query\n7|{STATEMENT}\n12|\n(2 rows)\n"
    assert cells(text) == [("pid", "query"), ("7", STATEMENT), ("12", "")]


def test_wide_letters_take_two_columns():
    text = " a  | query | n\n----+-------+---\n 東 | x | y | 1\n"
    assert cells(text)[1] == ("東", "x | y", "1")


def test_names_and_cells_of_several_words_and_empty_cells():
    text = """\
LAST SEEN           TYPE      NOMINATED NODE   MESSAGE
5m3s (x5 over 9m)   Warning                    Back-off  restarting it
2s                  Normal    <none>           Pulled
"""
    assert cells(text) == [
        ("LAST SEEN", "TYPE", "NOMINATED NODE", "MESSAGE"),
        ("5m3s (x5 over 9m)", "Warning", "", "Back-off  restarting it"),
        ("2s", "Normal", "<none>", "Pulled"),
    ]


def test_columns_one_space_apart_with_an_empty_cell():
    text = """\
COMMAND PID USER   FD   TYPE SIZE/OFF NODE NAME
nginx    41 www   mem    REG           512 /tmp/a b (deleted)
nginx    41 www    12u  IPv4      0t0  TCP *:80 (LISTEN)
"""
    assert cells(text)[1:] == [
        ("nginx", "41", "www", "mem", "REG", "", "512", "/tmp/a b (deleted)"),
        ("nginx", "41", "www", "12u", "IPv4", "0t0", "TCP", "*:80 (LISTEN)"),
    ]


def test_a_value_that_pushes_its_row_aside():
    text = """\
USER   PID    VSZ   RSS TTY COMMAND
root     1   1000   200 ?   init
app     20 91234567 8123456 ? java -jar a.jar
"""
    assert cells(text)[2] == ("app", "20", "91234567", "8123456", "?", "java -jar a.jar")


def test_grids_of_different_kinds_follow_each_other():
    text = """\
Filesystem      Size  Used Avail Use% Mounted on
/dev/vda        252G  127G  168G  29% /
               total        used        free
Mem:           24111        4886       17330
Swap:              0           0

NAME\tAPP VERSION\tSTATUS
shop\t1.2        \tdeployed
"""
    assert [grid.names for grid in read(text)] == [
        ("Filesystem", "Size", "Used", "Avail", "Use%", "Mounted on"),
        ("", "total", "used", "free"),
        ("NAME", "APP VERSION", "STATUS"),
    ]


def test_a_number_that_lost_its_last_digits_is_no_row():
    (grid,) = read(" name | calls\n------+-------\n a    |  1200\n b    |  34")
    assert ([row.cells for row in grid.rows], grid.unread) == ([("a", "1200")], [4])

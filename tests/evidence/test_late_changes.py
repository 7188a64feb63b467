"""What the start of a file suggests is not taken for the whole of it."""

import pytest

import postmortem as pm
from postmortem.evidence.logs import untimed
from tests import writing


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("cp1252", "Zugriff für Jürgen verweigert, Schlüssel ungültig"),
        ("gbk", "数据库连接已经断开"),
    ],
)
def test_an_encoding_shows_after_a_long_start_in_ascii(encoding, message, write):
    text = writing.log(
        [*((n, "INFO", "served " * 20) for n in range(2000)), (2000, "ERROR", message)]
    )
    assert pm.read_logs(write(text.encode(encoding)))["message"].iloc[-1] == message


def test_a_failure_is_found_after_a_long_listing(write):
    listing = "".join(f"shop.setting.number{n} = some-value-{n}\n" for n in range(10_000))
    evidence = pm.load(write(f"{listing}FATAL: no such currency\n"))
    assert list(evidence.untimed["message"]) == ["FATAL: no such currency"]


def test_the_bound_on_kinds_of_failure_is_told(write, monkeypatch):
    monkeypatch.setattr(untimed, "MOST_KINDS", 2)
    evidence = pm.load(write("ERROR: no cart\nERROR: no price\nERROR: no tax\n"))
    assert "only 2 kinds" in evidence.files["notes"][0]

"""What is hidden and what stays. The two text files beside this one hold a case a line."""

import json
import re
from pathlib import Path

import pytest

import postmortem as pm
from postmortem import knowledge
from postmortem.masking import mask_all
from tests import writing

RANDOM, WORD = "t7Gh2KxW9pQ4", "marzipan"


def cases(name):
    text = Path(__file__).with_name(name).read_text()
    lines = text.replace("{random}", RANDOM).replace("{word}", WORD).splitlines()
    return [line.replace("\\n", "\n") for line in lines]


SECRETS, HARMLESS = cases("secrets.txt"), cases("harmless.txt")


def leaking(texts):
    return [text for text in texts if RANDOM in text or WORD in text]


def in_json(text, depth):
    return in_json(json.dumps({"msg": text, "next": 1}), depth - 1) if depth else text


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_secret_is_hidden_at_any_depth_of_json_which_stays_whole(depth):
    masked = mask_all(in_json(f"seen {text}", depth) for text in SECRETS)
    assert leaking(masked) == []
    assert not depth or all(json.loads(text)["next"] == 1 for text in masked)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_what_a_diagnosis_needs_stays(depth):
    texts = [in_json(text, depth) for text in HARMLESS]
    assert mask_all(texts) == texts


def test_masking_twice_changes_nothing_more():
    once = mask_all(SECRETS)
    assert mask_all(once) == once


@pytest.mark.parametrize(
    "log",
    [
        lambda text: writing.log([(0, "INFO", f"seen {text}"), (1, "ERROR", f"failed\n{text}")]),
        lambda text: json.dumps({"ts": 1772615707, "msg": text, "extra": text}) + "\n",
        lambda text: f"ts=2026-03-04T09:15:07Z level=error msg={json.dumps(text)}\n",
    ],
    ids=["text", "JSON", "logfmt"],
)
def test_a_secret_is_hidden_in_every_column(log, write):
    path = write("".join(map(log, SECRETS)))
    evidence = pm.load(path)
    for table in (pm.read_logs(path), evidence.activity, evidence.exemplars):
        assert leaking(table.to_csv().splitlines()) == []
    assert WORD in pm.read_logs(path, mask=False).to_csv()


@pytest.mark.parametrize(
    "text",
    [
        "password={} was rejected by db-1",
        "password={} Too many open files",
        "GET /in?password={} 503 12 ms",
        "password={} java.net.ConnectException: refused",
        "Server=db;Password={};Database=orders",
        "user[password]={}&user[name]=ann",
        "user%5Bpassword%5D={}&user%5Bname%5D=ann",
        "(token={}, reason=timeout)",
        "https://x-access-token:{}@git.example.com/shop",
    ],
)
def test_what_follows_a_secret_stays(text):
    assert mask_all([text.format(WORD)]) == [text.format("***")]


@pytest.mark.parametrize("card", ["4111111111111111", "5500 0000 0000 0004", "3782-822463-10005"])
def test_a_card_number_is_hidden(card):
    assert mask_all([f"paid with {card}."]) == ["paid with ***."]


def test_masked_json_is_still_json(write):
    table = pm.read_logs(
        write('{"ts": 1772615707, "msg": "in", "password": 1234, "token": "x", "user": 7}')
    )
    assert list(pm.log_fields(table).iloc[0][["password", "token", "user"]]) == ["***", "***", 7]


def test_other_readers_mask_too(write):
    assert (
        pm.read_thread_dump(write(writing.dump(writing.thread("GET /?token=hunter2"))))["thread"][0]
        == "GET /?token=***"
    )
    assert pm.read_stacks(write("job --password=hunter2;main 1\n"))["stack"][0] == (
        "job --password=***",
        "main",
    )


def test_a_teams_own_pattern(folder):
    evidence = pm.load(
        folder(
            {
                "a.log": writing.log([(0, "INFO", "for ACC-123")]),
                "incident.toml": r"mask = ['ACC-\d+']",
            }
        )
    )
    assert evidence.logs["message"][0] == evidence.exemplars["message"][0] == "for ***"


@pytest.mark.parametrize("name", ["Failed to load token: ", "token: "])
def test_every_known_failure_is_still_known_after_a_secrets_name(name):
    said = [
        (each, name + text) for each in knowledge.built_in().signatures for text in each.examples
    ]
    known = [(each.match, text) for each, text in said if re.search(each.match, text)]
    masked = zip(known, mask_all(text for _, text in known), strict=True)
    assert len(known) > 500
    assert [text for (match, _), text in masked if not re.search(match, text)] == []


@pytest.mark.parametrize("reason", ["database is locked", '"Too many open files"'])
def test_a_known_failure_is_no_passphrase(reason):
    texts = [f"password: {reason}", f"password: {WORD} {reason}"]
    kept, hidden = mask_all(texts)
    assert kept == texts[0] and WORD not in hidden


def test_the_reason_after_a_row_of_secrets_stays():
    said = "INSERT INTO users (name, password) VALUES ({}): deadlock detected (pid 42)"
    assert mask_all([said.format(f"'ann', '{WORD}'")]) == [said.format("***")]

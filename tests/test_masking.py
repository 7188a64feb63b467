import json

import pytest

import postmortem as pm
from postmortem.masking import mask_all
from tests import writing


@pytest.mark.parametrize(
    "text",
    [
        "login password=hunter2 ok",
        "DB_PASSWORD: hunter2",
        "passwd = 'a hunter2 b'",
        '{"apiKey": "a \\" hunter2"}',
        '{\\"client_secret\\":\\"hunter2\\"}',
        "GET /a?x=1&access_token=hunter2&y=2",
        "postgres://shop:hunter2@db.example.com/orders",
        "redis://:p@hunter2@cache:6379",
        "Authorization: Basic hunter2==",
        '"Authorization": ["Bearer hunter2"]',
        "X-Api-Key: hunter2",
        "Cookie: a=1; session=hunter2",
        "run --db-password hunter2 now",
        "<password>hunter2</password>",
        "got eyJhbGciOiJI.hunter2abc.c2lnbg",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----",
        "mail to hunter2@example.com bounced",
        "GET /users/hunter2%40example.com",
        "postgres://shop:a/hunter2@db/orders",
        "shop:hunter2@tcp(db:3306)/orders",
        "jdbc:oracle:thin:shop/hunter2@db:1521/orders",
        "mysql -uroot -phunter2 orders",
        "curl -s -u shop:hunter2 localhost",
        "redis-cli -a hunter2 ping",
        '{"name":"DB_PASSWORD","value":"hunter2"}',
        '[["password", "hunter2"]]',
        "ALTER ROLE shop WITH PASSWORD 'hunter2'",
        "BILLING_KEY=hunter2abc",
        "GET /login?next=%2Fa%3Ftoken%3Dhunter2",
        "POST https://hooks.slack.com/services/T000/B000/hunter2abc",
    ],
)
def test_a_secret_is_hidden_in_every_column(text, write):
    lines = writing.log([(0, "INFO", text), (1, "ERROR", f"failed\n{text}")])
    for content in (lines, json.dumps({"ts": 1772615707, "msg": text, "extra": text})):
        assert "hunter2" not in pm.read_logs(write(content)).to_csv()
        assert (
            "hunter2"
            not in (evidence := pm.load(write(content))).activity.to_csv()
            + evidence.exemplars.to_csv()
        )
        assert "hunter2" in pm.read_logs(write(content), mask=False).to_csv()


@pytest.mark.parametrize("card", ["4111111111111111", "5500 0000 0000 0004", "3782-822463-10005"])
def test_a_card_number_is_hidden(card):
    assert mask_all([f"paid with {card}."]) == ["paid with ***."]


@pytest.mark.parametrize(
    "text",
    [
        "connect to db-1.example.com:5432 from 10.0.0.7",
        "order 4111111111111112 of blk_4111111111111111",
        "request 550e8400-e29b-41d4-a716-446655440000 at 1772615707000",
        "token expired; cache key=cart-7, tokens=12",
        "shop.auth: Login failed",
        "could not refresh token: connection refused",
        "Access denied (using password: YES)",
        "Started getty@tty1.service",
        "GET http://shop:8080/npm/@scope/name",
        "mysql -P3306 orders",
        "spark://Scheduler@driver.example.com:7077",
        "at java.base@17.0.2/java.lang.Object@1f2e",
    ],
)
def test_what_a_diagnosis_needs_stays(text):
    assert mask_all([text]) == [text]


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

"""Where does it come from, and what is wrong there?"""

import pytest

from tests.diagnosis import cases
from tests.diagnosis.cases import CALM, FAILING, FULL_DISK, NO_SPACE, TIMED_OUT, errors
from tests.writing import (
    access,
    chatter,
    failures,
    harmed,
    log,
    postgres,
    shop,
    thread,
    traffic,
    under,
)

LISTENING = (0, "INFO", "Listening on port 7100")
FULL = errors("write failed: No space left on device")
NO_ROOM = {
    "ledger/ledger.log": chatter(LISTENING, *FULL),
    "incident.toml": "[calls]\napi = []\n",  # no guess at whom the application calls
}


@pytest.mark.parametrize(
    "message",
    [
        "Call to ledger failed",
        "Write failed at 10.0.0.9:7100",
        "Write failed at http://ledger-0.prod.svc/v1",
    ],
    ids=["name", "port", "host"],
)
def test_blame_follows_what_an_error_names(message, diagnose):
    cause = diagnose(shop(FAILING, *errors(message)) | NO_ROOM).cause
    assert (cause.kind, cause.service) == ("exhausted", "ledger")
    assert "failed-requests:nginx:requests" in cause.explains


def test_a_fault_in_a_service_that_nobody_blames_does_not_explain_the_harm(diagnose):
    cause = diagnose(cases.BUG | NO_ROOM).cause
    assert (
        cause.id == "own-words:api:Tax.rate" and "failed-requests:nginx:requests" in cause.explains
    )


def test_blame_follows_a_driver_to_its_server(judge):
    trace = (
        "Write failed\njava.sql.SQLException: no\n"
        "\tat org.postgresql.jdbc.PgStatement.execute(PgStatement.java:1)"
    )
    files = shop(FAILING, *errors(trace)) | {"db/db.log": postgres(*errors(NO_SPACE))}
    evidence, diagnosis = judge(files)
    assert ["api", "db", "error"] in evidence.calls.to_numpy().tolist()
    assert diagnosis.cause.id == "exhausted:db:disk-space"


def test_blame_follows_a_proxys_upstream(diagnose):
    requests = harmed(
        [r._replace(upstream="ledger:80") if "pay" in r.route else r for r in CALM],
        "/pay",
        status=500,
    )
    files = {
        "nginx/access.log": access(requests),
        "api/api.log": chatter(),
        "ledger/ledger.log": chatter(*FULL),
    }
    cause = diagnose(files).cause
    assert (cause.kind, cause.service) == ("exhausted", "ledger")
    assert "failed-requests:nginx:requests" in cause.explains


def test_a_leak_off_the_path_is_context_and_a_full_disk_on_it_is_the_cause(diagnose):
    diagnosis = diagnose(FULL_DISK | under("mailer", cases.LEAK | {"mailer.log": chatter()}))
    assert [each.id for each in diagnosis.with_role("cause")] == ["exhausted:postgres:disk-space"]
    assert "heap-growth:mailer:Receipt" in [each.id for each in diagnosis.with_role("context")]


TIMEOUTS = shop(TIMED_OUT, *errors("Read timed out calling http://ledger:7100/entries"))


def test_a_timeout_is_followed_to_the_service_that_it_names(causes):
    files = TIMEOUTS | under("ledger", cases.CONVOY | {"ledger.log": chatter(LISTENING)})
    assert causes(files) == ["lock-convoy:ledger:Rates.reload"]


def test_a_timeout_is_no_answer_while_its_callee_is_in_the_evidence(diagnose):
    diagnosis = diagnose(TIMEOUTS | {"ledger/ledger.log": chatter(LISTENING)})
    assert diagnosis.verdict == "open"
    assert diagnosis.with_ids(diagnosis.leads)[0].service == "ledger"


def test_a_timeout_is_the_answer_where_the_trail_ends(diagnose):
    cause = diagnose(TIMEOUTS).cause
    assert (cause.kind, cause.confidence) == ("timeout", "low") and "ledger:7100" in cause.title


def test_a_callee_that_refuses_connections_and_has_gone_silent_is_the_cause(causes):
    refused = errors("connect to ledger:7100 failed: Connection refused")
    stopped = log([LISTENING, *((at, "INFO", f"Heartbeat {at} sent") for at in range(1, 30))])
    files = shop(FAILING, *refused) | {"ledger/ledger.log": stopped}
    assert causes(files) == ["unreachable:ledger:ledger"]


def test_blame_is_followed_across_clocks_in_different_zones(diagnose):
    web = log([*traffic(), *failures(31, 60, "Call to stock failed", 20)])
    stock = log([*traffic(seed=2), *failures(30, 60, "Disk is read-only")])
    files = {
        "web/a.log": web.replace(" 09:", " 08:"),
        "stock/a.log": stock.replace(" INFO", "Z INFO").replace(" ERROR", "Z ERROR"),
    }
    cause = diagnose(files).cause
    assert (cause.service, cause.subject) == ("stock", "Disk is read-only")


def test_two_unrelated_faults_are_two_causes_each_with_its_own_symptoms(diagnose):
    rejected = errors('FATAL: password authentication failed for user "mailer"', since=15)
    files = cases.BUG | {
        "mailer/mailer.log": chatter(*rejected),
        "incident.toml": "[calls]\napi = []\n",
    }
    diagnosis = diagnose(files)
    explained = {
        cause.kind: {each.service for each in diagnosis.with_ids(cause.explains)}
        for cause in diagnosis.with_role("cause")
    }
    assert explained.keys() == {"own-words", "credentials"}
    assert explained["own-words"] - {"api"} == {"nginx"} and explained["credentials"] == {"mailer"}


def behind_an_owner_in(*frames, state, others=()):
    owner = thread("timer", state, *frames, "shop.Rates.reload", "- locked <0x1> (a shop.Rates)")
    return cases.dumps(*[[owner, *cases.workers(8, "BLOCKED", cases.WAITER), *others]] * 2)


def test_a_lock_whose_owner_waits_for_an_empty_pool_yields_to_the_pool(diagnose):
    borrowers = cases.workers(6, "WAITING", cases.BORROWER, "orders")
    files = behind_an_owner_in(*cases.BORROWER[:3], state="WAITING", others=borrowers)
    assert [each.kind for each in diagnose(files).with_role("cause")] == ["pool-leak"]


def test_a_lock_whose_owner_waits_for_a_database_is_not_blamed_outright(diagnose):
    query = "sun.nio.ch.Net.poll", "org.postgresql.jdbc.PgStatement.execute"
    dumps = behind_an_owner_in(*query, state="RUNNABLE")
    assert diagnose(dumps | cases.UNEXPLAINED).cause is None
    assert diagnose(dumps).cause.kind == "lock-convoy"  # with no blame to follow, it is the fault

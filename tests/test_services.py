"""Whose each row is, the requests that each service answered, and who calls whom."""

import json

import pytest

import postmortem as pm
from tests import writing
from tests.writing import shop, visits

LOG = writing.log([(n, "INFO", "Cart saved") for n in range(4)])
POD = "cart-7d9f8b6c5d-x2k9q"


def owners(table):
    return set(zip(table["service"], table["instance"], strict=True))


def test_folders_and_file_names_give_the_service_and_the_instance(folder):
    expected = {
        "web/a.log": ("web", "web"),
        "api-1/out.log": ("api", "api-1"),
        "api-2/logs/out.log": ("api", "api-2"),
        f"pods/{POD}/0.log": ("cart", POD),
        "logs/billing.log": ("billing", "billing"),
        "logs/billing.log.1": ("billing", "billing"),
        "logs/mailer-2-error.log": ("mailer", "mailer-2"),
        "logs/search-5c8d7f9b64-lq7wz.log": ("search", "search-5c8d7f9b64-lq7wz"),
        "host-3/stock.log": ("stock", "host-3/stock"),
        "baseline/web/a.log": ("web", "web"),
    }
    evidence = pm.load(folder({name: LOG.replace("Cart", name) for name in expected}))
    assert {e.file: (e.service, e.instance) for e in evidence.logs.itertuples()} == expected
    assert owners(evidence.activity) == owners(evidence.exemplars) == set(expected.values())
    assert evidence.services.at["api", "instances"] == ("api-1", "api-2")
    assert "logs" in set(evidence.logs["source"]) - set(evidence.services.index)


def test_a_dump_belongs_to_the_service_that_it_lies_with_or_is_named_after(folder):
    dump = writing.dump(writing.thread("main", "RUNNABLE", "a.B.c"))
    files = {"web/dumps/1.txt": dump, "jstack-mailer.txt": dump.replace("a.B", "a.C")}
    files |= {"api.log": LOG, "mailer.log": LOG.replace("Cart", "Mail")}
    assert set(pm.load(folder(files)).threads["service"]) == {"web", "mailer"}


def prefixed(*prefixes):
    return "".join(prefix + line for line in LOG.splitlines(True) for prefix in prefixes)


def records(*labels):
    events = ({"ts": 1772615700 + n, "msg": "Saved"} | each for n in range(4) for each in labels)
    return "".join(json.dumps(event) + "\n" for event in events)


STATED = {
    "Compose": (
        prefixed("web-1  | ", "web-2  | ", "db-1   | "),
        {("web", "web-1"), ("web", "web-2"), ("db", "db-1")},
    ),
    "kubectl": (
        prefixed(f"[pod/{POD}/app] ", f"[pod/{POD}/envoy] "),
        {("cart", POD), ("envoy", f"{POD}/envoy")},
    ),
    "JSON keys": (
        records({"service": "web", "pod": "web-0"}, {"service": "db", "pod": "db-0"}),
        {("web", "web-0"), ("db", "db-0")},
    ),
    "nested JSON keys": (
        records(*({"kubernetes": {"container_name": "app", "pod_name": p}} for p in (POD, "db-0"))),
        {("cart", POD), ("db", "db-0")},
    ),
}


@pytest.mark.parametrize("way", STATED)
def test_what_a_line_states_wins_over_the_files_name(way, folder):
    text, expected = STATED[way]
    evidence = pm.load(folder({"everything.log": text}))
    assert owners(evidence.logs) == owners(evidence.activity) == expected
    for service, _ in expected:
        assert set(evidence.only(service=service).logs["service"]) == {service}


def test_a_syslog_tag_is_a_service(folder):
    lines = (f"Mar  4 09:15:0{n} box {tag}[7]: ran\n" for n in range(4) for tag in ("cron", "sshd"))
    assert set(pm.load(folder({"syslog": "".join(lines)})).logs["service"]) == {"cron", "sshd"}


def test_a_product_is_told_by_its_own_words_whatever_its_name(folder):
    services = pm.load(folder({"orders/out.log": writing.postgres(), "web/out.log": LOG})).services
    assert services[["product", "role"]].to_numpy().tolist() == [
        ["postgres", "store"],
        ["", "application"],
    ]


def test_requests_are_rows_of_the_service_that_answered_them(folder):
    sent = visits(stop=5)
    requests = pm.load(folder(shop(sent))).requests
    assert requests["service"].value_counts().to_dict() == {"nginx": 40, "api": 40}
    entry = requests[requests["service"] == "nginx"]
    assert entry[["path", "client", "upstream", "status"]].to_numpy().tolist() == [
        [each.route, each.client, each.upstream, each.status] for each in sent
    ]
    assert list(entry["duration_s"]) == pytest.approx([each.took_s for each in sent], abs=0.001)
    assert set(entry["route"]) == {"/cart/*", "/search/*", "/pay/*"}


@pytest.mark.parametrize(
    ("toml", "from_api"),
    [
        ("", {("api", "postgres", "role"), ("api", "ledger", "error")}),
        (
            '[calls]\napi = ["ledger", "mail"]',
            {("api", "ledger", "declared"), ("api", "mail", "declared")},
        ),
    ],
    ids=["inferred", "declared"],
)
def test_calls_have_their_firmest_basis_and_declared_ones_end_the_guessing(toml, from_api, folder):
    files = shop(visits(stop=5), (3, "ERROR", "Call to ledger failed"))
    files |= {"ledger/a.log": LOG, "postgres/a.log": writing.postgres(), "incident.toml": toml}
    calls = pm.load(folder(files)).calls
    edges = set(calls[calls["caller"] != "ledger"].itertuples(index=False, name=None))
    assert edges == {("nginx", "api", "upstream"), *from_api}

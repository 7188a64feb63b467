"""The case studies' views say only what the evidence, or a person, has told them."""

import json

import pytest

import postmortem as pm
from postmortem import views
from postmortem.views.blocks import Nothing
from tests import writing
from tests.diagnosis import cases

SLIDER = "what if: keys"


def rates(queued):
    rows = (
        f"2026-03-04T09:15:{at:02}Z,100,{50 if queued(at) else 100},{queued(at)}"
        for at in range(60)
    )
    return {"rates.csv": "\n".join(["time,received,served,queued", *rows, ""])}


@pytest.mark.parametrize(
    ("view", "parameter"),
    [(views.memory_what_if, "production_keys"), (views.blind_spot_what_if, "owners=")],
)
def test_a_size_in_production_is_asked_for(view, parameter):
    assert isinstance(view(), Nothing) and parameter in view().text()


def test_a_size_that_is_given_is_modelled():
    assert "5,000 keys fit in 4.0 GB" in views.memory_what_if(5000, 22, 4).text()


@pytest.mark.parametrize("files", [cases.HEALTHY, rates(lambda at: 0)], ids=["no queue", "short"])
def test_a_queue_that_was_not_seen_to_form_is_not_modelled(files, folder):
    assert isinstance(views.queue_what_if(pm.load(folder(files)), 3), Nothing)


def test_a_long_queue_is_modelled_once_the_timeout_is_known(folder):
    evidence = pm.load(folder(rates(lambda at: 50 * max(at - 29, 0))))
    assert "Set timeout_s" in views.queue_what_if(evidence).text()
    said = views.queue_what_if(evidence, 3).text()
    assert "utilisation of 200%" in said and "waits 30 s: past the timeout" in said


def test_a_pairwise_search_is_modelled_only_where_one_was_measured(folder):
    assert isinstance(views.pairwise_what_if(pm.load(folder(cases.STEADY_STAGE)), 1e6), Nothing)


@pytest.mark.parametrize(
    ("kept", "given", "expected"),
    [
        ({"keys": 70}, 0, 70),
        ({"keys": 70}, 50, 50),
        ({"keys": 70, "keys_given": 50}, 50, 70),
        ({"keys": 70, "keys_given": 50}, 20, 20),
    ],
)
def test_of_a_parameter_and_a_kept_slider_the_later_wins(kept, given, expected, folder):
    stated = "".join(f"{name} = {value}\n" for name, value in kept.items())
    files = {"a.log": writing.chatter(), "incident.toml": f"[views.{json.dumps(SLIDER)}]\n{stated}"}
    keys = views.Slider("Keys", 0, 1, 100, given=given)
    assert views.WhatIf(print, pm.load(folder(files)), keys=keys).values == {"keys": expected}


def test_a_backend_has_one_share_though_the_server_slept(folder):
    main, one = ("job.py", "main"), ("job.py", "one")
    execute = ("~", "<method 'execute' of 'sqlite3.Cursor' objects>")
    functions = {
        main: (0.5, {}),
        one: (0.5, {main: (3000, 3.5)}),
        execute: (3, {one: (3000, 3)}),
        ("~", "<built-in method time.sleep>"): (6, {main: (2, 6)}),
    }
    evidence = pm.load(folder({"run.prof": writing.pstats(functions)}))
    divided = views.backends(evidence).text()
    assert "sqlite3 75.0%" in divided and "slept or waited for clients for 6 s" in divided
    assert "| 75% |" in views.round_trips(evidence).text()

import json

import pytest

import postmortem as pm
from tests import writing


@pytest.fixture
def totals(write):
    """Of one stage, from its tasks' outcomes and records."""

    def totals(*tasks):
        text = writing.spark_log([("save at job.py:9", [(records, 100) for _, records in tasks])])
        events = list(map(json.loads, text.splitlines()))
        ended = [event for event in events if "Task End Reason" in event]
        for event, (outcome, _) in zip(ended, tasks, strict=True):
            event["Task End Reason"]["Reason"] = outcome
        path = write("".join(f"{json.dumps(event)}\n" for event in events))
        return pm.analysis.stage_totals(pm.read_spark_stages(path), pm.read_spark_tasks(path)).iloc[
            0
        ]

    return totals


@pytest.mark.parametrize(
    ("outcome", "failed"), [("TaskKilled", 0), ("TaskCommitDenied", 0), ("FetchFailed", 1)]
)
def test_a_copy_that_lost_the_race_did_not_fail(outcome, failed, totals):
    assert totals(("Success", 10), (outcome, 10))["failed"] == failed


def test_a_resubmitted_task_adds_its_work_once(totals):
    assert totals(("Success", 10), ("Resubmitted", 10), ("Success", 10))["records"] == 20


def test_attempts_that_were_cut_short_make_no_skew(totals):
    assert totals(("Success", 900), ("TaskKilled", 5), ("ExceptionFailure", 5))["record_skew"] == 1

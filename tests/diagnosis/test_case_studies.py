import pytest

import postmortem as pm


@pytest.mark.parametrize(
    ("case", "subject", "healthy"),
    [
        ("spark-regression", "Settlement.settle", ["baseline", "fixed"]),
        (
            "slow-script",
            "restore.check_each_document",
            ["fixed-3-in-query", "fixed-4-threads", "fixed-5-counts"],
        ),
        ("broker-timeouts", "ProducerRegistry.onClose", ["baseline", "fixed"]),
    ],
)
def test_a_case_study_has_one_cause_and_its_healthy_runs_have_none(case, subject, healthy):
    evidence = pm.load(pm.sample(case))
    diagnosis = pm.diagnose(evidence)
    assert [each.subject for each in diagnosis.with_role("cause")] == [subject]
    assert [each.id for each in diagnosis.findings if each.rows.of(evidence).empty] == []
    for run in healthy:
        assert pm.diagnose(evidence.only(run=run)).cause is None
        assert pm.diagnose(evidence.as_incident(run)).cause is None

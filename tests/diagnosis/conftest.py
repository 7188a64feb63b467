from functools import cache
from typing import NamedTuple

import pytest

import postmortem as pm


class Judged(NamedTuple):
    evidence: pm.Evidence
    diagnosis: pm.Diagnosis


@pytest.fixture(scope="session")
def judge(tmp_path_factory):
    """From {path: content}. A case that several tests look at is read and diagnosed once."""

    @cache
    def judged(files):
        root = tmp_path_factory.mktemp("case")
        for name, content in files:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        evidence = pm.load(root)
        diagnosis = pm.diagnose(evidence)
        assert not [e for e in diagnosis.not_checked if "the rule failed with" in e.capture]
        return Judged(evidence, diagnosis)

    return lambda files: judged(tuple(files.items()))


@pytest.fixture(scope="session")
def diagnose(judge):
    return lambda files: judge(files).diagnosis


@pytest.fixture(scope="session")
def causes(diagnose):
    return lambda files: [each.id for each in diagnose(files).with_role("cause")]

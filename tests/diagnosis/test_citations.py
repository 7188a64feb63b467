"""Every quote and figure can be found in the file that is cited for it."""

import json
import re
from dataclasses import replace

import pytest

import postmortem as pm
from tests import writing
from tests.diagnosis import cases
from tests.diagnosis.citations import untruths

TWO_PROFILES = {
    "baseline/cpu.folded": writing.folded(cases.WORK),
    "cpu-1.folded": writing.folded(cases.WORK | {"shop.Web.handle;shop.Tax.add": 3000}),
    "cpu-2.folded": writing.folded(cases.WORK | {"shop.Web.handle;shop.Tax.add": 4000}),
}


@pytest.mark.parametrize(
    ("files", "forged"),
    [
        (cases.BUG, lambda cited: {"line": cited.line + 1}),
        (cases.LEAK, lambda cited: {"note": "10,001 instances"}),
        (TWO_PROFILES, lambda cited: {"note": cited.note.replace("4,000", "7,000")}),
        (TWO_PROFILES, lambda cited: {"note": cited.note.removesuffix(" (summarised)")}),
    ],
    ids=["another line", "another figure", "the sum of two files", "a summary as a quote"],
)
def test_a_forged_citation_is_caught(files, forged, judge):
    evidence, diagnosis = judge(files)
    cited = diagnosis.cause.evidence[0]
    cause = replace(diagnosis.cause, evidence=(replace(cited, **forged(cited)),))
    assert not untruths(evidence.path, diagnosis)
    assert untruths(evidence.path, replace(diagnosis, findings=(cause,)))


def test_a_title_says_that_it_joins_several_recordings(diagnose):
    assert "of CPU time over 2 profiles" in diagnose(TWO_PROFILES).cause.title
    once = cases.BY_RULE["Many small calls"].fault
    twice = {"one.prof": cases.loop(3000), "two.prof": cases.loop(5000)}
    assert "mean" not in diagnose(once).cause.title
    assert re.search(r"4,000 calls.*\(means of 2 runs\)$", diagnose(twice).cause.title)


def test_a_recording_in_two_formats_counts_once_though_their_totals_differ(judge):
    export = writing.folded({stack: weight * 3 // 4 for stack, weight in cases.WORK.items()})
    other = writing.folded({"shop.Mail.send": 50})
    picture = writing.svg({tuple(stack.split(";")): n for stack, n in cases.WORK.items()})
    files = {"cpu.svg": picture, "cpu.folded": export, "cpu.txt": other}
    stacks = judge(files).evidence.stacks
    assert set(stacks.loc[stacks["profile"] == "cpu", "file"]) == set(files)
    assert set(pm.analysis.one_profile(stacks)["file"]) == {"cpu.svg", "cpu.txt"}


def test_a_sample_from_prometheus_is_stated_since_it_has_no_line(judge):
    values = [[1_772_615_700 + 15 * n, "90" if n >= 40 else "1"] for n in range(60)]
    result = [{"metric": {"__name__": "errors_per_second"}, "values": values}]
    export = json.dumps({"data": {"resultType": "matrix", "result": result}})
    evidence, diagnosis = judge({"metrics.json": export})
    (cited,) = diagnosis.findings[0].evidence
    assert cited.quote == "errors_per_second is 90 at 2026-03-04 09:25:00 UTC"
    assert untruths(evidence.path, diagnosis) == []

"""Recordings keep their cause, whatever the services are called and whatever runs beside them."""

import re
from datetime import timedelta

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from benchmarks import scoring
from tests import recordings, writing
from tests.diagnosis.citations import untruths
from tests.recordings import ANSWERS

# The names that a team chose. Those of products, such as postgres, are in the products' own words.
CHOSEN = r"(?<![A-Za-z0-9])(?:api|payments|search|(?:apache|etcd)(?=-\d))(?![A-Za-z0-9])"
# In a server's state, a name of another length would break the columns.
LOGS_ALONE = ["cedar", "elm", "fir", "hazel", "larch", "maple", "walnut", "whitebeam"]
NAMES = st.lists(
    st.from_regex(r"[bdgkz][aou][lmr][aou][bdgkz]{1,2}", fullmatch=True),
    min_size=5,
    max_size=5,
    unique=True,
)
# An example is a whole diagnosis, too slow to shrink.
quick = settings(max_examples=3, phases=[Phase.explicit, Phase.generate])


def outcome(diagnosis):
    return diagnosis.verdict, [each.kind for each in diagnosis.with_role("cause")]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_recording_keeps_its_cause_and_bears_out_its_citations(name, judge):
    answer, (evidence, diagnosis) = ANSWERS[name], judge(recordings.files(name))
    causes = diagnosis.with_role("cause")
    assert diagnosis.verdict == ("healthy" if answer["healthy"] else "explained")
    assert [each.id for each in causes] == ([] if answer["healthy"] else [answer["finding"]])
    assert scoring.outcome(diagnosis.cause, answer) == ("quiet" if answer["healthy"] else "right")
    assert [each.id for each in diagnosis.findings if each.rows.of(evidence).empty] == []
    assert untruths(evidence.path, diagnosis) == []


FULL_DISK = {"healthy": False, "culprit": ["disk"], "decoys": ["deploy"]}


@pytest.mark.parametrize(
    ("subject", "title", "evidence", "scored"),
    [
        ("db", "The disk is full. Writes fail", ["a line"], "right"),
        ("disk space", "Writes fail", ["a line"], "right"),
        ("db", "It says “Failed. No room” of its disk", ["a line"], "right"),
        ("db", "Writes fail. The disk may be full", ["a line"], "wrong"),
        ("db", f"{'Writes fail, ' * 30}or the disk is full", ["a line"], "wrong"),
        ("deploy 7", "It came before the disk filled", ["a line"], "wrong"),
        ("db", "The disk is full", [], "wrong"),
    ],
)
def test_only_a_cited_headline_is_scored_as_right(subject, title, evidence, scored):
    assert scoring.outcome(scoring.Guess(subject, title, "db", evidence), FULL_DISK) == scored


@quick
@given(name=st.sampled_from(LOGS_ALONE), names=NAMES)
def test_renaming_the_services_changes_no_verdict(name, names, diagnose):
    files = recordings.files(name)
    new = dict(zip(["api", "payments", "search", "apache", "etcd"], names, strict=True))

    def renamed(text):
        return re.sub(CHOSEN, lambda found: new[found[0]], text)

    changed = {renamed(path): renamed(text) for path, text in files.items()}
    assert changed.keys() != files.keys()
    assert outcome(diagnose(changed)) == outcome(diagnose(files))


CHRONIC = (
    "No avatar",
    "Read timed out at img.example:443",
    "Connection refused by img.example:443",
    "java.net.UnknownHostException: img.example",
    "Too many open files",
)


def bystander(span, deployed_at, has_requests, seed):
    """A service that runs as long as the others, with one deploy and an error every second."""
    start, end = (time.tz_localize(None).to_pydatetime() for time in span)
    first = (start - writing.START) / timedelta(seconds=1)
    seconds = int((end - start).total_seconds())
    events = [
        (first + n, "ERROR", f"{CHRONIC[seed % len(CHRONIC)]} for member {n}")
        for n in range(seconds)
    ]
    events.append((first + deployed_at * seconds, "INFO", "Deployed gallery release 7.2"))
    visits = writing.visits(first, first + seconds, 3, seed, route="/albums/7", upstream="")
    requests = {"gallery/access.log": writing.access(visits)} if has_requests else {}
    return {"gallery/gallery.log": writing.log(events), **requests}


@quick
@given(
    name=st.sampled_from(sorted(ANSWERS)),
    deployed_at=st.floats(0.1, 0.9),
    has_requests=st.booleans(),
    in_baseline=st.booleans(),
    seed=st.integers(0, 999),
)
@example(name="hazel", deployed_at=0.4, has_requests=True, in_baseline=True, seed=4)
@example(name="whitebeam", deployed_at=0.4, has_requests=False, in_baseline=False, seed=5)
def test_an_unrelated_service_changes_no_verdict(
    name, deployed_at, has_requests, in_baseline, seed, judge
):
    files = recordings.files(name)
    evidence, diagnosis = judge(files)
    added = bystander(evidence.incident.span, deployed_at, has_requests, seed)
    if evidence.baseline.runs:
        # With no access log to vouch for users, only the baseline can show that errors are chronic.
        in_baseline |= diagnosis.verdict == "healthy" and not evidence.has("traffic")
        usual = bystander(evidence.baseline.span, 0.5, has_requests, seed + len(CHRONIC))
        added = writing.under("incident", added) | writing.under(
            "baseline", usual if in_baseline else {}
        )
    assert outcome(judge(files | added).diagnosis) == outcome(diagnosis)

"""Which errors are harm. Where an access log says how users fared, they must be graver."""

import re

from postmortem.analysis import impact
from postmortem.analysis.failures import FEWEST_FAILURES
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.troubles import Trouble
from postmortem.evidence.calls import BY_ROLE

# Lines for each harmed request; fewer cannot account for them. A hundred requests are enough.
ERRORS_A_REQUEST, WARNINGS_A_REQUEST, ENOUGH_REQUESTS = 0.1, 0.5, 100
_HARMLESS = re.compile(r"(?i)deprecat|will be removed|not recommended|consider |experimental")


def is_harm(case: Case, trouble: Trouble) -> bool:
    if _HARMLESS.search(trouble.event.pattern) and not (trouble.is_error or trouble.signature):
        return False
    if not case.harm.entry:
        return _stands_out(case, trouble)
    is_chronic = trouble.is_steady and trouble.count >= FEWEST_FAILURES
    return (
        (trouble.is_fault and not is_chronic)
        or (trouble.figures.before == "nothing" and trouble.service == case.harm.entry)
        or _comes_with_the_harm(case, trouble)
        or _fails_unseen_by_users(case, trouble)
    )


def _stands_out(case: Case, trouble: Trouble) -> bool:
    """With only logs to go by, whatever the baseline lacks is worth naming."""
    if trouble.is_fault:
        return True
    if trouble.is_steady:
        # Where anything else can be compared with better times, that is the better guide.
        is_all_there_is = not case.baseline.runs and not any(t.surged for t in case.troubles)
        return trouble.figures.before == "nothing" and is_all_there_is
    is_known = trouble.names_a_mechanism and trouble.is_error
    return (
        trouble.is_new
        or (trouble.surged and trouble.speaks_of_failing)
        or (is_known and (not trouble.is_rare or _ends_its_log(case, trouble)))
        or (trouble.is_error and _opens_a_surge(case, trouble))
        or trouble.event.level == "FATAL"
        or not trouble.is_timed
    )


def _opens_a_surge(case: Case, trouble: Trouble) -> bool:
    """A service that dies says so once, and its callers say so a thousand times."""
    onsets = [each.onset for each in case.troubles if each.surged and each.onset and each.is_error]
    if not onsets or not trouble.onset:
        return False
    return bool(abs(min(onsets) - trouble.onset) <= case.harm.lag + case.harm.just_before / 4)


def _comes_with_the_harm(case: Case, trouble: Trouble) -> bool:
    """It begins with the harmed requests, and is as common as they are or comes right before."""
    harm = case.harm
    if not harm.felt or not trouble.is_timed:
        return bool(harm.felt)
    share = ERRORS_A_REQUEST if trouble.is_error or trouble.signature else WARNINGS_A_REQUEST
    harmed = min(ENOUGH_REQUESTS, *(each.episode.harmed for each in harm.felt))
    is_common = not trouble.is_rare and trouble.count >= share * harmed
    if not harm.has_onset:
        return is_common or (trouble.is_new and trouble.is_error)
    if trouble.onset is None:
        return is_common and trouble.surged
    if not harm.start - harm.just_before - harm.lag <= trouble.onset <= harm.end + harm.lag:
        return False
    # A server may say only once, and late, that it is full.
    is_full = trouble.kind == "limit-reached" and harm.felt[0].kind != "failed-requests"
    return is_common or is_full or _opens_the_harm(case, trouble)


def _opens_the_harm(case: Case, trouble: Trouble) -> bool:
    """In a large system some error always comes just before, so a lone one needs more than that."""
    harm, calls = case.harm, case.incident.calls
    assert trouble.onset
    gap = abs(harm.start - trouble.onset) - harm.lag
    if trouble.names_a_mechanism:
        return bool(gap <= harm.just_before)
    is_called = trouble.service in (harm.entry, *calls.loc[calls["basis"] != BY_ROLE, "callee"])
    is_last_word = trouble.event.level == "FATAL" or _ends_its_log(case, trouble)
    return trouble.is_error and gap <= harm.just_before / 4 and (is_called or is_last_word)


def _fails_unseen_by_users(case: Case, trouble: Trouble) -> bool:
    """Failed jobs and dying workers are harm, though no request shows it, once they go on."""
    if trouble.is_rare or trouble.is_steady or not _lasts(case, trouble):
        return False
    if trouble.kind == "killed-worker" or trouble.names_a_mechanism:
        return trouble.surged or trouble.is_new or trouble.kind == "killed-worker"
    is_grave = trouble.is_error or (trouble.speaks_of_delay and bool(trouble.blames))
    return is_grave and trouble.figures.before in ("baseline", "earlier")


def _lasts(case: Case, trouble: Trouble) -> bool:
    lasted_s = (trouble.figures.end - (trouble.onset or trouble.figures.first)).total_seconds()
    return bool(lasted_s >= min(impact.LASTING_SHARE * case.incident.covered_s, impact.LASTING_S))


def _ends_its_log(case: Case, trouble: Trouble) -> bool:
    activity = case.incident.activity
    last = activity.loc[activity["instance"] == trouble.event.instance, "time"].max()
    return bool(last - trouble.figures.end <= case.harm.just_before / 4)

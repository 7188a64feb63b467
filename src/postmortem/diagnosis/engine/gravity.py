"""Which errors are harm. Where an access log says how users fared, they must be graver."""

import re

import pandas as pd

from postmortem.analysis.logs import bursts
from postmortem.analysis.requests import impact
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.troubles import Trouble
from postmortem.evidence.services.calls import BY_ROLE

# Lines for each harmed request; fewer cannot account for them. A hundred requests are enough.
ERRORS_A_REQUEST, WARNINGS_A_REQUEST, ENOUGH_REQUESTS = 0.1, 0.5, 100
FLOOD = 50  # lines; so many are no blip, though they end within a minute
GLARING_SHARE = 1 / 3  # of a service's lines are one error, which no one would leave as it is
_ADVICE = re.compile(r"(?i)deprecat|will be removed|not recommended|experimental")
_DYING = re.compile(r"(?i)\bexit|abnormal|shutting down|fatal|abort|terminat|crash")


def is_harm(case: Case, trouble: Trouble) -> bool:
    if _ADVICE.search(trouble.event.pattern) and not trouble.speaks_of_failing:
        return False
    if _is_a_mistyped_password(case, trouble) or _is_of_another_outage(case, trouble):
        return False
    if not case.harm.entry or _begins_as_requests_cease(case, trouble):
        return _stands_out(case, trouble)
    if case.harm.felt and _comes_with_the_harm(case, trouble):
        return True
    if trouble.is_steady:
        return _is_too_bad_to_be_chronic(case, trouble) and not case.harm.has_onset
    return _fails_unseen_by_users(case, trouble) or (trouble.is_fault and not case.harm.felt)


def _is_a_mistyped_password(case: Case, trouble: Trouble) -> bool:
    """A store logs the failed logins of those who look into an incident. A service tries again."""
    is_a_stores = case.incident.directory.role(trouble.service) == "store"
    return trouble.kind == "credentials" and trouble.is_rare and is_a_stores


def _is_of_another_outage(case: Case, trouble: Trouble) -> bool:
    harm, figures = case.harm, trouble.figures
    if not (any(harm.others) and trouble.is_timed):
        return False
    before, after = harm.others
    was_over = before and figures.end < harm.start - (harm.start - before[-1].end) / 2
    return bool(was_over or (after and figures.first > harm.end + (after[0].start - harm.end) / 2))


def _begins_as_requests_cease(case: Case, trouble: Trouble) -> bool:
    """A server that hangs or dies logs no more requests, so its log cannot say that all is well."""
    harm = case.harm
    if harm.felt or trouble.onset is None or trouble.is_rare or not _lasts(case, trouble):
        return False
    last = harm.requests[harm.entry]["time"].max()
    return bool(last - harm.lag - harm.just_before / 4 <= trouble.onset)


def is_glaring(trouble: Trouble) -> bool:
    return bool(trouble.is_error and trouble.figures.share >= GLARING_SHARE)


def _is_too_bad_to_be_chronic(case: Case, trouble: Trouble) -> bool:
    """A log saved in mid-outage has no onset. Nor has a bystander's, so it must be on the way."""
    if case.has_new_failures or (case.harm.entry and case.baseline.has("activity")):
        return False  # whatever can be compared with better times is the better guide
    if not case.harm.entry:
        return trouble.is_fault or trouble.figures.before == "nothing"
    if trouble.is_fault and is_glaring(trouble) and not case.harm.felt:
        return True  # a worker with a full disk is not healthy, whoever calls it
    at_fault = trouble.blames if trouble.is_fault and trouble.blames else trouble.service
    # A store logs little but its clients' errors, so their share says nothing if users are well.
    is_telling = case.harm.felt or case.incident.directory.role(trouble.service) != "store"
    is_grave = trouble.is_fault or bool(is_telling and is_glaring(trouble))
    return _is_called(case, at_fault) and is_grave


def _is_called(case: Case, service: str) -> bool:
    """It is the entry, or more than a guess says that another service calls it."""
    calls = case.incident.calls
    return service in (case.harm.entry, *calls.loc[calls["basis"] != BY_ROLE, "callee"])


def _stands_out(case: Case, trouble: Trouble) -> bool:
    """With only logs to go by, whatever the baseline lacks is worth naming."""
    if trouble.is_steady:
        return _is_too_bad_to_be_chronic(case, trouble)
    if trouble.is_new and case.has_only_churn:
        return False
    if trouble.is_fault or trouble.is_new or not trouble.is_timed:
        return True
    if not trouble.is_error:
        return trouble.surged and trouble.speaks_of_failing
    return (
        trouble.surged
        or trouble.figures.before == "nothing"
        or (bool(case.baseline.runs) and pd.isna(trouble.figures.seen))  # a node that is new
        or (trouble.names_a_mechanism and not trouble.is_rare)
        or _is_a_last_word(case, trouble)
        or _opens_a_surge(case, trouble)
    )


def _opens_a_surge(case: Case, trouble: Trouble) -> bool:
    """A service that dies says so once, and its callers say so a thousand times."""
    if not case.first_surge or not trouble.onset:
        return False
    return bool(abs(case.first_surge - trouble.onset) <= case.harm.lag + case.harm.just_before / 4)


def _comes_with_the_harm(case: Case, trouble: Trouble) -> bool:
    """It begins with the harmed requests, and is as common as they are or comes right before."""
    harm = case.harm
    if not trouble.is_timed:
        return True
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
    assert trouble.onset
    gap = abs(case.harm.start - trouble.onset) - case.harm.lag
    if trouble.names_a_mechanism:
        return bool(gap <= case.harm.just_before)
    is_placed = _is_called(case, trouble.service) or _is_a_last_word(case, trouble)
    return trouble.is_error and is_placed and gap <= case.harm.just_before / 4


def _fails_unseen_by_users(case: Case, trouble: Trouble) -> bool:
    """Failed jobs and dying workers are harm, though no request shows it, once they go on."""
    if trouble.is_rare or trouble.is_steady or not _lasts(case, trouble):
        return False
    if trouble.kind == "killed-worker" or trouble.names_a_mechanism:
        return trouble.surged or trouble.is_new or trouble.kind == "killed-worker"
    is_waiting = trouble.speaks_of_delay and bool(trouble.blames)
    is_grave = trouble.is_error or is_waiting or (trouble.is_new and trouble.may_be_uncaught)
    return is_grave and trouble.figures.before in ("baseline", "earlier")


def _lasts(case: Case, trouble: Trouble) -> bool:
    lasted_s = (trouble.figures.end - (trouble.onset or trouble.figures.first)).total_seconds()
    is_a_flood = trouble.count >= FLOOD and lasted_s >= bursts.SHORTEST_S
    long_s = min(impact.LASTING_SHARE * case.incident.covered_s, impact.LASTING_S)
    return bool(is_a_flood or lasted_s >= long_s)


def _is_a_last_word(case: Case, trouble: Trouble) -> bool:
    """It is fatal; or its log ends with it, and it reads like an end."""
    event = trouble.event
    if event.level == "FATAL" or not (trouble.names_a_mechanism or _DYING.search(event.pattern)):
        return bool(event.level == "FATAL")
    activity = case.incident.activity
    last = activity.loc[activity["instance"] == event.instance, "time"].max()
    return bool(last - trouble.figures.end <= case.harm.just_before / 4)


def is_outweighed(case: Case, trouble: Trouble) -> bool:
    """A line or two of a known failure, beside errors that account for the harm far better."""
    if not trouble.is_timed and not trouble.is_fault:
        timed = (each for each in case.troubles if each.is_timed and each.is_error)
        return any(each.kind == "own-words" and is_harm(case, each) for each in timed)
    if not trouble.is_rare or not trouble.onset:
        return False
    return any(
        is_harm(case, other) and _outweighs(case, other, trouble)
        for other in case.troubles
        if other is not trouble and other.is_error and other.onset
    )


def _outweighs(case: Case, other: Trouble, rare: Trouble) -> bool:
    assert other.onset and rare.onset
    if other.names_a_mechanism:  # as a lack of descriptors also fails a name lookup
        return not other.is_rare and not rare.is_fault and other.service == rare.service
    if other.kind != "own-words":
        return False
    lead = other.onset - rare.onset  # what a fault brings about follows at once
    if case.harm.felt:
        return not other.is_rare and (abs(lead) > 3 * case.harm.lag or not rare.is_error)
    return not rare.is_fault and (lead < -case.harm.lag or not rare.is_error)

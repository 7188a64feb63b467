"""Rules on what the logs say went wrong: known signatures, and each service's own words."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from postmortem import wording
from postmortem.analysis import failures, impact, threads
from postmortem.analysis.messages import FAILURE
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.kinds import KINDS, Standing
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.troubles import Trouble
from postmortem.evidence.directory import addresses_in
from postmortem.symbols import short

ERRORS_A_FAILURE, WARNINGS_A_FAILURE = (
    0.1,
    0.5,
)  # fewer lines cannot account for the failed requests
_HARMLESS = re.compile(r"(?i)deprecat|will be removed|not recommended|consider |experimental")


def _is_fault(trouble: Trouble) -> bool:
    return KINDS[trouble.kind].standing in (Standing.FAULT, Standing.PROOF)


def _is_known(trouble: Trouble) -> bool:
    """It names a mechanism, and does not merely point."""
    return _is_fault(trouble) or KINDS[trouble.kind].priority > KINDS["own-words"].priority


def _speaks_of_failing(trouble: Trouble) -> bool:
    event = trouble.event
    return bool(
        trouble.is_error
        or trouble.signature
        or pd.notna(event.error)
        or FAILURE.search(event.pattern)
    )


def _comes_with_the_harm(case: Case, trouble: Trouble) -> bool:
    """It begins with the harmed requests, and is as common as they are or comes right before."""
    harm = case.harm
    if not harm.felt:
        return False
    harmed = min(each.episode.count for each in harm.felt)
    share = ERRORS_A_FAILURE if trouble.is_error or trouble.signature else WARNINGS_A_FAILURE
    is_common = trouble.count >= max(3, min(share * harmed, 10 / ERRORS_A_FAILURE * share))
    if pd.isna(trouble.event.time):
        return True
    if not harm.has_onset:
        return is_common or (trouble.is_new and trouble.is_error)
    if trouble.onset is None:
        return is_common and trouble.surged
    lead = harm.start - trouble.onset
    if lead > harm.just_before + harm.lag or trouble.onset > harm.end + harm.lag:
        return False
    is_near = abs(lead) <= harm.lag + (
        harm.just_before if trouble.signature else harm.just_before / 4
    )
    # A server may say only once, and late, that it is full.
    is_full = trouble.kind == "limit-reached" and any(
        e.kind != "failed-requests" for e in harm.felt
    )
    return is_common or is_full or (is_near and (trouble.is_error or _is_known(trouble)))


def _lasts(case: Case, trouble: Trouble) -> bool:
    lasted_s = (trouble.figures.end - (trouble.onset or trouble.figures.first)).total_seconds()
    return bool(lasted_s >= min(impact.LASTING_SHARE * case.incident.covered_s, impact.LASTING_S))


def _ends_the_log(case: Case, trouble: Trouble) -> bool:
    own = case.incident.activity[case.incident.activity["instance"] == trouble.event.instance]
    return bool(own["time"].max() - trouble.figures.end <= case.harm.just_before)


def _is_harm(case: Case, trouble: Trouble) -> bool:
    """Where an access log says how users fared, errors must be graver to count."""
    if _HARMLESS.search(trouble.event.pattern) and not (trouble.is_error or trouble.signature):
        return False
    if case.harm.entry:
        is_grave = (
            trouble.is_error or _is_known(trouble) or (trouble.is_overload and trouble.blames != "")
        )
        is_fresh = trouble.surged and (trouble.figures.before != "silence" or _is_known(trouble))
        is_fresh |= (
            trouble.count >= 3
            and not trouble.is_steady
            and (trouble.kind == "killed-worker" or (trouble.is_new and _is_known(trouble)))
        )
        is_sustained = is_fresh and pd.notna(trouble.event.time) and _lasts(case, trouble)
        is_fresh_fault = _is_fault(trouble) and not (
            trouble.is_steady and trouble.count >= failures.FEWEST_FAILURES
        )
        return _comes_with_the_harm(case, trouble) or is_fresh_fault or (is_grave and is_sustained)
    if trouble.is_steady:
        has_onset = any(each.surged for each in case.troubles)
        return _is_fault(trouble) or (trouble.figures.before == "nothing" and not has_onset)
    is_outright = _is_fault(trouble) or (
        _is_known(trouble)
        and trouble.is_error
        and (trouble.count >= 3 or _ends_the_log(case, trouble))
    )
    is_last_word = trouble.event.level == "FATAL" or pd.isna(trouble.event.time)
    return (
        trouble.is_new
        or is_outright
        or is_last_word
        or (trouble.surged and _speaks_of_failing(trouble))
    )


def _who(case: Case, trouble: Trouble) -> tuple[str, str]:
    """The service; or the one instance that has the trouble, and how to say so."""
    activity = case.incident.activity
    peers = activity.loc[activity["service"] == trouble.service, "instance"].nunique()
    if peers > 1 and len(trouble.instances) == 1 and trouble.count >= impact.FEWEST:
        return min(trouble.instances), f"{min(trouble.instances)} alone, of {peers} instances,"
    return "", trouble.service


def _our_frames(case: Case, trouble: Trouble) -> list[str]:
    frames = events.frames_in(trouble.event)
    return list(filter(case.code.owns, frames)) or list(
        filter(None, [case.code.nearest(frames[::-1])])
    )


def _observe(case: Case, trouble: Trouble, kind: str, subject: str, title: str) -> Observation:
    event, (alone, _) = trouble.event, _who(case, trouble)
    # Earlier is stronger. A caller may log its timeout a moment before the callee says why.
    began = trouble.onset or event.time
    late_s = (
        (began - case.incident.span[0]).total_seconds()
        if case.incident.span and pd.notna(began)
        else 0
    )
    late_s -= 0.05 * pd.notna(event.error)
    return Observation(
        kind=kind,
        subject=subject,
        title=title,
        evidence=[case.cite_event(event, "the first of its kind")],
        service=trouble.service,
        instance=min(trouble.instances) if len(trouble.instances) == 1 else "",
        strength=-late_s
        - (KINDS[trouble.kind].standing is Standing.POINTER or trouble.kind == "unreachable"),
        blames=trouble.blames,
        symbols=case.names(_our_frames(case, trouble)[:3]) | ({alone} - {""}),
        routes=trouble.routes,
        quote=f"{event.message}\n{events.exception_line(event) or events.own_words(event)}",
        onset=trouble.onset,
        end=None
        if pd.isna(trouble.figures.end)
        else trouble.figures.end + pd.Timedelta(seconds=trouble.figures.step_s),
        figures={"count": trouble.count},
        where={"pattern": event.pattern} if pd.notna(event.time) else {},
        table="" if pd.notna(event.time) else "untimed",
    )


@rule("New or surging errors", needs="exemplars")
def errors(case: Case) -> Outcome:
    found = [
        _logged(case, each)
        for each in case.troubles
        if _is_harm(case, each)
        or (each.surged and failures.is_failure(pd.DataFrame([each.event])).all())
    ]
    activity = case.incident.activity
    chronic = failures.failure_count(activity)
    if found or not chronic:
        return found or Cleared(
            f"no warning or error in {wording.count(activity['count'].sum(), 'event')}"
        )
    rate = wording.number(chronic / case.incident.covered_s)
    return Cleared(
        f"{wording.count(chronic, 'warning or error', 'warnings and errors')} ({rate} a second),"
        " none of them surging"
    )


def _logged(case: Case, trouble: Trouble) -> Observation:
    row, words = trouble.figures, wording.clip(events.own_words(trouble.event), 130)
    title = f"{trouble.service} logged “{words}” {wording.count(trouble.count, 'time')}"
    title = title.replace(" 1 time", " once") if trouble.count == 1 else title
    if trouble.is_new:
        title += ", and never in the baseline"
    elif trouble.surged and row.rate_before:
        before = "in the baseline" if row.before == "baseline" else "before"
        title += f": {wording.number(row.rate)} a second, against {wording.number(row.rate_before)} {before}"
    elif trouble.surged:
        title += ", and never before"
    kind = "overload-errors" if trouble.is_overload else "new-errors"
    found = _observe(
        case, trouble, kind if _is_harm(case, trouble) else "new-warnings", _subject(trouble), title
    )
    return replace(
        found,
        strength=trouble.count * (1000 if trouble.is_error else 1),
        threads=_thread_families(case, trouble.event.text),
    )


def _subject(trouble: Trouble) -> str:
    event = trouble.event
    return events.readable(event.pattern) + (f" ({event.error})" if pd.notna(event.error) else "")


def _thread_families(case: Case, text: str) -> frozenset[str]:
    """The families of dumped threads that a line names."""
    names = {
        threads.family(name) for name in case.incident.threads["thread"].unique() if len(name) > 5
    }
    return frozenset(family for family in names if family in threads.family(text[:200]))


@rule("Known failures, such as a limit reached", needs="exemplars")
def signatures(case: Case) -> Outcome:
    known = [each for each in case.troubles if each.signature and _is_known(each)]
    found = [each for trouble in known for each in _known(case, trouble)]
    count = wording.count(len(case.incident.plugin.signatures), "known message")
    return found or Cleared(
        f"every event was matched against {count}, and none that names a fault is new"
    )


def _known(case: Case, trouble: Trouble) -> Iterator[Observation]:
    assert trouble.signature
    service = trouble.blames if trouble.signature.about and trouble.blames else trouble.service
    alone, _ = _who(case, trouble)
    subject, title = trouble.signature.spell(events.text_of(trouble.event), alone or service)
    found = _observe(
        case, trouble, trouble.kind if _is_harm(case, trouble) else "note", subject, title
    )
    frames = [frame for frame in _our_frames(case, trouble) if case.code.owns(frame)]
    title += f", in {short(frames[0])}" if frames else ""
    title += f", on {alone} alone" if alone and service == trouble.service else ""
    yield replace(
        found,
        tentative=trouble.count < 3 and not trouble.is_error and not _is_fault(trouble),
        title=f"{title}: “{wording.clip(_matching_words(trouble), 130)}”",
        service=service,
        instance=found.instance if service == trouble.service else "",
        next_step=trouble.signature.next_step,
        blames="",
    )


def _matching_words(trouble: Trouble) -> str:
    assert trouble.signature
    pattern, words = re.compile(trouble.signature.match), events.own_words(trouble.event)
    lines = [words, *events.text_of(trouble.event).split("\n")]
    line = next(filter(pattern.search, lines), words).strip()
    found = pattern.search(line)
    start = (
        line.rfind(" ", 0, found.start() - 40) + 1
        if found and found.end() > 120 and found.start() > 40
        else 0
    )
    return "…" * bool(start) + line[start:]


@rule("A service's own words", needs="exemplars")
def own_words(case: Case) -> Outcome:
    said = [each for each in case.troubles if not _is_known(each) and _is_harm(case, each)]
    return [_said(case, each) for each in said] or Cleared(
        "no service reports a failure that is new"
    )


def _said(case: Case, trouble: Trouble) -> Observation:
    event, frames, (_, who) = trouble.event, _our_frames(case, trouble), _who(case, trouble)
    words = wording.clip(events.own_words(event), 150)
    if events.exception_line(event):
        where = f" in {' ← '.join(map(short, frames[:2]))}" if frames else ""
        title = f"{who} fails with “{words}”{where}, logged as “{wording.clip(event.message, 100)}”"
    else:
        title = f"{who} reports “{words}”"
    # One broken connection is what any restart leaves, and yields to words that go on.
    is_passing = trouble.kind == "timeout" and trouble.count < 3
    is_passing &= any(each.surged and each.kind == "own-words" for each in case.troubles)
    subject = short(frames[0]) if frames and case.code.owns(frames[0]) else _subject(trouble)
    found = replace(
        _observe(case, trouble, trouble.kind, subject, title),
        tentative=not trouble.is_error or trouble.is_steady or is_passing,
        next_step=(trouble.signature and trouble.signature.next_step)
        or f"Read the code that {'raises' if frames else 'logs'} this, and what changed in its input.",
    )
    if is_passing:
        return replace(found, strength=float("-inf"))
    if trouble.kind == "unreachable":
        return _unreachable(case, trouble, found)
    # Whatever a proxy waits for is the system itself, so the trail never ends there.
    is_proxy = case.incident.directory.role(trouble.service) == "proxy"
    is_outside = not case.incident.directory.role(found.blames)
    return replace(found, blames="") if is_proxy and is_outside else found


def _unreachable(case: Case, trouble: Trouble, found: Observation) -> Observation:
    """A service whose log ends there is down. One that goes on was called in the wrong place."""
    callee, (_, who) = trouble.blames, _who(case, trouble)
    words = wording.clip(events.own_words(trouble.event), 150)
    address = next((each.spelt for each in addresses_in(found.quote)), "")
    logged, activity = (
        t[t["service"] == callee] for t in (case.incident.exemplars, case.incident.activity)
    )
    since = (trouble.onset or trouble.figures.first) + case.harm.lag
    served = activity.loc[activity["is_request"] & (activity["time"] > since), "count"].sum()
    is_serving = served >= trouble.count / 2
    if is_serving and address:
        return replace(
            found,
            subject=address,
            title=f"{who} calls {address} and is refused, while {callee} goes on answering: “{words}”",
            next_step=f"Compare the address of {callee} that it is configured with against a working one.",
            blames="",
        )
    if not callee:
        return found
    last = logged[logged["time"] <= since].tail(1)
    return replace(
        found,
        subject=callee,
        title=f"{callee} is down or unreachable, and {who} reports “{words}”",
        evidence=[
            *found.evidence,
            *(case.cite_event(e, f"what {callee} last logged") for e in last.itertuples()),
        ],
        next_step=f"Find out why {callee} stopped listening, from its last lines and its supervisor's.",
        service=callee,
        instance="",
        blames="",
        strength=float("-inf") if len(logged) else found.strength,  # its own words say more
    )

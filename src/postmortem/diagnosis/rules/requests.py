"""Rules on requests: what users felt, and which services behind the entry felt it too."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from postmortem import wording
from postmortem.analysis import impact
from postmortem.analysis.differences import differences
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine.harm import FEWEST_REQUESTS, Harmed
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, Unchecked, rule
from postmortem.evidence.calls import BY_ROLE

MOST_OF_THEM, MINORITY = 0.9, 0.6  # of the harmed requests have a value, and of the others at most
SILENT_REQUESTS = 15  # were due, for none to be more than chance
COVERS = 0.5  # of the harm's duration; a callee that recovered sooner only set it off
_HOW_IT_ENDED = r"termination|flags|details|code|error|upstream_|cache|^(?:file|log|path|trace_id)$"


@rule("Failed, slow or missing requests", needs="traffic")
def harmed_requests(case: Case) -> Outcome:
    harm = case.harm
    if not harm.entry:
        return Unchecked(f"an access log with {FEWEST_REQUESTS} requests or more")
    if harm.felt:
        return [_felt(case, each) for each in harm.felt]
    rows = harm.requests[harm.entry]
    failed, total = rows["count"][impact.is_failed(rows)].sum(), rows["count"].sum()
    slower = ", and none stayed slower than usual" if rows["duration_s"].notna().any() else ""
    return Cleared(f"{failed:,} of {total:,} requests at {harm.entry} failed{slower}")


def set_apart_by(harmed: Harmed) -> pd.DataFrame:
    """Against the requests that were served meanwhile, leaving out fields that state the outcome."""
    rows = harmed.rows.drop(columns=[*harmed.rows.filter(regex=_HOW_IT_ENDED), "usual_s"])
    return differences(rows, harmed.others)


def _mostly(harmed: Harmed) -> pd.DataFrame:
    table = set_apart_by(harmed)
    return table[(table["harmed_share"] >= MOST_OF_THEM) & (table["others_share"] <= MINORITY)]


def _routes(harmed: Harmed) -> frozenset[str]:
    """None where it is most of them, which tells nothing."""
    counts = harmed.rows.groupby("route")["count"].sum()
    return frozenset(counts.index[counts >= 0.05 * counts.sum()])


def _what_happened(harmed: Harmed) -> str:
    rows = harmed.rows
    if harmed.kind == "slow-requests":
        took, usual = (wording.duration(rows[name].median()) for name in ("duration_s", "usual_s"))
        return f"were slow, at {took} against a usual {usual}"
    statuses = rows.groupby(rows["status"].fillna(0))["count"].sum().sort_values(ascending=False)
    common = statuses.index[statuses >= 0.1 * statuses.sum()]
    return f"failed with {wording.listing(str(status or 'no answer') for status in common)}"


def _observe(case: Case, service: str, harmed: Harmed, kind: str) -> Observation:
    episode, rows = harmed.episode, harmed.rows
    if harmed.kind == "missing-requests":
        gap = wording.duration((episode.end - episode.start).total_seconds())
        title = f"{service} logged {episode.total:,} requests in {gap}, where {episode.count:,} were due"
        cited, note = harmed.others.iloc[-1], "the last before the gap"
    else:
        share, mostly = wording.percent(episode.count / episode.total), _mostly(harmed).head(1)
        title = f"{episode.count:,} of {episode.total:,} requests at {service} ({share}) {_what_happened(harmed)}"
        for each in mostly.itertuples():
            part = "all" if each.harmed_share == 1 else wording.percent(each.harmed_share)
            title += f", {part} of them with {each.column} {wording.clip(str(each.value), 60)}"
        cited, note = rows.iloc[0], "the first of them"
    statuses = rows["status"].dropna().unique()
    return Observation(
        kind=kind,
        subject=f"status {statuses[0]}" if harmed.kind == "refused-requests" else "requests",
        title=title,
        evidence=[case.cite(cited, note)],
        service=service,
        strength=episode.count,
        routes=_routes(harmed),
        onset=episode.start if episode.has_onset else None,
        end=episode.end,
        figures={"harmed": episode.count, "requests": episode.total},
        where={"status": str(statuses[0])} if len(statuses) == 1 else {},
    )


def _felt(case: Case, harmed: Harmed) -> Observation:
    found = _observe(case, case.harm.entry, harmed, harmed.kind)
    if harmed.kind == "refused-requests":
        return found
    upstreams = harmed.rows["upstream"].dropna().map(case.incident.directory.at).dropna()
    return replace(found, blames=next(iter(upstreams.mode()), ""))


@rule("One instance failing alone", needs="traffic")
def one_instance(case: Case) -> Outcome:
    found = [each for name in case.harm.harmed for each in _fell_silent(case, name)]
    found += [each for name in case.harm.harmed for each in _alone(case, name)]
    return found[:1] or Cleared("no replica or upstream has more than its share of harmed requests")


def _fell_silent(case: Case, service: str) -> Iterator[Observation]:
    """A replica that hangs or dies logs nothing, while its peers go on."""
    if not case.harm.felt:
        return
    calm, during = (
        rows.groupby("instance")["count"].sum()
        for rows in (case.harm.calm(service)[0], case.harm.during(service))
    )
    due = calm / calm.sum() * during.sum()
    answered = during.reindex(calm.index, fill_value=0)
    silent = calm.index[(due >= SILENT_REQUESTS) & (answered <= 0.1 * due)]
    for name in silent.intersection(case.harm.requests[service]["instance"])[:1]:
        rows = case.harm.requests[service]
        last = rows[(rows["instance"] == name) & (rows["time"] <= case.harm.start)].tail(1)
        yield Observation(
            kind="one-instance",
            subject=name,
            title=(
                f"Only {name} stopped answering: it logged {answered[name]:,} requests during the"
                f" harm, where {due[name]:,.0f} were due"
            ),
            evidence=[case.cite(row, "its last request before") for _, row in last.iterrows()],
            next_step=f"Take {name} out of rotation, and see whether it hangs or has died.",
            service=service,
            instance=name,
            strength=1,
            symbols=frozenset([name]),
            where={"instance": name},
        )


def _alone(case: Case, service: str) -> Iterator[Observation]:
    for harmed in case.harm.harmed[service] if case.harm.felt else ():
        table = _mostly(harmed) if len(harmed.rows) else pd.DataFrame(columns=["column"])
        for each in table[table["column"].isin(["upstream", "instance"])].head(1).itertuples():
            peers = pd.concat([harmed.rows, harmed.others])
            # An upstream that serves routes of its own is another service, and no replica.
            if peers.loc[peers["route"].isin(harmed.rows["route"]), each.column].nunique() < 2:
                continue
            owner = case.incident.directory.at(each.value) if each.column == "upstream" else service
            found = _observe(case, service, harmed, "one-instance")
            served = each.harmed + each.others
            yield replace(
                found,
                subject=each.value,
                title=(
                    f"Only {each.value} is harmed: {each.harmed:,} of its {served:,} requests"
                    f" {_what_happened(harmed)}"
                ),
                next_step=f"Take {each.value} out of rotation, and compare it with its peers.",
                service=owner or service,
                instance=each.value,
                symbols=frozenset([each.value]),
                where={},
            )


@rule("A slow or failing service behind the entry", needs="traffic")
def inner_services(case: Case) -> Outcome:
    harm = case.harm
    inner = [name for name in harm.requests if name != harm.entry]
    if not inner:
        return (
            Cleared("no other service logs its requests")
            if not harm.felt
            else Unchecked(
                f"the access logs of the services that {harm.entry} calls, with durations"
            )
        )
    found = [
        _behind(case, name, harmed)
        for name in inner
        for harmed in harm.harmed[name]
        if harmed.kind not in ("refused-requests", "missing-requests")
    ]
    return found or Cleared(f"{wording.listing(inner)} answered as usual")


def _behind(case: Case, service: str, harmed: Harmed) -> Observation:
    harm = case.harm
    is_slow = harmed.kind in ("slow-requests", "timed-out-requests")
    found = _observe(case, service, harmed, "slow-service" if is_slow else "failing-service")
    if not harm.felt or not _covers(case, harmed):
        is_harm = not is_slow and harmed.episode.lasts and not harm.felt
        return replace(found, kind="new-errors" if is_harm else "note")
    if not _is_a_leaf(case, service):
        return found
    where = f" {min(found.routes)}" if len(found.routes) == 1 else ""
    return replace(
        found,
        kind="slow-dependency" if is_slow else "failing-dependency",
        subject=service,
        title=(
            f"The {service} service {'stopped answering' if is_slow else 'fails'}{where}"
            f"{' in time' * is_slow}: {harmed.episode.count:,} of its {harmed.episode.total:,}"
            f" requests {_what_happened(harmed)}"
        ),
        next_step=f"Look into {service}, and give the calls to it a timeout and a fallback.",
        strength=float("-inf"),  # its own words, if it has any, say more
        routes=frozenset(),  # they are its own, and not those that users ask for
    )


def _covers(case: Case, harmed: Harmed) -> bool:
    harm, episode = case.harm, harmed.episode
    shared = min(harm.end, episode.end + harm.lag) - max(harm.start, episode.start - harm.lag)
    return bool(shared >= COVERS * (harm.end - harm.start))


def _is_a_leaf(case: Case, service: str) -> bool:
    """It is called on the side, and there is nothing more to read of it than its logs."""
    calls = case.incident.calls
    is_passed_to = calls["callee"].eq(service) & (
        calls["basis"].isin(["routes", "upstream"])
        | calls["caller"].map(case.incident.directory.role).eq("proxy")
    )
    calls_on = calls["caller"].eq(service) & (calls["basis"] != BY_ROLE)
    troubled = {each.service for each in case.troubles if each.surged}
    has_callee = (
        calls_on & calls["callee"].isin(troubled | {n for n, h in case.harm.harmed.items() if h})
    ).any()
    return (
        not is_passed_to.any() and not has_callee and not case.incident.only(service=service).unread
    )

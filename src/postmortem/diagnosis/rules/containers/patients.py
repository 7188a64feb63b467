"""The containers and other objects that may be unwell, each with its signs."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from postmortem import wording
from postmortem.analysis import containers
from postmortem.analysis.containers import BACKS_OFF, RECENT_S
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.rules.containers import facts
from postmortem.diagnosis.rules.containers.ailments import Sign, first_match

MOST_ALIKE = 5  # containers of one service in one state that are looked at
UNSTARTED_S = 60  # after which one warning is enough to show why a pod has not started
LONGEST_SIGN = 1500  # characters
_LOST = "node not ready"
_OF_A_NODE = re.compile(r"Node|Kubelet")
_STOPPED = re.compile(r"Killing: Stopping container")
_KILLED = re.compile(r"Killing: Container \S+ failed")
_KINDS = {"persistentvolumeclaim": "claim", "horizontalpodautoscaler": "autoscaler"}


@dataclass(frozen=True)
class Patient:
    row: Any  # its container, or else its last event
    signs: Sequence[Sign]
    facts: Mapping[str, str]
    stage: str = ""
    health: str = ""  # known only of a container


@dataclass(frozen=True)
class Ward:
    case: Case

    @cached_property
    def containers(self) -> pd.DataFrame:
        incident = self.case.incident
        logged_until = incident.span and incident.span[1]
        rows = containers.health(incident.containers, incident.cluster_events, logged_until)
        is_restarted = (rows["health"] == "well") & self._has_ended_meanwhile(rows)
        return rows.assign(health=rows["health"].mask(is_restarted, "restarted"))

    @cached_property
    def events(self) -> dict[str, list[Any]]:
        """By object. A pod that was made again under its old name begins anew."""
        incident = self.case.incident
        found: dict[str, list[Any]] = {}
        for event in containers.with_ages(
            incident.cluster_events, incident.containers
        ).itertuples():
            own = found.setdefault(event.object, [])
            if event.reason == "Scheduled":
                own[:] = [each for each in own if each.ago_s <= event.ago_s]
            own.append(event)
        return found

    @cached_property
    def _lost_nodes(self) -> str:
        nodes = (own for name, own in self.events.items() if name.startswith("node/"))
        found = filter(None, (first_match(list(map(_sign, own)), "", {}) for own in nodes))
        lost = (each.sign.row.instance for each in found if each.ailment.subject == _LOST)
        return wording.listing(sorted(lost), 3)

    def _has_ended_meanwhile(self, rows: pd.DataFrame) -> pd.Series:
        """Logs can show a restart to be of the incident, where no event does."""
        harm, span = self.case.harm, self.case.incident.span
        if harm.felt:
            return rows["finished"] >= harm.start - harm.just_before - harm.lag
        if not span:
            return pd.Series(False, rows.index)
        return (rows["finished"] - span[1]).dt.total_seconds().abs() <= RECENT_S

    def of_containers(self) -> Iterator[Patient]:
        rows = self.containers[self.containers["health"].isin(["down", "restarted", "starting"])]
        alike = rows.groupby(["service", "container", "health", "reason"], dropna=False)
        for row in alike.head(MOST_ALIKE).itertuples():
            signs = [*self._around(row), *self._own_events(row), *self._of_its_state(row)]
            known = facts.of(row, self.case.incident.config) | {"lost": self._lost_nodes}
            yield Patient(row, signs, known, _stage(row), row.health)

    def of_events(self) -> Iterator[Patient]:
        """What is known by its events alone. A pod that a list of its service lacks is gone."""
        listed = set(self.containers["service"])
        of_jobs = [e for name, own in self.events.items() if name.startswith("job/") for e in own]
        deleted = {e.message.rpartition(" ")[2] for e in self._with_reason("SuccessfulDelete")}
        for whole_name, events in self.events.items():
            (kind, _, name), last = whole_name.partition("/"), events[-1]
            if kind != "node" and all(each.level == "Normal" for each in events):
                continue
            if kind == "job":  # a CronJob's next run may have gone well
                later = (e for e in of_jobs if e.service == last.service and e.level == "Normal")
                events = sorted({*events, *later}, key=lambda e: (-e.ago_s, e.Index))
            signs = list(map(_sign, events))
            is_pod = kind in ("pod", "")
            if is_pod and (last.service in listed or _was_stopped(signs, name in deleted)):
                continue
            if is_pod and _is_in_trouble(signs):
                signs = [each._replace(times=math.inf) for each in signs]
            who = f"The {_KINDS.get(kind, kind)} {name}" if name else f"A pod of {last.service}"
            known = {"who": who, "name": name, "service": last.service, "previous": "--previous"}
            yield Patient(last, signs, known | {"pod" if is_pod else kind: name or "POD"})

    def _with_reason(self, reason: str) -> Iterator[Any]:
        return (each for own in self.events.values() for each in own if each.reason == reason)

    def _own_events(self, row: Any) -> Iterator[Sign]:
        """Without those that name another container of its pod, or only another's image."""
        others = self.containers[self.containers["pod"] == row.pod].drop(row.Index)
        names = [rf"[Cc]ontainer:? {re.escape(n)}(?![\w-])" for n in others["container"].dropna()]
        names += [re.escape(f'"{image}"') for image in set(others["image"].dropna()) - {row.image}]
        events = self.events.get(f"pod/{row.pod}", ())
        signs = [_sign(e) for e in events if not any(re.search(n, e.message) for n in names)]
        is_stuck = _stage(row) != "running" and row.age_s > UNSTARTED_S
        is_felt = row.health == "restarted" and self.case.harm.felt
        is_sure = row.health == "down" or is_stuck or is_felt or _was_just_killed(signs)
        for sign in signs:
            if sign.row.reason == "Restarted":
                yield sign._replace(times=self._restarts(row))
            else:
                yield sign._replace(times=math.inf, ago_s=0) if is_sure else sign

    def _around(self, row: Any) -> Iterator[Sign]:
        """What ails its node, or the claim that it waits for. One that exits has other trouble."""
        if row.health == "restarted" or (pd.notna(row.exit_code) and row.reason == BACKS_OFF):
            return
        on_its_node = self.events.get(f"node/{row.node}", ())
        yield from (_sign(each) for each in on_its_node if _OF_A_NODE.match(each.reason))
        own = self.events.get(f"pod/{row.pod}", ())
        if any("unbound" in each.message for each in (*own, row)):
            failed = [*self._with_reason("ProvisioningFailed"), *self._with_reason("FailedBinding")]
            is_the_only = len({each.object for each in failed}) == 1
            claims = (each for each in failed if is_the_only or row.service in each.object)
            yield from (_sign(each)._replace(times=math.inf) for each in claims)

    def _of_its_state(self, row: Any) -> Iterator[Sign]:
        is_running, has_ended = row.state == "running", row.state == "terminated"
        if row.health == "down":
            state = "running, but not ready" if is_running else row.reason or row.state.title()
            yield Sign(f"State: {state}", math.inf, 0, row)
        if row.state == "terminating":  # how it ended does not say why it is still there
            return
        has_exited = pd.notna(row.exit_code) or row.last_reason == "OOMKilled"
        if has_exited and not (is_running and self._ended_long_ago(row)):
            reason = row.reason if has_ended else row.last_reason
            code = "" if pd.isna(row.exit_code) else f"exit code {row.exit_code}: "
            text = _on_one_line(f"{reason}: {code}{row.message}")
            is_past = is_running and pd.notna(row.restarted_s) and not self.case.harm.felt
            times = self._restarts(row) if is_running else math.inf
            yield Sign(text, times, row.restarted_s if is_past else 0, row)
        if row.reason:
            yield Sign(_on_one_line(f"{row.reason}: {row.message}"), math.inf, 0, row)

    def _ended_long_ago(self, row: Any) -> bool:
        has_events = any(each.ago_s for each in self.events.get(f"pod/{row.pod}", ()))
        is_unheard_of = has_events and not row.restarted_s <= RECENT_S
        return row.health != "restarted" and (is_unheard_of or row.ended_s > RECENT_S)

    def _restarts(self, row: Any) -> float:
        """One is enough where users were harmed. Those of a long life are no loop."""
        is_felt = self.case.harm.felt and not row.restarted_s > RECENT_S
        if is_felt or (row.restarts > 1 and row.restarted_s <= UNSTARTED_S):
            return math.inf
        return 1 if row.age_s > containers.BYGONE_S * row.restarts else int(row.restarts)


def _sign(event: Any) -> Sign:
    return Sign(_on_one_line(f"{event.reason}: {event.message}"), event.count, event.ago_s, event)


def _on_one_line(text: str) -> str:
    return re.sub(r"\s+", " ", text)[:LONGEST_SIGN]


def _was_stopped(signs: Sequence[Sign], is_deleted: bool) -> bool:
    is_stopped = is_deleted or any(_STOPPED.match(each.text) for each in signs)
    return is_stopped and not any(each.row.reason == "Evicted" for each in signs)


def _is_in_trouble(signs: Sequence[Sign]) -> bool:
    """`get events` gives no counts, but shows a pod that never started or that a probe kills."""
    reasons = {each.row.reason: each.ago_s for each in signs}
    waited_s = max(reasons.get("Scheduled", 0), reasons.get("FailedScheduling", 0))
    return _was_just_killed(signs) or (waited_s > UNSTARTED_S and "Started" not in reasons)


def _was_just_killed(signs: Sequence[Sign]) -> bool:
    return any(_KILLED.match(each.text) and each.ago_s <= containers.STARTING_S for each in signs)


def _stage(row: Any) -> str:
    if row.state == "terminating":
        return "deleting"
    if row.state == "pending" and pd.isna(row.node):
        return "scheduling"
    is_unstarted = row.state in ("pending", "waiting") and row.reason != BACKS_OFF
    return "creating" if is_unstarted else "running"

"""What a finding may say of a container: who it is, its state, and how it is set up."""

from typing import Any

import pandas as pd

from postmortem import wording

_PROBES = ("liveness", "readiness", "startup")


def of(row: Any, config: pd.DataFrame) -> dict[str, str]:
    """By the names that the table of ailments uses. What is unknown is left out."""
    own = config.loc[config["instance"] == row.pod, ["key", "value"]]
    stated = {key.removeprefix(f"{row.container}."): value for key, value in own.values}
    requests = [key for key in stated if key.startswith("requests.")]
    probes = {name: stated.get(f"{name}Probe") for name in _PROBES}
    facts = {
        "who": _who(row),
        "previous": "--previous" if row.restarts and row.state != "terminated" else "",
        "limit": stated.get("limits.memory"),
        "requests": wording.listing(f"{stated[k]} {k.partition('.')[2]}" for k in requests),
        "selector": stated.get("nodeSelector"),
        "command": wording.clip(f"{stated.get('command', '')} {stated.get('args', '')}", 70),
        **{name: f"({_asks(probe)})" for name, probe in probes.items() if probe},
        **{key: getattr(row, key) for key in ("service", "pod", "container", "image", "node")},
    }
    return {name: text.strip() for name, text in facts.items() if isinstance(text, str)}


def state_of(row: Any) -> str:
    """In few words, since JSON spreads it over many lines."""
    has_ended = row.state == "terminated"
    ended = "exit code" if has_ended else f"last {row.last_reason or 'ended'} with exit code"
    parts = (
        " ".join(filter(None, [row.state, row.reason])),
        "not ready" if row.state == "running" and not row.ready else "",
        "" if pd.isna(row.exit_code) else f"{ended} {row.exit_code}",
        wording.count(row.restarts, "restart") if row.restarts else "",
    )
    return f"{row.pod}: {', '.join(filter(None, parts))}"


def _who(row: Any) -> str:
    if row.state in ("pending", "terminating") or row.reason in ("Evicted", "DeadlineExceeded"):
        return f"The pod {row.pod}"
    if pd.isna(row.container):
        return f"An init container of {row.pod}" if row.is_init else f"The pod {row.pod}"
    who = f"The {'init container' if row.is_init else 'container'} {row.container}"
    return who if row.container == row.service else f"{who} of {row.service}"


def _asks(probe: str) -> str:
    return wording.clip(probe.partition(" delay=")[0], 60)

"""The alerts, pages and chat that belong on the incident's timeline."""

import pandas as pd

from postmortem import wording
from postmortem.diagnosis.model import Diagnosis
from postmortem.evidence.model import Evidence

BEFORE, AFTER = pd.Timedelta(minutes=30), pd.Timedelta(hours=1)
MOST_OF_A_KIND = 10


def notices_near(incident: Evidence, diagnosis: Diagnosis) -> pd.DataFrame:
    """The rows in or near the incident's span, oldest first. Where nothing gives one, all are."""
    rows = incident.notices.dropna(subset="time").sort_values("time", kind="stable")
    impact = diagnosis.impact
    stated = (impact.start, impact.end) if impact else ()
    ends = [pd.Timestamp(time) for time in (*stated, *(incident.span or ())) if time]
    return rows[rows["time"].between(min(ends) - BEFORE, max(ends) + AFTER)] if ends else rows


def notice_moments(incident: Evidence, diagnosis: Diagnosis) -> list[tuple[object, str, str]]:
    """When, its part in the story, and what was said. What is repeated is told once."""
    rows = notices_near(incident, diagnosis).drop_duplicates(["kind", "who", "text"])
    moments: list[tuple[object, str, str]] = []
    for kind, own in rows.groupby("kind"):
        told, rest = own.iloc[:MOST_OF_A_KIND], own.iloc[MOST_OF_A_KIND:]
        said = (told["who"] + ": " + told["text"]).fillna(told["text"])
        part = str(kind).capitalize()
        moments += [
            (time, part, wording.clip(text, 200))
            for time, text in zip(told["time"], said, strict=True)
        ]
        if len(rest):
            moments.append((rest["time"].iloc[0], part, f"{len(rest):,} more from here on"))
    return moments

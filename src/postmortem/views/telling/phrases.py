"""A diagnosis in sentences, so that the report and the terminal say the same."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from postmortem import wording
from postmortem.diagnosis.model import Citation, Diagnosis, Finding, Impact, Remark, Unread
from postmortem.views.telling.stories import Story

WIDEST_LINE = 300  # characters, in an excerpt

_WITHOUT_A_CAUSE = {
    "open": "There was harm, but this evidence does not show its cause.",
    "healthy": "Nothing that was read shows harm or a fault.",
    "unknown": "Nothing that was read could show harm. That takes logs or metrics.",
}


def verdict(diagnosis: Diagnosis) -> str:
    if diagnosis.verdict == "healthy" and diagnosis.analyst.dismissed:
        return "But for what the analyst dismissed, nothing that was read shows harm or a fault."
    if diagnosis.verdict == "unknown" and diagnosis.analyst.analysis_verdict == "explained":
        return "The analyst dismissed the cause, and nothing else that was read shows a fault."
    lost = [each.file for each in diagnosis.unread if each.may_hide_harm]
    if lost and diagnosis.verdict == "unknown":
        return f"What was read shows no harm, but {file_names(lost)} could not be read."
    if not (causes := diagnosis.with_role("cause")):
        return _WITHOUT_A_CAUSE[diagnosis.verdict]
    services = wording.listing(dict.fromkeys(each.service for each in causes if each.service))
    where = f"in {services}" if services else "below"
    if len(causes) > 1:
        return f"There are {len(causes)} separate causes, {where}."
    if is_the_analysts(causes[0]):
        return f"The analyst names the cause, {where}."
    is_doubtful = causes[0].confidence == "low" and not causes[0].analyst
    return f"The {'likeliest cause' if is_doubtful else 'cause'} is {where}."


def is_the_analysts(cause: Finding) -> bool:
    return cause.analyst in ("chosen", "written")


def standing(cause: Finding) -> str:
    """How far, and by whom, it is held to be the cause."""
    by = f"{cause.analyst} by the analyst" if cause.analyst else ""
    rated = "" if is_the_analysts(cause) else f"{cause.confidence} confidence"
    return ", ".join(filter(None, [rated, by]))


def impact(harm: Impact) -> str:
    """Empty where no request was counted as harmed."""
    counts = {"failed": harm.failed, "were slow": harm.slow}
    parts = [
        f"{count:,} {fate} ({wording.percent(count / harm.requests)})"
        for fate, count in counts.items()
        if count and harm.requests
    ]
    if not parts:
        return ""
    whole = f"{harm.requests:,} requests at {harm.service} while it lasted"
    return f"Of {whole}, {wording.listing(parts)}."


def seconds_between(start: datetime, end: datetime) -> float:
    """As the two are printed, which is to the second."""
    return (end.replace(microsecond=0) - start.replace(microsecond=0)).total_seconds()


def period(start: datetime, end: datetime) -> str:
    last = wording.clock(end) if start.date() == end.date() else wording.moment(end)
    seconds = seconds_between(start, end)
    return f"{start:%Y-%m-%d %H:%M:%S} to {last}" + (
        f" ({wording.duration(seconds)})" if seconds else ""
    )


def when(harm: Impact) -> str:
    if not harm.start:
        return ""
    start = datetime.fromisoformat(harm.start)
    if not harm.end:
        return f"From {wording.moment(start)}."
    return f"{period(start, datetime.fromisoformat(harm.end))}."


def heading(label: str, finding: Finding) -> str:
    """Such as “Cause in api (api-2)”."""
    if not finding.service:
        return label
    instance = "" if finding.instance in ("", finding.service) else f" ({finding.instance})"
    return f"{label} in {finding.service}{instance}"


def confidence(finding: Finding) -> str:
    """Empty for a cause that is a person's, as the analysis has not rated it."""
    if is_the_analysts(finding):
        return ""
    return f"{finding.confidence.capitalize()}: {finding.basis}."


def set_off_by(story: Story) -> list[str]:
    return [_trigger(each, story.cause) for each in story.triggers]


def untied(changes: list[Finding]) -> str:
    """That no trigger is known, with the last change that merely came first."""
    if not changes:
        return "The evidence shows none."
    latest = max(changes, key=lambda each: each.onset or "")
    change = f"{latest.title}{_at(latest)}"
    return f"The evidence shows none. Only time ties the last change to the harm: {change}."


def _at(finding: Finding) -> str:
    return f" at {wording.clock(datetime.fromisoformat(finding.onset))}" if finding.onset else ""


def _trigger(change: Finding, cause: Finding) -> str:
    ties = "".join(f"; {link.because}" for link in change.links if link.to == cause.id)
    return f"{change.title}{_at(change)}{ties}."


def place(citation: Citation) -> str:
    return citation.file + (f":{citation.line}" if citation.line else "")


def excerpt(citation: Citation, subject: str, most: int) -> Citation:
    """A few lines of a quote: the first, then from where it names the subject.

    A Python traceback says last what was raised, and where.
    """
    first, *rest = (line.strip() for line in citation.quote.split("\n"))
    rest = [line for line in rest if line.strip("^~")]
    named = 0 if subject in first else next((n for n, e in enumerate(rest) if subject in e), 0)
    if any(line.startswith('File "') for line in rest) and not rest[-1].startswith('File "'):
        named = max(len(rest) - most + 1, 0)
    kept = rest[named : named + most - 1]
    if named and kept:
        kept[0] = f"… {kept[0]}"
    lines = (wording.clip(line, WIDEST_LINE) for line in [first, *kept])
    return replace(citation, quote="\n".join(lines))


def by_reason(unread: Iterable[Unread]) -> dict[str, list[str]]:
    """The unread files under each reason, the commonest reason first."""
    files = defaultdict(list)
    for each in unread:
        files[each.because].append(each.file)
    return dict(sorted(files.items(), key=lambda item: -len(item[1])))


def remarks(remarks: Iterable[Remark]) -> list[str]:
    """Each once, with all the files that it is about."""
    files = defaultdict(list)
    for each in remarks:
        files[each.text].append(each.file)
    return [f"{file_names(names)}: {text}" for text, names in files.items()]


def file_names(files: list[str], most: int = 4) -> str:
    """Every phase and replica has the same files, so several go by their last names alone."""
    if len(files) <= most:
        return wording.listing(files, most)
    names = list(dict.fromkeys(file.rpartition("/")[2] for file in files))
    return ", ".join(names[:most]) + (" and others" if names[most:] else "")

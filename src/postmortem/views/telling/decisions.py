"""What people decided, in sentences, beside what the analysis had said."""

from collections.abc import Iterator

from postmortem import wording
from postmortem.diagnosis.model import Diagnosis, Overruled, Unmatched
from postmortem.evidence.settings.review import Pin
from postmortem.views.blocks import Fact, Said

_WITHOUT_A_CAUSE = {
    "open": "It found harm, and no cause.",
    "healthy": "It found no harm and no fault.",
    "unknown": "It had read nothing that could show harm.",
}
_UNMATCHED = {
    "cause": "The analyst names {} as the cause, and that is dismissed or is no finding's id.",
    "dismissed": "The analyst dismissed {}, and no finding has this id.",
    "pins": "The analyst pinned {}, and that line is gone or has changed.",
}


def facts(diagnosis: Diagnosis) -> Iterator[Fact]:
    analyst, is_theirs = diagnosis.analyst, diagnosis.cause and diagnosis.cause.analyst
    for each in analyst.instead_of:
        yield "Analysis said", f"{each.title} ({each.confidence} confidence)."
    if is_theirs and analyst.analysis_verdict in _WITHOUT_A_CAUSE and not analyst.instead_of:
        yield "Analysis said", _WITHOUT_A_CAUSE[analyst.analysis_verdict]
    for each in analyst.dismissed:
        yield "Dismissed", _dismissed(each)
        if each.because:
            yield "", Said(each.because)
    for lost in analyst.unmatched:
        yield "No longer matches", unmatched(lost)
        if lost.words:
            yield "", Said(lost.words)


def _dismissed(finding: Overruled) -> str:
    if finding.role != "cause":
        return f"{finding.title}."
    return f"{finding.title}. This was the analysis's cause, at {finding.confidence} confidence."


def unmatched(lost: Unmatched) -> str:
    return _UNMATCHED[lost.key].format(lost.name)


def pinned(pin: Pin) -> str:
    if not pin.chart:
        return f"{pin.file}:{pin.line}"
    ends = [_end(each) for each in pin.ranges.get("xaxis", ())]
    window = f", from {ends[0]} to {ends[1]}" if ends else ""
    without = f", without {wording.listing(map(str, pin.hidden))}" if pin.hidden else ""
    return f"The chart of {pin.chart}{window}{without}"


def _end(value: str | float) -> str:
    """Our charts' times are in UTC."""
    return f"{value[:19]} UTC" if isinstance(value, str) else wording.number(value)

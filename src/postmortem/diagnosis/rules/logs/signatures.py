"""The rule on messages by which a known failure names itself."""

from dataclasses import replace

from postmortem import wording
from postmortem.diagnosis import events
from postmortem.diagnosis.case import Case
from postmortem.diagnosis.engine import gravity
from postmortem.diagnosis.observations import Cleared, Observation, Outcome, rule
from postmortem.diagnosis.rules.logs import describing
from postmortem.diagnosis.troubles import Trouble
from postmortem.evidence.services.directory import BENEATH_ALL
from postmortem.knowledge import Signature
from postmortem.symbols import short


@rule("Known failures, such as a limit reached", needs="exemplars")
def signatures(case: Case) -> Outcome:
    found = [
        known(case, each, each.signature)
        for each in case.troubles
        if each.signature and each.names_a_mechanism
    ]
    count = wording.count(len(case.incident.plugin.signatures), "known message")
    return found or Cleared(f"every event was matched against {count}, and no fault is new")


def known(case: Case, trouble: Trouble, signature: Signature) -> Observation:
    speaks_for_it = signature.about or case.incident.directory.role(trouble.service) in BENEATH_ALL
    is_own = not (speaks_for_it and trouble.blames)
    service = trouble.service if is_own else trouble.blames
    alone = describing.who(case, trouble).alone if is_own else ""
    subject, title = signature.spell(events.text_of(trouble.event), service)
    ours = list(filter(case.code.owns, describing.nearest_frames(case, trouble)))
    title += f", in {short(ours[0])}" if ours else ""
    title += f", on {alone} alone" if alone else ""
    found = describing.observe(case, trouble, subject, f"{title}: “{trouble.words}”")
    counts = gravity.is_harm(case, trouble) and not gravity.is_outweighed(case, trouble)
    return replace(
        found,
        kind=trouble.kind if counts else "note",
        next_step=signature.next_step,
        service=service,
        instance=found.instance if is_own else "",
        tentative=_is_slight(trouble),
        blames="",
    )


def _is_slight(trouble: Trouble) -> bool:
    """A warning or two; or a line with no time, which may be from any day."""
    is_stray = trouble.is_rare and not (trouble.is_error or trouble.is_new)
    return not trouble.is_fault and (is_stray or not trouble.is_timed)

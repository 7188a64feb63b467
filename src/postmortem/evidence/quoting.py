"""Lines of a file as a finding quotes them."""

from dataclasses import replace

from postmortem import masking
from postmortem.readers.files import File


def quote(file: File, first: int, count: int) -> str:
    lines = []
    for number, line in replace(file, notes=[]).lines():
        if number >= first + count:
            break
        if number >= first:
            lines.append(line.rstrip())
    text = "\n".join(lines)
    return masking.mask_all([text], file.options.mask_patterns)[0] if file.options.mask else text

"""The formats that show a process's threads."""

from postmortem.readers.format import Format
from postmortem.readers.threads import javacore, jcmd_json, jstack

FORMATS = (
    Format("JSON thread dump", ("threads",), jcmd_json.parse, jcmd_json.recognises),
    Format(
        "javacore",
        ("threads",),
        javacore.parse,
        javacore.recognises,
        javacore.MARKER,
        javacore.HINT,
    ),
    Format("thread dump", ("threads",), jstack.parse, marker=jstack.MARKER, hint=jstack.HINT),
)

"""The formats of sampled profiles."""

from postmortem.readers.format import Format
from postmortem.readers.stacks import (
    async_html,
    collapsed,
    cpuprofile,
    jfr,
    perf,
    pprof,
    speedscope,
    svg,
    tracemalloc,
)

FORMATS = (
    Format("JFR recording", ("stacks",), jfr.parse, jfr.recognises),
    Format("pprof profile", ("stacks",), pprof.parse, pprof.recognises),
    Format("speedscope profile", ("stacks",), speedscope.parse, speedscope.recognises),
    Format("V8 CPU profile", ("stacks",), cpuprofile.parse, cpuprofile.recognises),
    Format("flame graph SVG", ("stacks",), svg.parse, svg.recognises),
    Format("flame graph HTML", ("stacks",), async_html.parse, async_html.recognises),
    Format("perf script", ("stacks",), perf.parse, perf.recognises),
    Format(
        "tracemalloc statistics",
        ("stacks",),
        tracemalloc.parse,
        marker=tracemalloc.MARKER,
        hint=tracemalloc.HINT,
    ),
)
# They have no mark of their own, so they are tried last.
COLLAPSED = Format("collapsed stacks", ("stacks",), collapsed.parse, collapsed.recognises)

"""The table of formats, and how a file is matched against it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

import pandas as pd

from postmortem.errors import InputError
from postmortem.readers import changes, cprofile, metrics, prometheus, spark
from postmortem.readers.files import File
from postmortem.readers.hosts import sockets, top
from postmortem.readers.memory import gc, histogram, hprof
from postmortem.readers.stacks import async_html, collapsed, jfr, perf, pprof, speedscope, svg
from postmortem.readers.tables import Tables, conform
from postmortem.readers.threads import javacore, jcmd_json, jstack


@dataclass(frozen=True)
class Format:
    """Most formats fill a file, and `recognises` them by its start.

    Those that tools print can also sit inside other text. `marker` finds them there, and a log
    is searched for the marker only if one of its lines holds a `hint`, which is far cheaper.
    """

    name: str
    tables: tuple[str, ...]
    parse: Callable[[File], Tables]
    recognises: Callable[[File], bool] = lambda file: False
    marker: re.Pattern[bytes] | None = None
    hint: tuple[str, ...] = ()

    def read(self, file: File) -> dict[str, pd.DataFrame]:
        try:
            rows = self.parse(file)
        except InputError:
            raise
        except (
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            EOFError,
            OverflowError,
        ) as error:
            # A document that decodes, but lacks a part that its format promises.
            raise file.error(f"damaged {self.name} ({type(error).__name__}: {error})") from None
        if not any(len(rows.get(name, ())) for name in self.tables):
            file.note(f"recognised as of the kind '{self.name}', but no row of that was found")
        return {name: conform(name, rows.get(name, []), file) for name in self.tables}


_SPARK = ("spark_stages", "spark_tasks", "spark_executors", "spark_settings")
FORMATS = (
    Format("heap dump", ("heap_classes", "heap_collections"), hprof.parse, hprof.recognises),
    Format("JFR recording", ("stacks",), jfr.parse, jfr.recognises),
    Format("cProfile dump", ("cprofile",), cprofile.parse_dump, cprofile.is_dump),
    Format("pprof profile", ("stacks",), pprof.parse, pprof.recognises),
    Format("Spark event log", _SPARK, spark.parse, spark.recognises),
    Format("JSON thread dump", ("threads",), jcmd_json.parse, jcmd_json.recognises),
    Format(
        "javacore",
        ("threads",),
        javacore.parse,
        javacore.recognises,
        javacore.MARKER,
        javacore.HINT,
    ),
    Format("Prometheus answer", ("metrics",), prometheus.parse, prometheus.recognises),
    Format("speedscope profile", ("stacks",), speedscope.parse, speedscope.recognises),
    Format("flame graph SVG", ("stacks",), svg.parse, svg.recognises),
    Format("flame graph HTML", ("stacks",), async_html.parse, async_html.recognises),
    Format("git changes", ("changes",), changes.parse, changes.recognises),
    Format("perf script", ("stacks",), perf.parse, perf.recognises),
    Format("metrics CSV", ("metrics",), metrics.parse, metrics.recognises),
    Format("collapsed stacks", ("stacks",), collapsed.parse, collapsed.recognises),
    Format("thread dump", ("threads",), jstack.parse, marker=jstack.MARKER, hint=jstack.HINT),
    Format(
        "heap histogram",
        ("histograms",),
        histogram.parse,
        marker=histogram.MARKER,
        hint=histogram.HINT,
    ),
    Format("GC log", ("gc",), gc.parse, marker=gc.MARKER, hint=gc.HINT),
    Format(
        "cProfile table",
        ("cprofile",),
        cprofile.parse_printed,
        marker=cprofile.MARKER,
        hint=cprofile.HINT,
    ),
    Format("top output", ("hosts", "processes"), top.parse, marker=top.MARKER, hint=top.HINT),
    Format("socket list", ("sockets",), sockets.parse, marker=sockets.MARKER, hint=sockets.HINT),
)


def whole_file_format(file: File, among: Collection[Format] = FORMATS) -> Format | None:
    return next((each for each in among if each.recognises(file)), None)


def embedded_formats(file: File, among: Collection[Format] = FORMATS) -> list[Format]:
    """The printed formats that appear anywhere in a text file."""
    wanted, found = [each for each in among if each.marker], []
    for block in file.blocks() if wanted and file.encoding else ():
        found += [
            each
            for each in wanted
            if each.marker and each not in found and each.marker.search(block)
        ]
        if len(found) == len(wanted):
            break
    return found

"""`postmortem capture`: its options, and what it says as it goes."""

import argparse
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from postmortem import wording

if TYPE_CHECKING:
    from postmortem.manifest import Entry


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Take the evidence from a live system, changing nothing in it."
    parser.set_defaults(run=capture)
    option = parser.add_argument
    option("-o", "--output", type=Path, metavar="DIR", help="a new folder, or an earlier capture's")
    option(
        "--since",
        metavar="LENGTH",
        help="how long the incident has lasted; as long again is taken to compare (default: 15m)",
    )
    option("--phase", help="baseline, incident or fixed (default: incident)")
    option("--config", type=Path, metavar="FILE", help="take these options from its [capture]")
    option("--script", action="store_true", help="print a shell script to run on the target")

    option = parser.add_argument_group("the target, which by default is this machine").add_argument
    option("--ssh", metavar="HOST", help="as your ssh knows it")
    option("--pod", metavar="NAME", help="through kubectl exec; its --pid is 1 by default")
    option("--container", metavar="NAME", help="of that pod")
    option("--sudo", action="store_true", help="run commands there as root, with sudo -n")

    option = parser.add_argument_group("what to take from it").add_argument
    option("--pid", action="append", help="a process and its workers; may be repeated")
    option("--pprof", metavar="PORT", help="where a Go program serves net/http/pprof")
    option("--log", action="append", metavar="GLOB", help="log files; may be repeated")
    option("--postgres", metavar="DSN", help="such as postgresql://user@db/shop")
    option("--mysql", metavar="DSN", help="such as mysql://user@db:3306")
    option("--redis", metavar="URL", help="such as redis://cache:6379")

    option = parser.add_argument_group("what to ask for from this machine").add_argument
    option("--namespace", metavar="NS", help="its pods, events, rollouts and logs")
    option("--prometheus", metavar="URL")
    option("--loki", metavar="URL")
    option("--opensearch", metavar="URL", help="with the index as its path")
    option("--query", action="append", metavar="Q", help="in place of the usual; may be repeated")

    option = parser.add_argument_group("what costs the target more").add_argument
    option("--jfr", action="store_true", help="a JVM's flight recording, by way of its /tmp")
    option("--histograms", action="store_true", help="its live objects, after full collections")
    option("--heap-dump", action="store_true", help="its heap, which stops it meanwhile")
    option("--key-scan", action="store_true", help="Redis's largest keys")


def capture(args: argparse.Namespace) -> int:
    from postmortem.capture import request, script, take

    asked = request.read(vars(args), args.config)
    if args.script:
        print(script.of(asked), end="")
        for warning in script.warnings(asked):
            _say(f"postmortem: {warning}")
        return 0
    try:
        folder = take(asked, _tell)
    except KeyboardInterrupt:
        _say(f"What was taken is in {asked.output}")
        raise
    if not (sizes := [entry.bytes for entry in folder.entries if entry.bytes]):
        _say("postmortem: nothing was captured")
        return 1
    taken = f"{wording.count(len(sizes), 'file')} ({wording.size(sum(sizes))})"
    problems = sum(bool(entry.problem) for entry in folder.entries)
    but = f", with {wording.count(problems, 'problem')} above" if problems else ""
    print(f"Captured {taken}{but}. Next: postmortem findings {shlex.quote(str(folder.root))}")
    return 0


def _tell(entry: "Entry") -> None:
    if entry.bytes:
        _say(f"{wording.size(entry.bytes):>9}  {entry.file}")
    if entry.problem:
        _say(f"{'problem':>9}  {': '.join(filter(None, [entry.file, entry.problem]))}")
    if entry.problem and entry.remedy:
        _say(f"{'':9}  {entry.remedy}")


def _say(line: str) -> None:
    """A target's words may hold a terminal's escapes. A lost terminal must not end the capture."""
    with suppress(OSError):
        print("".join(each if each.isprintable() else " " for each in line), file=sys.stderr)

"""Argument parsing and exit codes. Each command imports what it needs, so that --help is quick."""

import argparse
import io
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from postmortem import bundled
from postmortem.errors import InputError, WorkbookError, printable

_SETTINGS = ("config", "tz", "since", "until", "app_packages", "client", "plugins")
FOUND, CANNOT_TELL = 3, 4  # the exit codes of --fail-on
_EXIT_CODES = {
    "cause": {"explained": FOUND},
    "harm": {"explained": FOUND, "open": FOUND, "unknown": CANNOT_TELL},
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version  # too slow to import for every command

        print(f"postmortem {version(bundled.DISTRIBUTION)}")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if re.match("unrecognized arguments: [^-]", message):
            message += " (give one file, folder or archive)"
        raise InputError(f"{message}; see {self.prog} --help")


def _parser() -> argparse.ArgumentParser:
    reading = _Parser(add_help=False)
    option = reading.add_argument_group("reading the evidence").add_argument
    option("--config", type=Path, metavar="FILE", help="settings to use in place of incident.toml")
    option("--tz", help="zone of the times that state none, such as Asia/Tokyo or +09:00")
    option(
        "--since",
        metavar="TIME",
        help="leave out the incident's events before this; 15m keeps its last 15 minutes",
    )
    option("--until", metavar="TIME", help="and those from this on")
    option(
        "--app-package",
        dest="app_packages",
        action="append",
        metavar="NAME",
        help="a package of your own code; may be repeated",
    )
    option(
        "--plugin",
        dest="plugins",
        action="append",
        type=Path,
        metavar="FILE",
        help="more rules, formats or signatures, in Python or TOML; may be repeated",
    )
    option("--scheduler", dest="client", metavar="ADDRESS", help="read logs on this Dask cluster")
    evidence: dict[str, Any] = {
        "type": Path,
        "metavar": "EVIDENCE",
        "help": "a file, a folder or an archive; - reads standard input",
    }
    workbook: dict[str, Any] = {
        "metavar": "NAME",
        "help": f"{', '.join(bundled.WORKBOOKS)}, a plug-in's, or a path"
        " (default: your own copy for this evidence, or else triage)",
    }

    parser = _Parser(
        prog="postmortem",
        description="From a folder of incident evidence to a named cause and a report.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    report = commands.add_parser("report", parents=[reading], help="write a report to send")
    report.add_argument("evidence", **evidence)
    report.add_argument(
        "-o",
        "--output",
        type=Path,
        default="report.html",
        metavar="FILE",
        help=".html or .md (default: report.html)",
    )
    report.add_argument("--workbook", **workbook)
    report.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="a parameter of the workbook; may be repeated",
    )
    report.set_defaults(run=_report)

    findings = commands.add_parser("findings", parents=[reading], help="print the findings")
    findings.add_argument("evidence", **evidence)
    findings.add_argument("--json", action="store_true", help="as JSON")
    findings.add_argument(
        "--fail-on",
        choices=("cause", "harm"),
        help=f"exit with {FOUND} if a cause is named, or if there was harm or a fault;"
        f" harm gives {CANNOT_TELL} if the evidence could not have shown any",
    )
    findings.set_defaults(run=_findings)

    lab = commands.add_parser(
        "lab",
        parents=[reading],
        help="open your own copy of a workbook",
        epilog="Arguments after -- go to JupyterLab, such as: -- --no-browser --port 9000",
    )
    lab.add_argument(
        "evidence", nargs="?", type=Path, metavar="EVIDENCE", help="as for report, but not -"
    )
    lab.add_argument("--workbook", **workbook)
    lab.set_defaults(run=_lab)

    demo = commands.add_parser("demo", help="render the recorded samples")
    demo.add_argument(
        "-o",
        "--output",
        type=Path,
        default="postmortem-demo",
        metavar="DIR",
        help="(default: postmortem-demo)",
    )
    demo.set_defaults(run=_demo)
    return parser


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _SETTINGS}


@contextmanager
def _on_disk(evidence: Path) -> Iterator[Path]:
    """Standard input is kept in a private file meanwhile, since evidence is read more than once."""
    if str(evidence) != "-":
        yield evidence
        return
    if not sys.stdin or sys.stdin.isatty():
        raise InputError("-: nothing is piped to standard input")
    with tempfile.TemporaryDirectory(prefix="postmortem-") as folder:
        with (path := Path(folder, "stdin")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).replace(str(path), "standard input")) from None


def _report(args: argparse.Namespace) -> int:
    from postmortem.report import copies, render

    command = shlex.join(["postmortem", *args.words])
    with _on_disk(args.evidence) as evidence:
        if own := not args.workbook and copies.to_report(evidence, Path()):
            print(f"Running your copy, {own}", flush=True)
        workbook = args.workbook or str(own or bundled.WORKBOOKS[0])
        notebook = render(
            evidence, args.output, workbook, dict(args.parameter), _settings(args), command
        )
    print(f"Wrote {args.output}, and the executed notebook {notebook}")
    return 0


def _findings(args: argparse.Namespace) -> int:
    from postmortem.diagnosis import diagnose
    from postmortem.evidence import load

    with _on_disk(args.evidence) as evidence:
        diagnosis = diagnose(load(evidence, **_settings(args)))
    with suppress(BrokenPipeError):  # a gate's code must outlive a `head`
        if args.json:
            print(diagnosis.to_json())
        else:
            from postmortem.views.telling.terminal import print_diagnosis

            print_diagnosis(diagnosis)
    return _EXIT_CODES.get(args.fail_on, {}).get(diagnosis.verdict, 0)


def _lab(args: argparse.Namespace) -> int:
    from postmortem.report import copies, lab, workbooks

    if str(args.evidence) == "-":
        raise InputError("a workbook is run many times, so save standard input to a file first")
    notebook = copies.own_copy(args.workbook, args.evidence, _settings(args), Path())
    print(f"Opening {notebook}. Choose Run, then Run All Cells.", flush=True)
    return lab.launch(notebook, args.for_jupyter, workbooks.is_within(args.evidence))


def _demo(args: argparse.Namespace) -> int:
    from postmortem.report import demo

    print(f"Wrote {demo(args.output)}")
    return 0


def run(words: Sequence[str]) -> int:
    """0 when done, 2 for a mistake in the call or the input, 1 for a failed workbook.

    `--fail-on` has codes of its own.
    """
    cut = words.index("--") if "--" in words and words[0] == "lab" else len(words)
    try:
        args = _parser().parse_args(
            words[:cut] or ["--help"], argparse.Namespace(words=words, for_jupyter=words[cut + 1 :])
        )
        return int(args.run(args))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 0
    except OSError as error:
        return _fail(f"{error.filename or 'cannot go on'}: {error.strerror}", 2)
    except InputError as error:
        return _fail(str(error), 2)
    except WorkbookError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)


def _fail(message: str, code: int) -> int:
    from postmortem.masking import mask_all

    (masked,) = mask_all([printable(message)])
    line = "".join(character if character.isprintable() else " " for character in masked)
    print(f"postmortem: {line}", file=sys.stderr)
    return code


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up as Ctrl-C does
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # no nohup
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may not have every character of a log
    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:  # or Python would meet it again as it exits, and give another code
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)

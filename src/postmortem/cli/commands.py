"""The commands that read evidence. Each imports what it needs, so that --help is quick."""

import argparse
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from postmortem import bundled
from postmortem.errors import InputError

_SETTINGS = ("config", "tz", "since", "until", "app_packages", "client", "plugins")
FOUND, CANNOT_TELL = 3, 4  # the exit codes of --fail-on
_EXIT_CODES = {
    "cause": {"explained": FOUND},
    "harm": {"explained": FOUND, "open": FOUND, "unknown": CANNOT_TELL},
}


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


def report(args: argparse.Namespace) -> int:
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


def findings(args: argparse.Namespace) -> int:
    from postmortem.diagnosis import diagnose
    from postmortem.evidence.loading import load

    with _on_disk(args.evidence) as evidence:
        diagnosis = diagnose(load(evidence, **_settings(args)))
    with suppress(BrokenPipeError):  # a gate's code must outlive a `head`
        if args.json:
            print(diagnosis.to_json())
        else:
            from postmortem.views.telling.terminal import print_diagnosis

            print_diagnosis(diagnosis)
    return _EXIT_CODES.get(args.fail_on, {}).get(diagnosis.verdict, 0)


def lab(args: argparse.Namespace) -> int:
    from postmortem.report import copies, lab, workbooks

    if str(args.evidence) == "-":
        raise InputError("a workbook is run many times, so save standard input to a file first")
    notebook = copies.own_copy(args.workbook, args.evidence, _settings(args), Path())
    print(f"Opening {notebook}. Choose Run, then Run All Cells.", flush=True)
    return lab.launch(notebook, args.for_jupyter, workbooks.is_within(args.evidence))


def demo(args: argparse.Namespace) -> int:
    from postmortem.report import demo

    print(f"Wrote {demo(args.output)}")
    return 0

"""Record incidents from real servers: `python -m benchmarks.systems.record OUT [NAME...]`.

It needs Linux, root, and Debian's iproute2; each scenario module says what else. Every case runs
in namespaces of its own, so it sees no network, has a private /srv, and leaves no process behind.
The answers are model-labelled.
"""

import argparse
import fcntl
import importlib
import json
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.systems import scenarios
from benchmarks.systems.harness import Site

UNSHARE = "unshare --uts --net --ipc --pid --mount-proc --kill-child".split()


def discover():
    """Each case's name, with its module and its function."""
    cases = {}
    for found in pkgutil.iter_modules(scenarios.__path__):
        module = importlib.import_module(f"{scenarios.__name__}.{found.name}")
        for name, function in vars(module).items():
            if hasattr(function, "answer"):
                assert name not in cases, f"two cases are named {name}"
                cases[name] = module, function
    return cases


def record(out, name, module, function):
    shutil.rmtree(out / name, ignore_errors=True)
    function(Site(module.__name__.rpartition(".")[2], out / name, **function.layout))
    with open(out / "answers.json", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # several recorders may share one folder
        file.seek(0)
        answers = json.loads(file.read() or "{}")
        answers[name] = {**function.answer, "decoys": module.DECOYS}
        file.truncate(0)
        print(json.dumps(dict(sorted(answers.items())), indent=2), file=file)


def main():
    cases = discover()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(cases)}")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    for name in options.names or cases:
        if options.isolated:
            record(options.out.resolve(), name, *cases[name])
        else:
            again = [sys.executable, "-m", __spec__.name, "--isolated", options.out, name]
            subprocess.run([*UNSHARE, *again], stdin=subprocess.DEVNULL, check=True)
            print(name, flush=True)


if __name__ == "__main__":
    main()

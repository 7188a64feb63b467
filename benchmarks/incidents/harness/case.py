"""A case: the script that records it and the answer that it should get."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .recording import Recording

Script = Callable[[Recording], None]


@dataclass(frozen=True)
class Case:
    """Named after its script, and in the set whose folder holds that script."""

    script: Script
    cause: str
    culprit: Sequence[str]
    decoys: Sequence[str]

    @property
    def name(self) -> str:
        """The name of the evidence folder, which must not give the fault away."""
        return self.script.__name__

    @property
    def programs(self) -> Path:
        """The folder of the programs that the script can start."""
        return Path(inspect.getfile(self.script)).with_name("programs")

    @property
    def set(self) -> str:
        """The name of the set."""
        return self.programs.parent.name

    def answer(self) -> dict[str, object]:
        """Give the entry for ``answers.json``."""
        return {
            "healthy": not self.culprit,
            "cause": self.cause,
            "culprit": list(self.culprit),
            "decoys": list(self.decoys),
            "set": self.set,
        }


def fault(cause: str, *, culprit: list[str], decoys: list[str]) -> Callable[[Script], Case]:
    """Declare an incident. A right answer matches a ``culprit`` regex; ``decoys`` are innocent."""
    return lambda script: Case(script, cause, culprit, decoys)


def healthy(story: str, *, decoys: list[str]) -> Callable[[Script], Case]:
    """Declare a run in which nothing is wrong, however much the ``decoys`` stand out."""
    return lambda script: Case(script, f"No fault: {story}", (), decoys)

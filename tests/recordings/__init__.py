"""Incidents recorded from real servers."""

import json
import tarfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text("utf-8"))


@cache
def files(name):
    """As {path: text}."""
    with tarfile.open(HERE / f"{name}.tar.xz") as archive:
        return {
            member.name.partition("/")[2]: archive.extractfile(member).read().decode()
            for member in archive
            if member.isfile()
        }

"""Seed trays. From release 4.4 each packet's shelf life is read from disk on its own."""

import json
import logging
import statistics
from pathlib import Path

from tinyserve import serve, settings

log = logging.getLogger("seedbank.trays")
SPECIES = Path("species.json")


def _read_species() -> dict[str, int]:
    return json.loads(SPECIES.read_text())


def _shelf_life(packet: int) -> int:
    return _read_species()[f"taxon-{packet % 40}"]


def _tray_labels(packets: range) -> list[int]:
    if settings["release"].startswith("4.4"):
        return [_shelf_life(packet) for packet in packets]
    species = _read_species()
    return [species[f"taxon-{packet % 40}"] for packet in packets]


def _germination_spread(tray: int) -> float:
    return statistics.pstdev((tray * trial) % 101 / 7 for trial in range(2500))


def _tray(tray: int) -> object:
    if tray % 11 == 0:
        log.error("Accession %d lacks a collecting permit", tray)
    if tray % 47 == 1:
        log.warning("Freezer door %d was open for a minute", tray % 8)
    if tray % 53 == 2:
        log.info("Tray %d lent to a partner garden", tray)
    return max(_tray_labels(range(tray, tray + 650))), _germination_spread(tray)


if __name__ == "__main__":
    SPECIES.write_text(json.dumps({f"taxon-{n}": 5 + n for n in range(40)}))
    serve({"/tray": _tray}, threaded=False)

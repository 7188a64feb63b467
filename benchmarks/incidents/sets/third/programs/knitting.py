"""Knitting charts, which take thousands of tiny calls in every release."""

import logging

from tinyserve import serve

log = logging.getLogger("charts")


def _stitch(row: int, column: int) -> str:
    return "kp"[(row // 2 + column // 3) % 2]


def _chart(pattern: int) -> list[str]:
    return ["".join(_stitch(pattern + row, column) for column in range(80)) for row in range(90)]


def _pattern(pattern: int) -> object:
    if pattern % 12 == 0:
        log.error("Yarn for pattern %d is discontinued", pattern)
    if pattern % 59 == 1:
        log.warning("Gauge of pattern %d was guessed", pattern)
    if pattern % 67 == 2:
        log.info("Erratum attached to pattern %d", pattern)
    return len(_chart(pattern))


if __name__ == "__main__":
    serve({"/pattern": _pattern}, threaded=False)

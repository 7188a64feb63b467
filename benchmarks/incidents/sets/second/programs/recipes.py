"""Meal plans. Release 2.0 moves the costly step into a class and does the same work."""

import logging

from tinyserve import serve, settings

log = logging.getLogger("kitchen.plans")


def _balance_menu(household: int) -> int:
    best = 0
    for dish in range(70_000):
        best = max(best, household * dish % 2_003)
    return best


class _MenuSolver:
    def solve(self, household: int) -> int:
        best = 0
        for dish in range(70_000):
            best = max(best, household * dish % 2_003)
        return best


def _weekly_plan(household: int) -> object:
    if household % 10 == 0:
        log.error("Allergen list of household %d names an unknown ingredient", household)
    if settings["release"] == "2.0":
        return _MenuSolver().solve(household)
    return _balance_menu(household)


if __name__ == "__main__":
    serve({"/plan": _weekly_plan}, threaded=False)

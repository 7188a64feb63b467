"""Family trees. Kinship follows every line of descent afresh, though the lines keep meeting."""

import logging

from tinyserve import serve

log = logging.getLogger("trees")


class Pedigree:
    def __init__(self, generations: int) -> None:
        self.parents = {n: (n - 1, n - 2) for n in range(2, generations + 1)}

    def shared_blood(self, person: int) -> float:
        if person not in self.parents:
            return float(person)
        mother, father = self.parents[person]
        return (self.shared_blood(mother) + self.shared_blood(father)) / 2


def _kinship(family: int) -> object:
    generations = 30 if family % 5 == 0 else 9
    return Pedigree(generations).shared_blood(generations)


def _phonetic_keys(surname: int) -> set[str]:
    return {f"{surname}{variant}".replace("0", "")[-4:] for variant in range(7000)}


def _surnames(surname: int) -> object:
    if surname % 13 == 0:
        log.error("Parish register %d has a page missing", surname)
    if surname % 71 == 1:
        log.warning("Baptism of person %d precedes the birth", surname)
    if surname % 83 == 2:
        log.info("Tree %d made public by its owner", surname)
    return len(_phonetic_keys(surname))


if __name__ == "__main__":
    serve({"/kinship": _kinship, "/surnames": _surnames})

"""Bouquet orders. The courier's second label format has no field for a flat number."""

import logging

from tinyserve import serve, settings

log = logging.getLogger("florist.checkout")
LABELS = {"classic": ("street", "flat", "town"), "compact": ("street", "town")}


def _address_label(order: int) -> list[str]:
    address = {"street": "Mill Lane", "town": "Ely"} | ({"flat": "2"} if order % 5 < 2 else {})
    slots = {field: line for line, field in enumerate(LABELS[settings["courier_label"]])}
    return sorted(address, key=lambda field: slots[field])


def _arrange(order: int) -> int:
    return max((order * stem) % 251 for stem in range(25_000))


def _checkout(order: int) -> object:
    if order % 12 == 0:
        log.error("Card message for order %d was cut to fit", order)
    if order % 101 == 1:
        log.warning("Peonies swapped for roses in order %d", order)
    if order % 119 == 2:
        log.info("Order %d will be collected in person", order)
    return _arrange(order), _address_label(order)


if __name__ == "__main__":
    serve({"/checkout": _checkout})

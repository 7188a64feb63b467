"""Which products the evidence comes from, told by what they write and else by what they are called."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd
import polars as pl

from postmortem.evidence.naming import is_machine
from postmortem.evidence.reading import Reading
from postmortem.knowledge import Product
from postmortem.tables import TABLES

_HEAD_CHARACTERS = 64_000
_NO_SERVER = ("runtime", "library")


def recognise(readings: Sequence[Reading], products: Sequence[Product]) -> None:
    """Note each file's `product`, the server that wrote it, and all the `software` that it shows."""
    heads = pl.Series([_head(reading) for reading in readings], dtype=pl.String)
    hits = {each: heads.str.count_matches(f"(?m){each.own}") for each in products if each.own}
    for index, reading in enumerate(readings):
        shown = sorted((p for p in hits if hits[p][index]), key=lambda p: -hits[p][index])
        servers = (each for each in shown if each.role not in _NO_SERVER)
        reading.product = next(servers, None) or _called(reading.file.name.split("/")[-1], products)
        known = [*shown, *filter(None, [reading.product])]
        reading.software = {name for each in known for name in (each.name, each.runtime) if name}
        reading.software |= _implied_by_tables(reading)


def _head(reading: Reading) -> str:
    is_text = reading.layout or "head_text" in vars(reading.file)  # a damaged file has none
    return reading.file.head_text[:_HEAD_CHARACTERS] if is_text else ""


def _implied_by_tables(reading: Reading) -> set[str]:
    """A table that only one runtime's tools can fill."""
    makers = (TABLES[name].captures for name, table in reading.tables.items() if len(table))
    return {name for names in makers if len(names) == 1 for name in names if name}


def _called(name: str, products: Sequence[Product]) -> Product | None:
    words = set(re.findall("[a-z]+", name.lower()))
    servers = (each for each in products if each.role not in _NO_SERVER)
    return next((each for each in servers if words.intersection(each.names)), None)


def services(
    readings: Sequence[Reading], activity: pd.DataFrame, products: Sequence[Product]
) -> pd.DataFrame:
    """A row a service, by name: its `product`, `role`, `instances` and `software`."""
    pairs = [(r.place.service, r.place.instance) for r in readings if _is_of_one_service(r)]
    pairs += activity[["service", "instance"]].drop_duplicates().itertuples(index=False, name=None)
    rows = []
    for name in sorted({service for service, _ in pairs}):
        own = [r for r in readings if r.place.service == name and _is_of_one_service(r)]
        is_host = is_machine(name) and all(_is_of_a_host(reading) for reading in own)
        product = None if is_host else _product(name, own, products)
        rows.append(
            {
                "service": name,
                "product": product.name if product else "",
                "role": product.role if product else "system" if is_host else "application",
                "instances": tuple(sorted({i for service, i in pairs if service == name})),
                "software": frozenset().union(*(reading.software for reading in own)),
            }
        )
    columns = ["service", "product", "role", "instances", "software"]
    return pd.DataFrame(rows, columns=columns).set_index("service")


def _is_of_a_host(reading: Reading) -> bool:
    return not reading.layout and reading.tables.keys() <= {"hosts", "processes", "sockets"}


def _is_of_one_service(reading: Reading) -> bool:
    return bool(reading.place.service) and not (reading.digest and len(reading.digest.emitters) > 1)


def _product(name: str, own: Sequence[Reading], products: Sequence[Product]) -> Product | None:
    """Its logs have the first word: a process list or a setting may name any product."""
    for files in ([reading for reading in own if reading.layout], own):
        if votes := Counter(reading.product for reading in files if reading.product):
            return votes.most_common(1)[0][0]
    return _called(name, products)

"""The date of a log whose lines state none depends on how long it runs, and on its other lines."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from postmortem.readers.files import File
from postmortem.readers.logs import collectors, events
from postmortem.readers.logs.layout import Layout

_FEWEST_DATED = 3  # one dated line among the others may be a quotation


def dated(layout: Layout, file: File) -> Layout:
    """With the day or year on which each service's lines begin, now that their end is known."""
    if not layout.origin:
        return layout
    skimmed = (events.skim(chunk, layout) for chunk in events.chunks(file, layout))
    seen = pl.concat(table.select("label", "time", "is_guessed") for table in skimmed)
    elsewhere = file.options.near or _first_stated(seen)
    services: dict[str, tuple[Any, ...]] = dict(layout.services)
    replicas = seen.partition_by("label")
    for name, own in {
        collectors.service(each["label"][0]): each for each in replicas[::-1]
    }.items():
        main, *others = services.get(name) or [None]
        if not main or not main.clock.origin:
            continue
        near, lasting = elsewhere, _lasting(own.filter("is_guessed")["time"])
        if stated := _first_stated(own):  # the line before it was written at about that time
            before = own["time"].head(own["is_guessed"].arg_min() or 0)
            near, lasting = stated - _lasting(before), timedelta()
        clock = main.clock.completed(
            replace(file, options=replace(file.options, near=near)), lasting
        )
        services[name] = (replace(main, clock=clock), *others)
    return replace(layout, services=services)


def _first_stated(seen: pl.DataFrame) -> datetime | None:
    stated = seen.filter(~pl.col("is_guessed"))["time"]
    is_enough = len(stated) >= _FEWEST_DATED or (len(stated) and not seen["is_guessed"][-1])
    return stated[0] if is_enough else None


def _lasting(times: pl.Series) -> timedelta:
    return max(times[-1] - times[0], timedelta()) if len(times) else timedelta()

"""`Evidence`: everything in a folder, as tables by phase, run, source, service and instance."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from postmortem import masking
from postmortem.analysis import series
from postmortem.analysis.state.limits import Resource
from postmortem.analysis.traces.requests import answered
from postmortem.evidence import file_names, inventory, quoting, traces, usage
from postmortem.evidence.logs import activity, untimed
from postmortem.evidence.places import PHASES, Place
from postmortem.evidence.reading import Reading
from postmortem.evidence.services import calls, own_code, software
from postmortem.evidence.services.directory import Directory, listening
from postmortem.evidence.settings import Settings
from postmortem.evidence.settings.review import Review
from postmortem.evidence.settings.store import Store
from postmortem.plugins import Plugin
from postmortem.readers import tables
from postmortem.readers.paths import natural_key
from postmortem.symbols import Codebase
from postmortem.tables import TABLES

_ANY_OF = {"exemplars": ["exemplars", "untimed"], "statements": ["queries", "sessions"]}


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """What `pm.load` gives: all that was read, as DataFrames.

    Each table is a member, such as `.logs`, `.requests`, `.threads` or `.sessions`, and is empty
    where there is no such evidence. `.files` is the inventory. `.baseline`, `.incident`, `.fixed`
    and `.only()` give the same object, narrowed.

    >>> case.incident.threads.groupby(["service", "state"]).size()
    """

    path: Path
    settings: Settings
    readings: Sequence[Reading]
    plugin: Plugin
    store: Store
    scratch: Any = field(default=None)  # unpacked archives, removed when the last view of them goes
    service: str | None = None  # to which a log of several services is narrowed
    whole: "Evidence | None" = None  # of which this is a part
    is_whole: bool = True  # it is the incident as loaded: not narrowed, and no other run

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise AttributeError(f"Evidence has no {name!r}; its tables are {', '.join(TABLES)}")
        return vars(self).setdefault(name, self.table(name))

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *TABLES})

    def __repr__(self) -> str:
        return f"Evidence({self.title!r}, {len(self.readings)} files)"

    @property
    def title(self) -> str:
        """The one in `incident.toml`, or else the folder's name."""
        if self.settings.title:
            return self.masked(self.settings.title)
        return file_names.masked([self.path.resolve().name], self.settings)[0]

    def masked(self, text: str) -> str:
        """`text`, without what is hidden in the evidence."""
        return masking.mask_all([text], self.store.known)[0] if self.settings.masked else text

    @property
    def review(self) -> Review:
        """What people decided and wrote, as `incident.toml` has it now."""
        return self.store.review()

    @cached_property
    def code(self) -> Codebase:
        """Which frames are yours. Analyses take it as `code=`."""
        return own_code.of(self)

    @cached_property
    def baseline(self) -> "Evidence":
        """The same evidence, narrowed to the runs from when all was well."""
        return self.only(phase="baseline")

    @cached_property
    def incident(self) -> "Evidence":
        """The same evidence, narrowed to the incident."""
        return self.only(phase="incident")

    @cached_property
    def fixed(self) -> "Evidence":
        """The same evidence, narrowed to the runs from after a fix."""
        return self.only(phase="fixed")

    @property
    def runs(self) -> list[str]:
        """The runs' names in the order of the story: by phase, then by natural name."""
        return list(dict.fromkeys(place.run for place in self._by_source()))

    @property
    def apart(self) -> list[str]:
        """The files whose times cannot be ordered against the others'."""
        return [reading.file.name for reading in self.readings if reading.apart]

    @property
    def unread(self) -> dict[str, str]:
        """The files that could not be read, each with the reason."""
        return {reading.file.name: reading.problem for reading in self.readings if reading.problem}

    @property
    def lost(self) -> list[str]:
        """The unread files that were refused, damaged or missing, and so may hide a fault."""
        return [reading.file.name for reading in self.readings if reading.is_lost]

    @cached_property
    def remarks(self) -> list[inventory.Remark]:
        """All that was assumed, counted once, skipped or cut short, the weightiest first."""
        unused = (inventory.Remark(name, "settings", why) for name, why in self.store.remarks())
        return [*unused, *inventory.window(self.settings), *inventory.remarks(self.readings)]

    def only(
        self,
        phase: str | None = None,
        run: str | None = None,
        source: str | None = None,
        service: str | None = None,
    ) -> "Evidence":
        """The same evidence, narrowed to a `phase`, a `run`, a `source` or a `service`.

        >>> case.only(phase="incident", service="nginx").logs
        """
        if (wanted := (phase, run, source, service)) not in self._views:
            self._views[wanted] = self._only(wanted[:3], service)
        return self._views[wanted]

    def _only(self, place: tuple[str | None, ...], service: str | None) -> "Evidence":
        kept = [
            r
            for r in self.readings
            if all(wanted in (None, has) for wanted, has in zip(place, r.place, strict=False))
            and (service is None or service in activity.services_in(r))
        ]
        return replace(
            self,
            readings=kept,
            service=service or self.service,
            whole=self.whole or self,
            is_whole=False,
        )

    def as_incident(self, run: str) -> "Evidence":
        """The baseline, with another `run` in the incident's place."""
        if run not in self._views:
            self._views[run] = self._with_as_incident(run)
        return self._views[run]

    @cached_property
    def _views(self) -> dict[Hashable, "Evidence"]:
        """Kept, so that each makes its tables, and is diagnosed, once."""
        return {}

    def _with_as_incident(self, run: str) -> "Evidence":
        moved = [
            replace(r, place=r.place._replace(phase="incident"))
            for r in self.only(run=run).readings
        ]
        usual = [r for r in self.baseline.readings if r.place.run != run]
        return replace(self, readings=[*usual, *moved], is_whole=False)

    @cached_property
    def judged(self) -> "Evidence":
        """Itself; or with no incident phase, with its last run in that place."""
        if self.incident.runs or not self.runs:
            return self
        return replace(self.as_incident(self.runs[-1]), is_whole=self.is_whole)

    def has(self, table: str) -> bool:
        """Whether `table` has rows, or one that can stand in for it.

        >>> case.baseline.has("threads")
        """
        return any(not getattr(self, name).empty for name in _ANY_OF.get(table, [table]))

    def table(self, name: str) -> pd.DataFrame:
        """The rows that formats gave to the table `name`, joined anew at each call."""
        if not any(len(reading.tables.get(name, ())) for reading in self.readings):
            return _empty(name).copy(deep=False)
        frames = []
        for readings in self._by_source().values():
            if found := list(_by_place([r for r in readings if name in r.tables], name)):
                frames.append(tables.join(name, found))
        return self._narrowed(pd.concat(frames)).reset_index(drop=True)

    @cached_property
    def activity(self) -> pd.DataFrame:
        """The log summary: counts and stated durations by log, pattern, level, status and time."""
        return self._narrowed(activity.counts(self.readings))

    @cached_property
    def exemplars(self) -> pd.DataFrame:
        """A few whole events of each kind in the summary."""
        return self._narrowed(activity.exemplars(self.readings))

    @cached_property
    def untimed(self) -> pd.DataFrame:
        """Failures in output that states no time: the first of each kind, and their `count`."""
        return self._narrowed(activity.untimed(self.readings))

    @cached_property
    def traffic(self) -> pd.DataFrame:
        """The request summary: as `requests`, but a row may stand for `count` of them."""
        logged, traced = self._logged_traffic, self._traced_requests
        return traces.together(logged, traces.traffic(traced)) if len(traced) else logged

    @cached_property
    def _logged_traffic(self) -> pd.DataFrame:
        return self._narrowed(activity.traffic(self.readings))

    @cached_property
    def _traced_requests(self) -> pd.DataFrame:
        """Spans stand in for the access logs that are missing."""
        spans = replace(self, service=None).spans if self.service else self.spans
        if spans.empty:
            return spans
        answers = traces.unlogged(self._narrowed(answered(spans)), self._logged_traffic)
        return traces.requests(answers) if len(answers) else answers

    @cached_property
    def logs(self) -> pd.DataFrame:
        """Every event. Read when first asked for, since it can be far larger than the summary."""
        return self._narrowed(activity.all_events(self.readings))

    @cached_property
    def requests(self) -> pd.DataFrame:
        """Every request that a service answered, with its line's other fields as more columns."""
        logged, traced = self._narrowed(activity.all_requests(self.readings)), self._traced_requests
        return traces.together(logged, traced) if len(traced) else logged

    def trace(self, trace_id: str) -> pd.DataFrame:
        """The spans of `trace_id` and the log events that state it, in time order.

        >>> case.trace("4bf92f3577b34da6a3ce929d0e0e4736")
        """
        return traces.one(trace_id, self.spans, self.logs)

    @cached_property
    def services(self) -> pd.DataFrame:
        """A row a service, by name: its `product`, `role`, `instances` and `software`."""
        return software.services(self.readings, self.exemplars, self.plugin.products)

    @cached_property
    def span(self) -> tuple[pd.Timestamp, pd.Timestamp] | None:
        """From the first logged event to the last, leaving out stray timestamps."""
        return series.span(self.activity) if len(self.activity) else None

    @cached_property
    def period(self) -> tuple[datetime, datetime] | None:
        """`span`; or with no logs, from the first to the last time that any file states."""
        spans = [reading.span for reading in self.readings if reading.span and not reading.apart]
        if self.span or not spans:
            return self.span
        return min(start for start, _ in spans), max(end for _, end in spans)

    @cached_property
    def covered_s(self) -> float:
        """The seconds that the logs cover."""
        return series.covered_s(self.activity)

    @cached_property
    def software(self) -> set[str]:
        """The products and runtimes that the files show."""
        return set().union(*(reading.software for reading in self.readings))

    @cached_property
    def directory(self) -> Directory:
        """Which service a host name, an address or a port belongs to."""
        ports = listening(self.config, self.open_files)
        return Directory.of(
            self.services, self.exemplars, self.traffic, self.plugin.products, ports
        )

    @cached_property
    def calls(self) -> pd.DataFrame:
        """A row an edge between services: `caller`, `callee`, and the `basis` for saying so."""
        return calls.edges(self)

    @cached_property
    def counters(self) -> pd.DataFrame:
        """The metrics that are a status page's or a scrape's, and no export of a range of time."""
        exports = [reading.file.name for reading in self.readings if reading.file.covers]
        return self.metrics[~self.metrics["file"].isin(exports)]

    @cached_property
    def resources(self) -> list[Resource]:
        """Each resource that has a limit, as rules read it. `usage` is the same as a table."""
        return list(usage.resources(self))

    @cached_property
    def usage(self) -> pd.DataFrame:
        """A row a resource, the fullest first: what is `used`, its `limit`, and the `share`."""
        return usage.table(self.resources)

    @cached_property
    def files(self) -> pd.DataFrame:
        """The inventory: each file's kind, what was read from it, and what had to be assumed."""
        return inventory.files(self.readings)

    def quote(self, name: str, first: int, count: int = 1) -> str:
        """`count` lines of the text file `name`, masked, from the line numbered `first`.

        >>> case.quote("incident/nginx/nginx.conf", 1, count=3)
        """
        reading = next(each for each in self.readings if each.file.name == name)
        secrets = reading.original.file.secrets | reading.file.secrets  # a copy's are not kept
        return quoting.quote(replace(reading.file, secrets=secrets), first, count)

    def _narrowed(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["service"] == self.service] if self.service else table

    def _by_source(self) -> dict[Place, list[Reading]]:
        groups = defaultdict(list)
        for reading in self.readings:
            if reading.tables or reading.digest or untimed.KIND in reading.kinds:
                groups[Place(*reading.place[:3])].append(reading)
        order = sorted(
            groups, key=lambda p: (PHASES.index(p.phase), natural_key(p.run), natural_key(p.source))
        )
        return {place: groups[place] for place in order}


def _by_place(readings: Sequence[Reading], name: str) -> Iterator[pd.DataFrame]:
    """Their rows of a table, placed and cut. There may be hundreds of files to a place."""
    column = TABLES[name].window
    for (place, window), alike in groupby(readings, lambda r: (r.place, r.window)):
        rows = _in_place(pd.concat([r.tables[name] for r in alike], ignore_index=True), place)
        yield _cut(rows, column, *window) if column else rows


def _in_place(table: pd.DataFrame, place: Place) -> pd.DataFrame:
    """What a row says of its own service wins."""
    placed = table.drop(columns=list(tables.OWNER), errors="ignore").assign(**place._asdict())
    if "service" not in table:
        return placed
    return placed.assign(
        service=table["service"].fillna(place.service),
        instance=table["instance"].fillna(table["service"]).fillna(place.instance),
    )


@cache
def _empty(table: str) -> pd.DataFrame:
    """Most tables are, and pandas takes longer to make one than a rule takes to look at it."""
    return tables.empty(table).assign(**{name: pd.Series(dtype="str") for name in Place._fields})


def _cut(table: pd.DataFrame, column: str, since: Any, until: Any) -> pd.DataFrame:
    """Rows with no time cannot be placed, and stay."""
    table = table[~(table[column] < since)] if since else table
    return table[~(table[column] >= until)] if until else table

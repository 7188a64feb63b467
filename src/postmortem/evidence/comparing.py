"""The incident's settings against the usual ones. Secrets are compared without being shown."""

from collections.abc import Sequence

import pandas as pd

from postmortem.analysis.state import settings
from postmortem.evidence.model import Evidence
from postmortem.evidence.reading import Reading


def compared_settings(incident: Evidence, baseline: Evidence) -> pd.DataFrame:
    readings = [*baseline.readings, *incident.readings]
    before, now = _told_apart(readings, baseline.config, incident.config)
    return settings.compared(now, before)


def _told_apart(readings: Sequence[Reading], *configs: pd.DataFrame) -> list[pd.DataFrame]:
    """Masked secrets look alike. Each that is not its key's commonest gets a number, from 2."""
    hashes = {(r.file.name, key): of for r in readings for key, of in r.file.hidden.items()}
    rows = pd.concat(configs, keys=range(len(configs)))
    places = zip(rows["file"], rows["key"], strict=True)
    rows["secret"] = pd.array(list(map(hashes.get, places)), "Int64")
    counts = rows.groupby(["service", "key", "secret"], sort=False).size()
    numbers = counts.groupby(["service", "key"]).rank(method="first", ascending=False)
    number = rows.join(numbers.rename("number"), ["service", "key", "secret"])["number"]
    marked = rows["value"] + " (secret " + number.astype("Int64").astype("str") + ")"
    values = rows["value"].mask(number > 1, marked)
    return [each.assign(value=values[at]) if len(each) else each for at, each in enumerate(configs)]

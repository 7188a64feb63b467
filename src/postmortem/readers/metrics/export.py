"""A format of few series and many samples. A series is named and masked once, for all of them."""

from functools import cache

import pandas as pd
import polars as pl

from postmortem.readers import selectors
from postmortem.readers.files import File
from postmortem.readers.format import Format
from postmortem.readers.metrics import owners
from postmortem.readers.tables import OWNER, Tables, conform
from postmortem.tables import TABLES


class Export(Format):
    """Its parser gives `series`, each a `metric` and a `selector` that spells its name and labels,
    and `metrics`, each a `time`, a `value`, a `line` and the position of its `series`.
    """

    def read(self, file: File) -> dict[str, pd.DataFrame]:
        parsed = cache(lambda: self.parse(file))

        def named(_: File) -> Tables:
            texts = pl.DataFrame(parsed()["series"])["selector"] if len(parsed()["metrics"]) else ()
            return {"metrics": [{"metric": text} | _owner(text) for text in texts]}

        series = Format(self.name, self.tables, named).read(file)["metrics"]
        series = series.reindex(columns=[*TABLES["metrics"].schema, *OWNER])
        series = series.astype(dict.fromkeys(OWNER, "str"))
        if series.empty:
            return {"metrics": series}
        shown = conform("metrics", pl.DataFrame(parsed()["series"]).select("metric"), file)
        samples = pl.DataFrame(parsed()["metrics"])
        table = series.assign(metric=shown["metric"]).take(samples["series"].to_numpy())
        measured = {
            name: samples[name].to_pandas().astype(series[name].dtype)
            for name in ("time", "value", "line")
        }
        return {"metrics": table.reset_index(drop=True).assign(**measured)}


def _owner(selector: str) -> dict[str, str | None]:
    return owners.owner(selectors.parts(selector)[1])

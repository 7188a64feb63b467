"""The JSON that Prometheus's query API answers with."""

import math
import re
from datetime import UTC, datetime

from postmortem.readers.files import File
from postmortem.readers.tables import Tables


def recognises(file: File) -> bool:
    start = file.head_text[:2000].lstrip()
    return start.startswith("{") and bool(
        re.search(r'"resultType"\s*:\s*"(?:matrix|vector)"', start)
    )


def parse(file: File) -> Tables:
    answer = file.read_json()
    samples = [
        {"time": datetime.fromtimestamp(time, UTC), "metric": name, "value": float(value)}
        for series in answer.get("data", answer)["result"]
        for name in [_name(series["metric"])]
        for time, value in series.get("values") or [series["value"]]
        if not math.isnan(float(value))
    ]
    return {"metrics": samples}


def _name(labels: dict[str, str]) -> str:
    pairs = ",".join(
        f'{key}="{value}"' for key, value in sorted(labels.items()) if key != "__name__"
    )
    return labels.get("__name__", "") + (f"{{{pairs}}}" if pairs else "") or "value"

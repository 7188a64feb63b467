"""Lines of logs as each platform exports them, newest first."""

import csv
import io
import json
from datetime import datetime, timedelta
from typing import NamedTuple


class Line(NamedTuple):
    time: datetime
    service: str
    log: str
    text: str

    @property
    def iso(self):
        return self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def ns(self):
        return str(round(self.time.timestamp() * 1000) * 10**6)

    @property
    def path(self):
        return f"/var/log/{self.service}/{self.log}"

    @property
    def labels(self):
        return {"app": self.service, "filename": self.path}


def table(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header.split(","), *rows])
    return text.getvalue()


def document(value):
    return json.dumps(value, indent=2) + "\n"


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def splunk_csv(lines):
    return table("_raw,_time,host,source", ((e.text, e.iso, "h1", e.path) for e in lines))


def splunk_json(lines):
    results = ({"_raw": e.text, "_time": e.iso, "source": e.path} for e in lines)
    return json_lines({"preview": False, "result": each} for each in results)


def kibana_csv(lines):
    """As a browser two hours east of Greenwich saves it."""

    def local(line):
        return (line.time + timedelta(hours=2)).strftime("%b %d, %Y @ %H:%M:%S.%f")[:-3]

    rows = ((local(e), "-", e.path, e.text, e.service) for e in lines)
    return table("@timestamp,_score,log.file.path,message,service.name", rows)


def search_hits(lines):
    sources = (
        {
            "@timestamp": e.iso,
            "message": e.text,
            "service": {"name": e.service},
            "log": {"file": {"path": e.path}},
        }
        for e in lines
    )
    hits = [{"_index": "logs", "_source": each} for each in sources]
    return document({"took": 3, "hits": {"total": {"value": len(hits)}, "hits": hits}})


def logcli_jsonl(lines):
    return json_lines({"labels": e.labels, "line": e.text, "timestamp": e.iso} for e in lines)


def logcli(lines):
    labels = [f'{{app="{e.service}", filename="{e.path}"}}' for e in lines]
    width = max(map(len, labels))
    return "".join(
        f"{e.time:%FT%TZ} {own:{width}} {e.text}\n" for e, own in zip(lines, labels, strict=True)
    )


def loki_answer(lines):
    streams = {e.path: e.labels for e in lines}
    result = [
        {"stream": labels, "values": [[e.ns, e.text] for e in lines if e.path == path]}
        for path, labels in streams.items()
    ]
    return json.dumps({"status": "success", "data": {"resultType": "streams", "result": result}})


def grafana_json(lines):
    return document([{"line": e.text, "timestamp": e.ns, "fields": e.labels} for e in lines])


def _insights(line):
    time = line.iso.replace("T", " ").rstrip("Z")
    return {"@timestamp": time, "@message": line.text, "@log": f"123456789012:/ecs/{line.service}"}


def insights_csv(lines):
    return table("@timestamp,@message,@log", (_insights(e).values() for e in lines))


def insights_json(lines):
    results = [[{"field": k, "value": v} for k, v in _insights(e).items()] for e in lines]
    return document({"results": results, "status": "Complete"})


def filtered_events(lines):
    times = (int(e.ns) // 10**6 for e in lines)
    events = [
        {"logStreamName": f"{e.service}-1", "timestamp": t, "message": e.text, "ingestionTime": t}
        for e, t in zip(lines, times, strict=True)
    ]
    return document({"events": events[::-1], "searchedLogStreams": []})


def datadog_csv(lines):
    rows = ((e.iso, '"host-1"', f'"{e.service}"', e.text) for e in lines)
    return table("Date,Host,Service,Content", rows)


def datadog_json(lines):
    attributes = (
        {
            "service": e.service,
            "message": e.text,
            "status": "info",
            "timestamp": e.iso,
            "tags": ["env:prod", f"filename:{e.log}"],
        }
        for e in lines
    )
    return document({"data": [{"id": "A", "type": "log", "attributes": e} for e in attributes]})


def google_json(lines):
    return document(
        [
            {
                "textPayload": e.text,
                "resource": {"type": "k8s_container", "labels": {"container_name": e.service}},
                "timestamp": e.iso,
                "severity": "ERROR",
                "logName": "projects/shop/logs/stderr",
            }
            for e in lines
        ]
    )


def google_csv(lines):
    rows = (("a1", "projects/shop/logs/stdout", e.service, e.text, e.iso) for e in lines)
    return table("insertId,logName,resource.labels.container_name,textPayload,timestamp", rows)


PLATFORMS = (
    *(splunk_csv, splunk_json, kibana_csv, search_hits, logcli_jsonl, logcli, loki_answer),
    *(grafana_json, insights_csv, insights_json, filtered_events, datadog_csv, datadog_json),
    *(google_json, google_csv),
)

"""Small files in each format, written from their specifications."""

import json
import marshal
import random
import struct
from datetime import datetime, timedelta
from typing import NamedTuple

START = datetime(2026, 3, 4, 9, 15)


def log(events):
    """From (seconds, level, message)."""
    return "".join(
        f"{(START + timedelta(seconds=at)).isoformat(' ', 'milliseconds')} {level} [worker-1]"
        f" shop.Web - {message}\n"
        for at, level, message in sorted(events, key=lambda event: event[0])
    )


def traffic(seconds=60, rate=20, took=lambda at: 5, seed=1):
    """Requests, and a chronic error in one of twenty."""
    rng, events = random.Random(seed), []
    for _ in range(seconds * rate):
        at = rng.uniform(0, seconds)
        events.append((at, "INFO", f"GET /cart 200 {took(at) + rng.randint(0, 3)}ms"))
        if rng.random() < 0.05:
            events.append((at, "ERROR", f"No picture for item {rng.randint(1, 999)}"))
    return events


def failures(start, stop, message, rate=10):
    return [(start + n / rate, "ERROR", message) for n in range(int((stop - start) * rate))]


class Request(NamedTuple):
    at: float
    route: str
    client: str
    upstream: str
    took_s: float
    status: int = 200


def visits(start=0, stop=60, rate=8, seed=1, **same):
    """Healthy requests from many clients, to three routes and two replicas."""
    rng = random.Random(seed)
    return [
        Request(
            start + (number + rng.random()) / rate,
            f"/{rng.choice(['cart', 'search', 'pay'])}/{rng.randint(1, 9999)}",
            f"203.0.113.{rng.randint(1, 200)}",
            f"api-{rng.randint(1, 2)}:8000",
            rng.uniform(0.02, 0.03),
        )._replace(**same)
        for number in range(int((stop - start) * rate))
    ]


def harmed(requests, on="", since=30, until=60, **outcome):
    """With another outcome for those whose route or upstream starts with `on`."""
    return [
        each._replace(**outcome)
        if since <= each.at < until and (each.route.startswith(on) or each.upstream.startswith(on))
        else each
        for each in requests
    ]


def access(requests):
    """The combined format, with the duration and the upstream."""
    return "".join(
        f"{each.client} - - [{START + timedelta(seconds=each.at):%d/%b/%Y:%H:%M:%S} +0000]"
        f' "GET {each.route} HTTP/1.1" {each.status} 512 "-" "Mozilla/5.0" rt={each.took_s:.3f}'
        + (f' upstream_addr="{each.upstream}"\n' if each.upstream else "\n")
        for each in sorted(requests)
    )


def answered(requests):
    """The events that an application logs for them."""
    return [(r.at, "INFO", f"GET {r.route} {r.status} {1000 * r.took_s:.0f}ms") for r in requests]


def chatter(*events):
    """The log of a service that states no requests, and is otherwise well."""
    return log([*((at, "INFO", f"Heartbeat {at} sent") for at in range(0, 61, 2)), *events])


def postgres(*events):
    """From (seconds, severity, message)."""
    usual = [
        (0, "LOG", "database system is ready to accept connections"),
        *((at, "LOG", "checkpoint starting: time") for at in range(5, 60, 9)),
    ]
    return "".join(
        f"{(START + timedelta(seconds=at)).isoformat(' ', 'milliseconds')} UTC [21] {level}:"
        f"  {message}\n"
        for at, level, message in sorted([*usual, *events])
    )


def shop(requests, *events):
    """A proxy and the application behind it, which logs the same requests and these events."""
    return {
        "nginx/access.log": access(requests),
        "api/api.log": log([*answered(requests), *events]),
    }


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def folded(weights):
    return "".join(f"{stack} {weight}\n" for stack, weight in weights.items())


def histogram(classes):
    rows = [
        f"{rank:4}: {count:13} {size:14}  {name}"
        for rank, (name, (count, size)) in enumerate(classes.items(), 1)
    ]
    totals = map(sum, zip(*classes.values(), strict=True))
    return "\n".join(
        [
            " num     #instances         #bytes  class name",
            "-" * 46,
            *rows,
            "Total {} {}\n".format(*totals),
        ]
    )


def thread(name, state="RUNNABLE", *lines):
    """`lines` are frames, innermost first, and lock lines, which start with a dash."""
    body = "".join(
        f"\t{line}\n" if line[0] == "-" else f"\tat {line}(Source.java:1)\n" for line in lines
    )
    return (
        f'"{name}" #@ prio=5 tid=0x@ nid=0x@ waiting\n   java.lang.Thread.State: {state}\n{body}\n'
    )


def dump(*threads, at="2026-03-04 09:15:07"):
    numbered = (text.replace("@", str(number)) for number, text in enumerate(threads, 1))
    return (
        f"{at}\nFull thread dump OpenJDK 64-Bit Server VM (17+35 mixed"
        f" mode):\n\n{''.join(numbered)}"
    )


def gc_log(pauses, cause="G1 Evacuation Pause", kind="Young (Normal)"):
    """From (uptime, milliseconds)."""
    return "".join(
        f"[{at:.3f}s][info][gc] GC({n}) Pause {kind} ({cause}) 90M->20M(256M) {ms:.3f}ms\n"
        for n, (at, ms) in enumerate(pauses)
    )


def pstats(functions):
    """From {(path, name): (self_s, {caller: (calls, total_s)})}."""

    def key(place):
        return place[0], 0 if place[0] == "~" else 1, place[1]

    stats = {}
    for place, (self_s, callers) in functions.items():
        calls = sum(count for count, _ in callers.values()) or 1
        total_s = sum(seconds for _, seconds in callers.values()) or sum(
            s for s, _ in functions.values()
        )
        edges = {
            key(caller): (n, n, self_s * seconds / total_s, float(seconds))
            for caller, (n, seconds) in callers.items()
        }
        stats[key(place)] = (calls, calls, float(self_s), float(total_s), edges)
    return marshal.dumps(stats)


def spark_log(stages, settings=None):
    """From [(name, [(records, run_ms), ...])]."""
    events = [
        {"Event": "SparkListenerLogStart", "Spark Version": "3.5.0"},
        {"Event": "SparkListenerEnvironmentUpdate", "Spark Properties": settings or {}},
    ]
    for stage, (name, tasks) in enumerate(stages):
        for records, ms in tasks:
            metrics = {
                "Executor Run Time": ms,
                "Executor CPU Time": ms * 900_000,
                "JVM GC Time": 0,
                "Input Metrics": {"Records Read": records},
            }
            ended = {
                "Task End Reason": {"Reason": "Success"},
                "Task Info": {"Executor ID": "1"},
                "Task Metrics": metrics,
            }
            events.append(
                {"Event": "SparkListenerTaskEnd", "Stage ID": stage, "Stage Attempt ID": 0} | ended
            )
        times = {"Submission Time": 10**12, "Completion Time": 10**12 + max(ms for _, ms in tasks)}
        info = {"Stage ID": stage, "Stage Name": name, "Number of Tasks": len(tasks)} | times
        events.append({"Event": "SparkListenerStageCompleted", "Stage Info": info})
    return "".join(json.dumps(event) + "\n" for event in events)


def speedscope(stacks):
    names = sorted({frame for stack in stacks for frame in stack})
    profile = {"type": "sampled", "unit": "seconds", "weights": list(stacks.values())}
    profile["samples"] = [[names.index(frame) for frame in stack] for stack in stacks]
    return json.dumps(
        {"shared": {"frames": [{"name": name} for name in names]}, "profiles": [profile]}
    )


def perf(stacks):
    return "".join(
        f"app 12 [000] 5.000001: {weight} cpu-clock:\n"
        + "".join(f"\t  4f {frame} (/bin/app)\n" for frame in reversed(stack))
        + "\n"
        for stack, weight in stacks.items()
    )


def _boxes(stacks):
    boxes, left = {}, 0
    for stack, weight in sorted(stacks.items()):
        for depth in range(len(stack) + 1):
            boxes.setdefault(stack[:depth], [left, 0])[1] += weight
        left += weight
    return [(len(path), *extent, path[-1] if path else "all") for path, extent in boxes.items()]


def svg(stacks, root_on_top=False):
    boxes = "".join(
        f'<g><title>{name} ({width:,} samples, 1.00%)</title><rect x="{left}"'
        f' y="{depth * 16 if root_on_top else 900 - depth * 16}" width="{width}"/></g>\n'
        for depth, left, width, name in _boxes(stacks)
    )
    return f'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg">\n{boxes}</svg>\n'


def async_html(stacks):
    calls = "".join(
        f"f({depth},{left},{width},0,'{name}')\n" for depth, left, width, name in _boxes(stacks)
    )
    return (
        "<html><h1>CPU profile</h1><canvas></canvas><script>function f(level)"
        f" {{}}\n{calls}</script></html>"
    )


def pprof(stacks):
    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def field(number, value):
        return (
            varint(number << 3) + varint(value)
            if isinstance(value, int)
            else varint(number << 3 | 2) + varint(len(value)) + value
        )

    strings = ["", "cpu", "nanoseconds", *sorted({frame for stack in stacks for frame in stack})]
    message = field(1, field(1, 1) + field(2, 2))
    for stack, weight in stacks.items():
        message += field(
            2,
            field(1, b"".join(varint(strings.index(f, 3)) for f in reversed(stack)))
            + field(2, weight),
        )
    for n in range(3, len(strings)):
        message += field(4, field(1, n) + field(4, field(1, n))) + field(
            5, field(1, n) + field(2, n)
        )
    return message + b"".join(field(6, text.encode()) for text in strings)


def hprof(edges, roots=(0,)):
    """Objects 0 to n-1, each of a class of its own (`N0`, `N1`, ...) with three references."""

    def record(tag, body):
        return struct.pack(">BII", tag, 0, len(body)) + body

    def object_id(number):
        return 0 if number is None else 0x9000 + 8 * number

    head = (
        b"JAVA PROFILE 1.0.2\0"
        + struct.pack(">IQ", 8, 1_772_615_700_000)
        + record(1, struct.pack(">Q", 1) + b"next")
    )
    body = b"".join(struct.pack(">BQ", 0xFF, object_id(root)) for root in roots)
    for number, targets in enumerate(edges):
        kind = 0x1000 + 8 * number
        head += record(1, struct.pack(">Q", kind) + f"N{number}".encode()) + record(
            2, struct.pack(">IQIQ", number, kind, 0, kind)
        )
        body += (
            struct.pack(">BQI6QIHHH", 0x20, kind, 0, *[0] * 6, 24, 0, 0, 3)
            + struct.pack(">QB", 1, 2) * 3
        )
        body += struct.pack(
            ">BQIQI3Q",
            0x21,
            object_id(number),
            0,
            kind,
            24,
            *map(object_id, [*targets, None, None, None][:3]),
        )
    return head + record(0x1C, body) + record(0x2C, b"")


def hprof_of_a_list(size):
    """`shop.Cache.items` holds a list that states this size, and in it a `shop.Receipt`."""

    def record(tag, body):
        return struct.pack(">BII", tag, 0, len(body)) + body

    names = ["shop/Cache", "java/util/LinkedList", "shop/Receipt", "items", "size"]
    head = b"JAVA PROFILE 1.0.2\0" + struct.pack(">IQ", 8, 1_772_615_700_000)
    for number, name in enumerate(names, 1):
        head += record(1, struct.pack(">Q", number) + name.encode())
    body = struct.pack(">BQ", 0xFF, 0x901)
    for kind, held in ((1, 0x902), (2, 0x903), (3, 0)):
        head += record(2, struct.pack(">IQIQ", kind, kind, 0, kind))
        body += struct.pack(">BQI6QIHHHQBQB", 0x20, kind, 0, *[0] * 6, 12, 0, 0, 2, 4, 2, 5, 10)
        body += struct.pack(">BQIQIQI", 0x21, 0x900 + kind, 0, kind, 12, held, size)
    return head + record(0x1C, body) + record(0x2C, b"")


TOP = """top - 09:15:07 up 1 day,  2:00,  1 user,  load average: 0.52, 0.40, 0.30
%Cpu(s): 10.0 us,  2.5 sy,  0.0 ni, 85.0 id,  2.5 wa,  0.0 hi,  0.0 si,  0.0 st
MiB Mem :   2000.0 total,    500.0 free,   1000.0 used,    500.0 buff/cache
MiB Swap:      0.0 total,      0.0 free,      0.0 used.    900.0 avail Mem

  PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND
    1 app       20   0 4879064   1.5g  21752 R  99.9   1.9   0:21.61 GC Thread#0
    2 app       20   0 4879064   2048  21752 S   0.0   1.9   0:00.33 java
"""
SS = """State      Recv-Q Send-Q Local Address:Port Peer Address:Port
LISTEN     0      512    127.0.0.1:80       0.0.0.0:*
CLOSE-WAIT 7      0      127.0.0.1:80       127.0.0.1:5000
"""
GIT_LOG = f"""commit {"a" * 40}
Author: shop <shop>
Date:   Wed Mar 4 12:15:07 2026 +0300

    Round prices

diff --git a/shop/Cart.java b/shop/Cart.java
--- a/shop/Cart.java
+++ b/shop/Cart.java
@@ -7,3 +7,3 @@ class Cart {{
     long total(List<Item> items) {{
-        return sum(items);
+        return round(sum(items));
     }}
diff --git a/shop/tax.py b/shop/tax.py
--- a/shop/tax.py
+++ b/shop/tax.py
@@ -3,1 +3,2 @@ def rate(country):
     table = load()
+    check(table)
"""
PRINTED_PROFILE = """hello
         7 function calls (5 primitive calls) in 3.000 seconds

   ncalls  tottime  percall  cumtime  percall filename:lineno(function)
        1    1.000    1.000    3.000    3.000 job.py:1(main)
      5/3    1.500    0.300    2.000    0.667 job.py:7(walk)
        1    0.500    0.500    0.500    0.500 {built-in method time.sleep}

Function                       was called by...
                                   ncalls  tottime  cumtime
job.py:7(walk)                 <-       3    1.000    2.000  job.py:1(main)
                                        2    0.500    0.700  job.py:7(walk)
"""

"""For each table, what it is called and a command that captures it."""

from typing import NamedTuple


class Capture(NamedTuple):
    what: str
    command: str


CAPTURES = {
    "activity": Capture("logs", "kubectl logs POD > app.log, or copy the log and its rotations"),
    "stacks": Capture(
        "a sampled profile",
        "jcmd PID JFR.start duration=30s settings=profile filename=cpu.jfr, or py-spy record"
        " --full-filenames -f raw -o cpu.folded -p PID",
    ),
    "cprofile": Capture("a cProfile dump", "python -m cProfile -o run.prof SCRIPT"),
    "histograms": Capture(
        "heap histograms", "jcmd PID GC.class_histogram > histo-1.txt, three times, minutes apart"
    ),
    "heap_collections": Capture("a heap dump", "jcmd PID GC.heap_dump heap.hprof"),
    "threads": Capture(
        "thread dumps", "jstack -l PID > jstack-1.txt, three times, ten seconds apart"
    ),
    "gc": Capture("a GC log", "jcmd PID VM.log output=gc.log what=gc decorators=time,uptime"),
    "spark_stages": Capture("a Spark event log", "spark-submit --conf spark.eventLog.enabled=true"),
    "metrics": Capture("metrics", "in Grafana: Inspect, Data, Download CSV"),
    "processes": Capture("top output", "top -b -H -n 3 -p PID > top.txt"),
    "sockets": Capture("a socket list", "ss -tan > ss.txt"),
    "changes": Capture(
        "the release's commits", "git log -p --function-context GOOD..BAD > changes.txt"
    ),
}

"""Every table of the evidence, declared once.

A column is `name` for text, which is masked, or `name:type`. All also have `file` and `line`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

ANY_SOFTWARE = ""


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    columns: str
    what: str  # the evidence that it comes from, as a sentence would name it
    captures: Mapping[str, str] = field(default_factory=dict)  # a command, by runtime or product
    window: str = ""  # the column by which `since` and `until` cut it; snapshots stay whole
    of_servers: bool = False  # a batch job has none, so nobody is asked to capture it

    @property
    def schema(self) -> dict[str, str]:
        columns = (column.partition(":") for column in f"{self.columns} file line:int?".split())
        return {name: kind or "text" for name, _, kind in columns}

    def capture(self, software: Collection[str] | None = None) -> str:
        """The commands that suit this software, or all of them. Empty if it has no such thing."""
        wanted = self.captures if software is None else {ANY_SOFTWARE, *software}
        return ", or ".join(command for name, command in self.captures.items() if name in wanted)


_LOGS = {ANY_SOFTWARE: "each service's log, with its rotations"}
_ACCESS_LOG = {ANY_SOFTWARE: "the access log of the proxy or server that users reach"}
_HEAP_DUMP = {"jvm": "jcmd PID GC.heap_dump heap.hprof"}
_SPARK = {"spark": "spark-submit --conf spark.eventLog.enabled=true"}
_TOP = {ANY_SOFTWARE: "top -b -H -n 3 -p PID > top.txt"}

_TABLES = (
    Table(
        "logs",
        "an event",
        "time:time level logger thread message detail context fields",
        "logs",
        _LOGS,
        window="time",
    ),
    Table(
        "requests",
        "a request that a service answered",
        """time:time method route path status:int? duration_s:float client upstream
        upstream_s:float trace_id""",
        "access logs",
        _ACCESS_LOG,
        window="time",
        of_servers=True,
    ),
    Table(
        "spans",
        "a span",
        """time:time trace_id:id span_id:id parent_id:id name kind duration_s:float self_s:float
        failed:bool error attributes:pairs""",
        "traces",
        {ANY_SOFTWARE: "traces from before and during it, as OTLP, Jaeger or Zipkin JSON"},
        window="time",
        of_servers=True,
    ),
    Table(
        "stacks",
        "a distinct stack",
        "stack:texts leaf weight:float unit profile samples:float",
        "a sampled profile",
        {
            "jvm": "jcmd PID JFR.start duration=30s settings=profile filename=cpu.jfr",
            "python": "py-spy record --full-filenames -f raw -o cpu.folded -p PID",
            "go": "curl -o cpu.pprof HOST/debug/pprof/profile",
            "node": "node --cpu-prof SCRIPT",
        },
    ),
    Table(
        "cprofile",
        "a function",
        """snapshot:int function path lineno:int calls:int primitive_calls:int self_s:float
        total_s:float callers:object""",
        "a cProfile dump",
        {"python": "python -m cProfile -o run.prof SCRIPT"},
    ),
    Table(
        "histograms",
        "a class",
        "snapshot:int time:time class_name instances:int bytes:int",
        "heap histograms",
        {"jvm": "jcmd PID GC.class_histogram > histo-1.txt, three times, minutes apart"},
    ),
    Table(
        "threads",
        "a thread",
        """snapshot:int time:time thread state stack:texts waiting_on holds:texts wait lock_class
        lock_owner held_in:texts thread_id native_id:int? cpu_s:float elapsed_s:float runtime
        activity process waited_s:float failure""",
        "thread dumps",
        {
            "jvm": "jstack -l PID > jstack-1.txt, three times, ten seconds apart",
            "python": "py-spy dump --full-filenames -p PID > py-spy.txt, for each worker",
            "go": "curl -o goroutines.txt 'HOST/debug/pprof/goroutine?debug=2'",
            "node": "node --report-on-signal, then kill -USR2 PID",
            "php": "PHP-FPM's slow log, with request_slowlog_timeout",
            "ruby": "kill -TTIN PID, for Sidekiq",
            "dotnet": "dotnet-stack report -p PID > stacks.txt",
        },
    ),
    Table(
        "gc",
        "a stop-the-world pause",
        """time:time uptime_s:float kind cause pause_s:float heap_before:float heap_after:float
        heap_capacity:float""",
        "a GC log",
        {"jvm": "jcmd PID VM.log output=gc.log what=gc decorators=time,uptime"},
        window="time",
    ),
    Table(
        "heap_classes",
        "a class",
        "snapshot:int time:time class_name instances:int bytes:int retained_bytes:int",
        "a heap dump",
        _HEAP_DUMP,
    ),
    Table(
        "heap_collections",
        "a large map, list or queue",
        "snapshot:int time:time owner class_name entries:int retained_bytes:int contents",
        "a heap dump",
        _HEAP_DUMP,
    ),
    Table(
        "spark_stages",
        "a finished stage attempt",
        "app stage:int attempt:int name duration_s:float time:time tasks:int failure",
        "a Spark event log",
        _SPARK,
    ),
    Table(
        "spark_tasks",
        "an ended task",
        """app stage:int attempt:int executor outcome time:time run_s:float cpu_s:float gc_s:float
        fetch_wait_s:float records:float input_bytes:float shuffle_read_bytes:float
        shuffle_write_bytes:float spill_bytes:float""",
        "a Spark event log",
        _SPARK,
    ),
    Table(
        "spark_executors",
        "an executor added or removed",
        "app executor host cores:int? time:time event reason",
        "a Spark event log",
        _SPARK,
    ),
    Table("spark_settings", "a property", "app key value", "a Spark event log", _SPARK),
    Table(
        "metrics",
        "a sample",
        "time:time metric value:float name labels:object",
        "metrics",
        {ANY_SOFTWARE: "a CSV export of the dashboard's error, latency and queue panels"},
        window="time",
    ),
    Table(
        "hosts",
        "a host's totals at one moment",
        """snapshot:int load:float cpu_busy:float io_wait:float steal:float memory_bytes:float
        available_bytes:float swap_bytes:float""",
        "top output",
        _TOP,
    ),
    Table(
        "processes",
        "a row of `top` or `ps`",
        "snapshot:int pid:int command state cpu:float resident_bytes:float",
        "top output",
        _TOP,
    ),
    Table(
        "sockets",
        "a TCP socket",
        "snapshot:int state recv_q:int send_q:int local peer",
        "a socket list",
        {ANY_SOFTWARE: "ss -tan > ss.txt"},
    ),
    Table(
        "open_files",
        "a descriptor",
        "snapshot:int pid:int command fd:int? type state name",
        "a list of open files",
        {ANY_SOFTWARE: "lsof -nP -p PID > lsof.txt"},
    ),
    Table(
        "paths",
        "a file or a folder",
        "path bytes:float modified:time target",
        "a list of files",
        {ANY_SOFTWARE: "du -ahx FOLDER | sort -rh | head -30 > du.txt"},
    ),
    Table(
        "sessions",
        "a database session",
        """snapshot:int time:time session user application client database state query wait
        waiting_for age_s:float transaction_s:float""",
        "a list of sessions",
        {
            "postgres": (
                "psql --csv -c 'select now(), pg_blocking_pids(pid), * from pg_stat_activity'"
            ),
            "mysql": r"mysql -e 'show full processlist; show engine innodb status\G'",
            "redis": "redis-cli client list",
            "mongodb": "mongosh --json --eval 'db.currentOp()'",
        },
    ),
    Table(
        "locks",
        "a lock that a session holds or wants",
        "snapshot:int session object mode granted:bool",
        "a list of sessions",
        {"postgres": "psql --csv -c 'select relation::regclass, * from pg_locks'"},
    ),
    Table(
        "queries",
        "a statement or a slow command",
        """time:time query calls:float total_s:float rows:float rows_examined:float lock_s:float
        session user client""",
        "statement timings",
        {
            "postgres": "psql --csv -c 'select * from pg_stat_statements'",
            "mysql": "the slow query log",
            "redis": "redis-cli --no-raw slowlog get 128",
        },
        window="time",
    ),
    Table(
        "config",
        "a setting or an environment variable",
        "key value",
        "configuration",
        {ANY_SOFTWARE: "each replica's configuration and environment, and those of a good day"},
        of_servers=True,
    ),
    Table(
        "containers",
        "a container's state",
        """snapshot:int namespace pod container is_init:bool state ready:bool reason message
        last_reason exit_code:int? restarts:int? started:time finished:time image node
        memory_limit_bytes:float""",
        "the state of pods",
        {"kubernetes": "kubectl describe pods > describe.txt"},
    ),
    Table(
        "cluster_events",
        "an event or a release in a cluster",
        "time:time age_s:float level reason object message count:int",
        "a cluster's events",
        {"kubernetes": "kubectl get events -o json > events.json"},
    ),
    Table(
        "notices",
        "an alert, a page or a message in a chat",
        "time:time kind who text",
        "alerts, pages and chat",
        {ANY_SOFTWARE: "the pager's incidents as CSV, and an export of the incident's channel"},
        window="time",
    ),
    Table(
        "changes",
        "a function that a commit touches",
        "commit time:time subject path class_name function added:int removed:int",
        "the release's commits",
        {ANY_SOFTWARE: "git log -p --function-context GOOD..BAD > changes.txt"},
    ),
)

TABLES = {table.name: table for table in _TABLES}
# The summaries that rules read in place of tables that can be larger than memory.
SUMMARY_OF = {"activity": "logs", "exemplars": "logs", "untimed": "logs", "traffic": "requests"}
# What several tables come to, where any of them will do.
_DERIVED = {
    "usage": Table(
        "usage",
        "a resource",
        "resource used:float limit:float share:float unit",
        "status output",
        {ANY_SOFTWARE: "each server's status page or /metrics, df, and lsof -nP -p PID"},
        of_servers=True,
    ),
    "statements": TABLES["queries"],
    "counters": Table(
        "counters",
        "a figure of a status page",
        "metric value:float",
        "status output",
        {"redis": "redis-cli info", "memcached": "memcached's stats", "varnish": "varnishstat -1"},
    ),
}


def declared(name: str) -> Table:
    return _DERIVED.get(name) or TABLES[SUMMARY_OF.get(name, name)]

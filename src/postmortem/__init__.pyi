from . import analysis, views
from .analysis.logs.patterns import log_patterns
from .analysis.processes.threads import deadlocks
from .bundled import sample
from .diagnosis import diagnose
from .diagnosis.model import Diagnosis, Finding
from .diagnosis.observations import Cleared, Observation, Unchecked, rule
from .errors import EvidenceWarning, InputError
from .evidence.loading import load
from .evidence.model import Evidence
from .knowledge import Signature
from .plugins import Plugin
from .readers.format import Format
from .readers.logs import log_fields
from .readers.reading import (
    read_changes,
    read_config,
    read_containers,
    read_cprofile,
    read_gc_log,
    read_heap_dump,
    read_heap_histogram,
    read_logs,
    read_metrics,
    read_queries,
    read_sessions,
    read_sockets,
    read_spark_executors,
    read_spark_settings,
    read_spark_stages,
    read_spark_tasks,
    read_stacks,
    read_table,
    read_thread_dump,
    read_top,
    read_traces,
)
from .views.widgets.flame import flamegraph

__all__ = [
    "Cleared",
    "Diagnosis",
    "Evidence",
    "EvidenceWarning",
    "Finding",
    "Format",
    "InputError",
    "Observation",
    "Plugin",
    "Signature",
    "Unchecked",
    "analysis",
    "deadlocks",
    "diagnose",
    "flamegraph",
    "load",
    "log_fields",
    "log_patterns",
    "read_changes",
    "read_config",
    "read_containers",
    "read_cprofile",
    "read_gc_log",
    "read_heap_dump",
    "read_heap_histogram",
    "read_logs",
    "read_metrics",
    "read_queries",
    "read_sessions",
    "read_sockets",
    "read_spark_executors",
    "read_spark_settings",
    "read_spark_stages",
    "read_spark_tasks",
    "read_stacks",
    "read_table",
    "read_thread_dump",
    "read_top",
    "read_traces",
    "rule",
    "sample",
    "views",
]

"""DataFrame to DataFrame: pure functions that a notebook can call."""

from postmortem.analysis.differences import differences
from postmortem.analysis.logs.failures import surges
from postmortem.analysis.logs.latency import slowdowns
from postmortem.analysis.logs.patterns import log_patterns
from postmortem.analysis.metrics import level_shifts, percentiles
from postmortem.analysis.models import (
    amdahl,
    batched_s,
    bytes_per_key,
    largest_page,
    littles_wait_s,
    queue,
    scaling_fit,
    unnoticed_by_counts,
)
from postmortem.analysis.processes.addable import one_profile
from postmortem.analysis.processes.calls import (
    backend_shares,
    charges,
    is_threaded,
    round_trips,
    sampled_backend_shares,
)
from postmortem.analysis.processes.commits import rank_commits
from postmortem.analysis.processes.memory import gc_summary, heap_growth
from postmortem.analysis.processes.profiles import (
    charged,
    compare_profiles,
    frame_times,
    regressions,
)
from postmortem.analysis.processes.threads import blockers, deadlocks, pools, stuck_threads
from postmortem.analysis.requests.impact import over_time
from postmortem.analysis.spark import match_stages, settings_diff, skew, stage_changes, stage_totals
from postmortem.analysis.state.sessions import blockers as session_blockers
from postmortem.analysis.state.settings import differences as config_differences
from postmortem.analysis.state.statements import totals as statement_totals

__all__ = [
    "amdahl",
    "backend_shares",
    "batched_s",
    "blockers",
    "bytes_per_key",
    "charged",
    "charges",
    "compare_profiles",
    "config_differences",
    "deadlocks",
    "differences",
    "frame_times",
    "gc_summary",
    "heap_growth",
    "is_threaded",
    "largest_page",
    "level_shifts",
    "littles_wait_s",
    "log_patterns",
    "match_stages",
    "one_profile",
    "over_time",
    "percentiles",
    "pools",
    "queue",
    "rank_commits",
    "regressions",
    "round_trips",
    "sampled_backend_shares",
    "scaling_fit",
    "session_blockers",
    "settings_diff",
    "skew",
    "slowdowns",
    "stage_changes",
    "stage_totals",
    "statement_totals",
    "stuck_threads",
    "surges",
    "unnoticed_by_counts",
]

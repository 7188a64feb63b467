"""Rules on what goes on inside a process. Each service's are judged apart."""

from dataclasses import replace

from postmortem.diagnosis.case import for_each_service
from postmortem.diagnosis.rules.processes import (
    collector,
    cprofile,
    cpu,
    crashes,
    deadlocks,
    locks,
    memory,
    pools,
    thread_growth,
    workers,
)

_RULES = (
    cpu.cpu,
    cpu.allocation,
    cpu.lock_waits,
    cprofile.small_calls,
    cprofile.regression,
    crashes.crash,
    deadlocks.deadlock,
    locks.convoy,
    pools.resource_pool,
    workers.worker_pool,
    thread_growth.thread_growth,
    workers.spinning_thread,
    memory.growth,
    memory.large_collection,
    collector.gc_pauses,
    collector.heap_floor,
)

RULES = tuple(replace(each, run=for_each_service(each.run, each.needs)) for each in _RULES)

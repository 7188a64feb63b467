"""The rules, a module a mechanism. Reports list their checks in this order."""

from dataclasses import replace

from postmortem.diagnosis.case import for_each_service
from postmortem.diagnosis.rules import (
    changes,
    collector,
    cprofile,
    cpu,
    demand,
    errors,
    host,
    latency,
    locks,
    memory,
    pools,
    recurrence,
    requests,
    restarts,
    spark,
    workers,
)

_OF_THE_SYSTEM = (
    requests.harmed_requests,
    requests.one_instance,
    requests.inner_services,
    errors.errors,
    errors.signatures,
    errors.own_words,
    latency.slower_operations,
    restarts.restarts,
    changes.changes,
    demand.traffic,
    demand.one_client,
    demand.retries,
    demand.redelivery,
    recurrence.recurring_stalls,
    cpu.commit,
    spark.slowed_stages,
    spark.settings,
    spark.skew,
    spark.stage_trouble,
    host.saturation,
    host.pegged_thread,
    host.sockets,
    host.level_shifts,
)
_OF_A_PROCESS = (
    cpu.cpu,
    cpu.allocation,
    cpu.lock_waits,
    cprofile.small_calls,
    cprofile.regression,
    locks.deadlock,
    locks.convoy,
    pools.resource_pool,
    workers.worker_pool,
    workers.thread_growth,
    workers.spinning_thread,
    memory.growth,
    memory.large_collection,
    collector.gc_pauses,
    collector.heap_floor,
)

RULES = (
    *_OF_THE_SYSTEM,
    *(replace(each, run=for_each_service(each.run, each.needs)) for each in _OF_A_PROCESS),
)

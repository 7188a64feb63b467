"""The rules, a module a mechanism. Reports list their checks in this order."""

from dataclasses import replace

from postmortem.diagnosis.case import for_each_service
from postmortem.diagnosis.rules import host, metrics, spark
from postmortem.diagnosis.rules.logs import (
    changes,
    errors,
    latency,
    own_words,
    recurrence,
    redelivery,
    restarts,
    signatures,
)
from postmortem.diagnosis.rules.processes import (
    collector,
    cprofile,
    cpu,
    locks,
    memory,
    pools,
    workers,
)
from postmortem.diagnosis.rules.traffic import demand, dependencies, felt, instances, retries

_OF_THE_SYSTEM = (
    felt.harmed_requests,
    instances.one_instance,
    dependencies.inner_services,
    demand.traffic,
    demand.one_client,
    retries.retries,
    errors.errors,
    signatures.signatures,
    own_words.own_words,
    latency.slower_operations,
    restarts.restarts,
    redelivery.redelivery,
    recurrence.recurring_stalls,
    changes.changes,
    cpu.commit,
    spark.slowed_stages,
    spark.settings,
    spark.skew,
    spark.stage_trouble,
    host.saturation,
    host.pegged_thread,
    host.sockets,
    metrics.level_shifts,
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

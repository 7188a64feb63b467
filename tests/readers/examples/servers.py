"""What servers say of themselves in a form of their own."""

import postmortem as pm


def lock(transaction, mode):
    return (
        "RECORD LOCKS space id 5 page no 3 n bits 72 index PRIMARY of table `shop`.`stock` "
        f"trx id {transaction} lock_mode {mode}\n"
        "Record lock, heap no 4 PHYSICAL RECORD: n_fields 4; compact format; info bits 0"
    )


HELD, WANTED = "X locks rec but not gap", "X locks rec but not gap waiting"
INNODB = f"""\
=====================================
2026-03-04 09:15:07 0x7f01 INNODB MONITOR OUTPUT
=====================================
------------------------
LATEST DETECTED DEADLOCK
------------------------
2026-03-01 02:00:00 0x7f02
*** (1) TRANSACTION:
TRANSACTION 11, ACTIVE 1 sec starting index read
MySQL thread id 4, OS thread handle 1, query id 8 web-1 10.0.0.7 shop updating
update stock set n = 6 where id = 1
*** (1) WAITING FOR THIS LOCK TO BE GRANTED:
{lock(11, WANTED)}
*** (2) TRANSACTION:
TRANSACTION 12, ACTIVE 1 sec starting index read
MySQL thread id 5, OS thread handle 2, query id 9 10.0.0.8 shop updating
update stock set n = 5 where id = 2
*** (2) HOLDS THE LOCK(S):
{lock(12, HELD)}
*** WE ROLL BACK TRANSACTION (1)
------------
TRANSACTIONS
------------
History list length 310
LIST OF TRANSACTIONS FOR EACH SESSION:
---TRANSACTION 4210, not started
0 lock struct(s), heap size 1128, 0 row lock(s)
---TRANSACTION 28, ACTIVE 4 sec starting index read
LOCK WAIT 2 lock struct(s), heap size 1128, 1 row lock(s)
MySQL thread id 7, OS thread handle 3, query id 20 localhost shop updating
update stock
set n = 8 where id = 3
------- TRX HAS BEEN WAITING 3 SEC FOR THIS LOCK TO BE GRANTED:
{lock(28, WANTED)}
------------------
---TRANSACTION 27, ACTIVE 95 sec
2 lock struct(s), heap size 1128, 1 row lock(s), undo log entries 1
MySQL thread id 6, OS thread handle 4, query id 19 localhost batch
Trx read view will not see trx with id >= 27, sees < 27
{lock(27, HELD)}
----------------------
BUFFER POOL AND MEMORY
----------------------
Free buffers       3053
----------------------------
END OF INNODB MONITOR OUTPUT
============================
"""
OPERATIONS = """\
{
  inprog: [
    {
      type: 'op',
      desc: 'conn12',
      client: '10.0.0.7:50112',
      appName: 'shop',
      active: true,
      currentOpTime: '2026-03-04T09:15:07.000+00:00',
      effectiveUsers: [ { user: 'web', db: 'admin' } ],
      opid: 901,
      microsecs_running: Long('42000000'),
      ns: 'shop.orders',
      command: { find: 'orders', filter: { note: "it's late" }, lsid: { id: UUID('0a') } },
      waitingForLock: true
    },
    {
      type: 'idleSession',
      desc: 'inactive transaction',
      client: '10.0.0.8:50113',
      connectionId: 14,
      active: false,
      transaction: { readTimestamp: Timestamp({ t: 0, i: 0 }), timeOpenMicros: Long('50000000') }
    },
    { type: 'op', desc: 'Checkpointer', active: true, opid: 3, command: {} }
  ],
  ok: 1
}
"""
SERVER_STATUS = """\
{
  "host": "db-1",
  "process": "mongod",
  "pid": {"$numberLong": "71"},
  "uptimeMillis": {"$numberLong": "90000"},
  "localTime": {"$date": "2026-03-04T09:15:07Z"},
  "connections": {"current": 812, "available": 7}
}
"""
WORKERS = """\
{"workers": 2, "worker_status": [
  {"pid": 71, "index": 0, "last_status": {"backlog": 9, "running": 5, "requests_count": 120}},
  {"pid": 72, "index": 1, "last_status": {"backlog": 0, "running": 2, "requests_count": 95}}
]}
"""

FILES = {
    "InnoDB status": (pm.read_sessions, INNODB),
    "MongoDB operations": (pm.read_sessions, OPERATIONS),
    "MongoDB status": (pm.read_metrics, SERVER_STATUS),
    "JSON status page": (pm.read_metrics, WORKERS),
}

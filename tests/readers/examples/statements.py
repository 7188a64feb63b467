"""Slow statements, and a scrape of metrics."""

import postmortem as pm

REDIS = """\
1) 1) (integer) 8
   2) (integer) 1772615709
   3) (integer) 250000
   4) 1) "KEYS"
      2) "cart:*"
   5) "10.0.0.7:41866"
   6) ""
2) 1) (integer) 7
   2) (integer) 1772615707
   3) (integer) 12000
   4) 1) "SMEMBERS"
      2) "tags"
   5) "10.0.0.8:41870"
   6) "worker"
"""
MYSQL_BANNER = """\
/usr/sbin/mysqld, Version: 8.0.36 (MySQL Community Server - GPL). started with:
Tcp port: 3306  Unix socket: /var/run/mysqld/mysqld.sock
Time                 Id Command    Argument
"""
MYSQL = f"""{MYSQL_BANNER}\
# Time: 2026-03-04T09:15:09.500000Z
# User@Host: shop[shop] @  [10.0.0.7]  Id:    12
# Query_time: 2.500000  Lock_time: 0.000100 Rows_sent: 5  Rows_examined: 90000
use shop;
SET timestamp=1772615707;
SELECT * FROM orders
WHERE note LIKE '%late%';
# Time: 2026-03-04T09:15:12.000000Z
# User@Host: batch[batch] @ localhost []  Id:    14
# Query_time: 1.000000  Lock_time: 0.900000 Rows_sent: 0  Rows_examined: 1
SET timestamp=1772615711;
UPDATE stock SET held = 1 WHERE id = 7;
"""
POSTGRES = "LOG:  duration: 1500.250 ms  statement: SELECT count(*) FROM orders\n"
MONGODB = (
    '{"s":"I","c":"COMMAND","id":51803,"ctx":"conn12","msg":"Slow query","attr":{"type":"command",'
    '"ns":"shop.orders","command":{"find":"orders","filter":{"state":"new"},"$db":"shop"},'
    '"planSummary":"COLLSCAN","docsExamined":90000,"nreturned":5,"remote":"10.0.0.7:50112",'
    '"durationMillis":1250}}\n'
)
SCRAPE = """\
# HELP jobs_done Jobs that ended.
# TYPE jobs_done counter
jobs_done{queue="mail",outcome="ok"} 1027
jobs_done{queue="mail",outcome="failed"} 3
# TYPE process_open_fds gauge
process_open_fds 1.2e+01
"""

FILES = {
    "Redis slow log": (pm.read_queries, REDIS),
    "MySQL slow log": (pm.read_queries, MYSQL),
    "Postgres slow statements": (pm.read_queries, POSTGRES),
    "MongoDB slow queries": (pm.read_queries, MONGODB),
    "Prometheus scrape": (pm.read_metrics, SCRAPE),
}

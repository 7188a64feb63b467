#!/bin/sh
# What an on-call engineer grabs while it lasts: `capture.sh FOLDER`.
set -eu
cd "$1"

sql() { psql -X -h /srv/shop -U postgres shop -c "$1"; }

sql "SELECT now(), pid, usename, application_name, state, wait_event_type, wait_event,
            pg_blocking_pids(pid) AS blocked_by, xact_start, state_change, query
     FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
     ORDER BY xact_start" >postgres/pg_stat_activity.txt
sql "SELECT pid, locktype, relation::regclass, page, tuple, transactionid, mode, granted
     FROM pg_locks WHERE pid <> pg_backend_pid() ORDER BY pid" >postgres/pg_locks.txt
sql "SELECT query, calls, total_exec_time::numeric(12, 2), mean_exec_time::numeric(12, 2), rows
     FROM pg_stat_statements WHERE userid <> 'postgres'::regrole
     ORDER BY total_exec_time DESC" >postgres/pg_stat_statements.txt
sql "SELECT name, setting, unit FROM pg_settings
     WHERE name ~ '^(max_connections|shared_buffers|work_mem|log_lock_waits)$'
        OR name ~ '^(lock|deadlock|statement|idle_in_transaction_session)_timeout$'
        OR name = 'log_min_duration_statement'" >postgres/pg_settings.txt

curl -sS http://nginx:8080/nginx_status >nginx/stub_status.txt
cp /srv/shop/nginx.conf nginx/

for replica in web-1 web-2; do
    cp /srv/shop/web.env $replica/
    for worker in $(pgrep -P "$(cat /srv/shop/$replica.pid)"); do
        py-spy dump --pid "$worker" >"$replica/py-spy-$worker.txt"
    done
done

redis-cli -h redis INFO | grep -v '^os:' >redis/info.txt
redis-cli -h redis --no-raw SLOWLOG GET >redis/slowlog.txt
redis-cli -h redis CLIENT LIST >redis/client-list.txt

# The recorder, which runs as root, is no part of the shop.
df -h /srv /srv/log /srv/postgres >host/df.txt
free -m >host/free.txt
ss -tan exclude time-wait >host/ss.txt
top -b -c -n 2 -d 1 -w 160 -U '!root' >host/top.txt

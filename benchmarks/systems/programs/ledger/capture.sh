psql="psql -X -h postgres -U postgres"
$psql -c "SELECT pid, usename, application_name, state, wait_event_type, wait_event,
  pg_blocking_pids(pid) AS blocked_by, now() - xact_start AS xact_age,
  now() - query_start AS query_age, query
  FROM pg_stat_activity WHERE backend_type = 'client backend'" > postgres/activity.txt
$psql --csv -c "SELECT locktype, relation::regclass, transactionid, pid, mode, granted
  FROM pg_locks" > postgres/locks.csv
$psql -x -c "SELECT query, calls, total_exec_time, mean_exec_time, rows, shared_blks_hit
  FROM pg_stat_statements ORDER BY total_exec_time DESC LIMIT 10" > postgres/statements.txt
$psql -c "SELECT name, setting, unit, source FROM pg_settings
  WHERE source NOT IN ('default', 'override', 'client')" > postgres/settings.txt
$psql -c "SELECT application_name, state, sync_state, replay_lag
  FROM pg_stat_replication" > postgres/replication.txt

echo "show stat" | socat - /srv/ledger/haproxy.sock > haproxy/stat.csv
echo "show info" | socat - /srv/ledger/haproxy.sock > haproxy/info.txt
cp /srv/ledger/haproxy.cfg haproxy/

for app in ledger-1 ledger-2; do
  curl -sS -m 4 "http://$app:8001/metrics" > $app/prometheus.txt 2>&1 || true
  curl -sS -m 4 "http://$app:8001/threadPrint" > $app/threads.tdump 2>&1 || true
  curl -sS -m 4 "http://$app:8001/gcClassHistogram" 2>&1 | head -25 > $app/histogram.txt
  cp /srv/ledger/application.properties $app/
done

printf 'stats\r\nquit\r\n' | socat - TCP:memcached:11211 > memcached/stats.txt 2>&1 || true
curl -sS -m 4 http://risk:7001 > risk/uwsgi-stats.json
cp /srv/ledger/uwsgi.ini risk/
ps -u nobody -o pid,ppid,stat,pcpu,rss,nlwp,etime,args > host/ps.txt
ss -tan state all exclude time-wait > host/sockets.txt
df -k /srv > host/df.txt
du -sh /srv/ledger/db/base /srv/ledger/db/pg_wal /srv/log/* > host/du.txt

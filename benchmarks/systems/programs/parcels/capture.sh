sql() { psql -X -h postgres -U postgres parcels "$@"; }

echo "show stat" | socat stdio /srv/parcels/haproxy.sock >haproxy/show-stat.csv
echo "show info" | socat stdio /srv/parcels/haproxy.sock >haproxy/show-info.txt
cp /srv/parcels/haproxy.cfg haproxy/

for replica in parcels-1 parcels-2; do
    curl -sS "http://$replica:8000/debug/pprof/goroutine?debug=2" >$replica/goroutines.txt
    curl -sS "http://$replica:8000/metrics" >$replica/metrics.txt
    tr '\0' '\n' <"/proc/$(pgrep -f "^./parcels $replica")/environ" >$replica/environ.txt
done

psql -X -h pgbouncer -p 6432 -U pgbouncer -c "SHOW POOLS" >pgbouncer/pools.txt
psql -X -h pgbouncer -p 6432 -U pgbouncer -c "SHOW STATS" >pgbouncer/stats.txt
cp /srv/parcels/pgbouncer.ini pgbouncer/

sql -x -c "SELECT * FROM pg_stat_activity" >postgres/activity.txt
sql -c "SELECT relation::regclass AS relname, * FROM pg_locks" >postgres/locks.txt
sql --csv -c "SELECT * FROM pg_stat_statements ORDER BY total_exec_time DESC LIMIT 20" \
    >postgres/statements.csv
sql -x -c "SELECT * FROM pg_stat_user_tables" >postgres/tables.txt
sql -c "SELECT * FROM pg_stat_user_indexes" >postgres/indexes.txt

redis-cli -h redis INFO all | grep -v '^os:' >redis/info.txt
redis-cli -h redis SLOWLOG GET 20 >redis/slowlog.txt
redis-cli -h redis CLIENT LIST >redis/clients.txt

df -h /srv /srv/parcels/backups >host/df.txt
ps -u nobody uww >host/ps.txt

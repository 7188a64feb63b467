db="mariadb --no-defaults -h mariadb -u monitor"
$db -t -e "SHOW FULL PROCESSLIST" > mariadb/processlist.txt
$db -e "SHOW ENGINE INNODB STATUS\G" > mariadb/innodb-status.txt
$db -e "SELECT * FROM information_schema.innodb_trx\G" > mariadb/innodb_trx.txt
$db -t -e "SELECT * FROM information_schema.metadata_lock_info" > mariadb/metadata-locks.txt
$db -B -e "SHOW GLOBAL STATUS" > mariadb/global-status.tsv
$db -B -e "SELECT schema_name, digest_text, count_star, sum_timer_wait, avg_timer_wait,
  sum_lock_time, sum_rows_sent, sum_rows_examined, sum_no_index_used, first_seen, last_seen
  FROM performance_schema.events_statements_summary_by_digest
  ORDER BY sum_timer_wait DESC LIMIT 15" > mariadb/digests.tsv
cp /srv/bistro/my.cnf mariadb/

for web in web-1 web-2; do
  curl -sS -m 2 "http://$web:9293/stats" > $web/puma-stats.json 2>&1 || true
  timeout 4 pumactl -C "tcp://$web:9293" thread-backtraces > $web/backtraces.txt 2>&1 || true
  cp /srv/bistro/$web.env $web/app.env
  pid=$(pgrep -f "^puma.*\[$web\]")
  cat /proc/$pid/limits > $web/limits.txt
  lsof -w -nP -p $pid -a -d 0-9999 > $web/lsof.txt
done

redis-cli -h redis info all > redis/info.txt
redis-cli -h redis --no-raw slowlog get 12 > redis/slowlog.txt
redis-cli -h redis client list > redis/clients.txt
curl -sS http://caddy:2019/metrics > caddy/metrics.prom
cp /srv/bistro/Caddyfile caddy/
ps -u nobody u > host/ps.txt
df -h /srv > host/df.txt
ss -ltn > host/listening.txt

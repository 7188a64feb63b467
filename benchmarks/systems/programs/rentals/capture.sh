sql() { psql -X -h postgres -U postgres rentals "$@"; }

curl -sS "http://apache:8080/server-status?auto" >apache/server-status.txt
cp /srv/rentals/apache.conf apache/

for replica in rentals-1 rentals-2 rentals-3; do
    worker=$(pgrep -n -P "$(cat /srv/rentals/$replica.pid)")
    for number in 1 2; do
        /opt/rentals/bin/py-spy dump --pid "$worker" >$replica/stacks-$number.txt
        sleep 0.5
    done
    cp /srv/rentals/$replica.env $replica/app.env
done

sql --csv -c "SELECT pid, usename, application_name, state, wait_event_type, wait_event,
    now() - xact_start AS xact_age, now() - query_start AS query_age, pg_blocking_pids(pid), query
    FROM pg_stat_activity WHERE datname = 'rentals'" >postgres/sessions.csv
sql -c "SELECT calls, round(mean_exec_time::numeric, 2) AS mean_ms,
    round(total_exec_time::numeric) AS total_ms, left(query, 80) AS query
    FROM pg_stat_statements ORDER BY total_exec_time DESC LIMIT 10" >postgres/top-queries.txt
sql -c "SELECT application_name, state, sync_state, replay_lag FROM pg_stat_replication" \
    >postgres/replication.txt
sql -c "SELECT name, setting, unit, source FROM pg_settings WHERE source <> 'default'" \
    >postgres/settings.txt

df -h /srv /srv/rentals/media >host/df.txt
du -sh /srv/rentals/media/* /srv/rentals/db /srv/log >host/du.txt
lsof -nP -w -a -u nobody -d 0-999 >host/lsof.txt
top -b -c -n 2 -d 1 -w 160 -u nobody >host/top.txt

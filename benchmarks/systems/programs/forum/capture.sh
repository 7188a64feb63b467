sql() { mariadb --no-defaults -u root -S /srv/forum/db.sock "$@"; }

curl -sS http://nginx:8080/nginx-status >nginx/status.txt
cp /srv/forum/nginx.conf nginx/

curl -sS "http://nginx:8080/fpm-status?full" >php-fpm/status.txt
cp /srv/forum/php-fpm.conf php-fpm/

sql -t -e "SHOW FULL PROCESSLIST" >mariadb/processlist.txt
sql -e "SHOW ENGINE INNODB STATUS\G" >mariadb/innodb-status.txt
sql -e "SELECT * FROM information_schema.innodb_trx\G" >mariadb/innodb-trx.txt
sql -B -e "SHOW GLOBAL STATUS" >mariadb/global-status.tsv
sql -t -e "SHOW VARIABLES WHERE variable_name RLIKE 'timeout|^max_|buffer_pool'" \
    >mariadb/variables.txt

echo stats | socat stdio tcp:memcached:11211 >memcached/stats.txt
echo stats settings | socat stdio tcp:memcached:11211 >memcached/settings.txt

df /srv >host/df.txt
ps -u nobody -fww >host/ps.txt
lslocks -u >host/lslocks.txt
ss -tanp exclude time-wait "not dport = :8080" >host/ss.txt

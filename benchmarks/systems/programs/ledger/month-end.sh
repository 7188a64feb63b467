{
  echo "BEGIN; UPDATE accounts SET balance = 0 WHERE kind = 'fees';"
  sleep "$1"
  echo "COMMIT;"
} | PGAPPNAME=month-end psql -h postgres -U finance postgres

SELECT account, sum(amount), pg_sleep(0.2) FROM entries GROUP BY account;

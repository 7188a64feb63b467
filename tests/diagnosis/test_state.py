"""Causes that show in a system's state, and the states that only look like them."""

import re

import pytest

import postmortem as pm
from tests import state
from tests.diagnosis.cases import BUG, CALM, FAILING, NO_SPACE, SLOW, TIMED_OUT, errors, payments
from tests.state import IMPORT, Session, activity, environment, left_open, slowlog, totals, waiters
from tests.writing import access, chatter, harmed, log, postgres, shop, under, visits


class TestSessions:
    def test_the_head_of_a_chain_is_named_and_not_the_migration_behind_it(self, diagnose):
        migration = Session(8, "deploy", "active", 26, "ALTER TABLE stock ADD x int", "Lock", "7")
        found = diagnose(shop(TIMED_OUT) | activity(IMPORT, migration, *waiters(5, 25, "8")))
        assert found.cause.title.startswith("Session 7 of import is idle in a transaction for 30 s")
        assert "6 sessions wait for, queued behind “ALTER TABLE stock" in found.cause.title
        assert found.blame == (("nginx", "api"), ("api", "postgres"))

    def test_an_unstated_holder_is_the_older_transaction_on_that_table(self, diagnose):
        report = Session(5, "report", "idle in transaction", 50, "SELECT * FROM invoices")
        title = diagnose(activity(report, IMPORT, *waiters(4, 25, ""))).cause.title
        assert title.startswith("Session 7 ") and "appears to hold" in title

    def test_a_list_of_locks_says_who_holds(self, diagnose):
        holder = Session(5, "report", "idle in transaction", 28, "SELECT now()")
        held = [(5, "stock", "ShareLock", "t"), (7, "prices", "ShareLock", "t")]
        wanted = [(100 + n, "stock", "RowExclusiveLock", "f") for n in range(4)]
        locks = {"postgres/locks.csv": state.as_csv("pid relation mode granted", held + wanted)}
        title = diagnose(activity(holder, IMPORT, *waiters(4, 25, "")) | locks).cause.title
        assert title.startswith("Session 5 ") and "and holds a lock on stock" in title

    def test_a_transaction_that_began_after_the_waiting_is_not_taken_for_the_holder(self, diagnose):
        found = diagnose(shop(SLOW) | activity(IMPORT._replace(age_s=2), *waiters(4, 25, "")))
        assert found.cause.title == "4 sessions wait for a lock on stock, for up to 25 s"

    def test_a_queue_that_users_did_not_feel_is_no_cause(self, diagnose):
        found = diagnose(shop(CALM) | activity(IMPORT, *waiters(4, 3)))
        assert found.verdict == "healthy" and found.from_check("Sessions blocked by a lock")

    def test_turns_at_one_row_give_way_to_the_slow_call_made_while_it_is_held(self, causes):
        holder = IMPORT._replace(application="api", age_s=2)
        files = shop(SLOW) | activity(holder, *waiters(5, 3))
        assert causes(files) == ["lock-queue:postgres:stock"]
        assert causes(files | payments(SLOW)) == ["slow-dependency:payments:payments"]

    def test_connections_held_over_a_slow_call_do_not_leak(self, causes):
        files = shop(SLOW) | activity(*left_open(8, 30)) | payments(SLOW)
        assert causes(files) == ["slow-dependency:payments:payments"]

    def test_a_status_saved_in_the_applications_folder_is_the_databases(self, judge):
        evidence, found = judge(shop(SLOW) | activity(IMPORT, *waiters(4, 25), folder="api"))
        assert found.cause.service == "postgres"
        assert evidence.services["role"]["api"] == "application"

    def test_a_shared_wait_that_is_not_known_is_a_lead(self, diagnose):
        found = diagnose(shop(SLOW) | activity(*state.committing(20, "Extension Custom")))
        assert found.cause is None and "shared-wait:postgres:Extension-Custom" in found.leads

    def test_a_head_that_waits_itself_is_followed_to_what_it_waits_for(self, diagnose):
        head = Session(7, "api", "active", 30, "COMMIT", "IPC SyncRep")
        cause = diagnose(shop(SLOW) | activity(head, *waiters(4, 25))).cause
        assert cause.subject == "synchronous replication" and "so session 7 of api" in cause.title

    def test_a_long_statement_that_is_caught_once_in_a_wait_is_itself_at_fault(self, diagnose):
        head = Session(7, "api", "active", 30, "UPDATE orders SET paid = true", "IO WALWrite")
        cause = diagnose(shop(SLOW) | activity(head, *waiters(4, 25))).cause
        assert cause.title.startswith("Session 7 of api has run “UPDATE orders")

    def test_a_lone_waiter_of_another_client_does_not_take_the_cause(self, causes):
        job = [each._replace(application="partitions") for each in waiters(1, 25)]
        assert causes(BUG | activity(IMPORT, *job)) == ["own-words:api:Tax.rate"]

    def test_a_queue_that_the_baseline_has_too_is_none(self, causes):
        queue = activity(IMPORT, *waiters(4, 25))
        assert not causes(shop(SLOW) | queue | under("baseline", queue))

    def test_a_bystanders_open_transactions_are_no_leak(self, causes):
        idle = activity(*(each._replace(application="reports") for each in left_open(3, 9000)))
        assert causes(BUG | idle) == ["own-words:api:Tax.rate"] and not causes(idle)

    def test_sessions_whose_states_are_hidden_rule_nothing_out(self, diagnose):
        hidden = [Session(n, state="", query="<insufficient privilege>") for n in range(5)]
        unchecked = [each.check for each in diagnose(activity(*hidden)).not_checked]
        assert {"Sessions blocked by a lock", "A client that leaks transactions"} <= set(unchecked)


class TestStatements:
    def test_what_grew_shows_on_top_of_months_of_calls(self, diagnose):
        files = {name: text.replace("ANALYZE,1,310.52\n", "") for name, text in totals(900).items()}
        assert "takes 900 ms a call" in diagnose(shop(SLOW) | files).cause.title

    def test_a_report_that_is_seldom_called_is_only_a_lead(self, causes):
        assert not causes(shop(SLOW) | totals(4000, history_calls=6))

    def test_running_totals_are_counted_from_the_baseline(self, diagnose):
        title = diagnose(shop(SLOW) | totals(history_ms=100)).cause.title
        assert "takes 100 ms a call, up from 1 ms" in title

    def test_no_statement_is_named_where_all_slowed_alike(self, diagnose):
        assert diagnose(shop(SLOW) | totals(history_ms=200, others_ms=150)).verdict == "open"

    def test_totals_with_nothing_to_compare_are_not_checked(self, diagnose):
        found = diagnose(shop(SLOW) | {"postgres/top.csv": totals(900)["postgres/top.csv"]})
        assert found.verdict == "open"
        assert "An expensive statement" in [each.check for each in found.not_checked]

    def test_a_slow_update_may_have_waited_and_is_only_a_lead(self, diagnose):
        found = diagnose(shop(SLOW) | totals(900, query="UPDATE orders SET n = $1"))
        assert found.cause is None and found.leads[0].startswith("slow-statement:postgres")

    def test_a_statement_that_is_called_far_more_often(self, diagnose):
        found = diagnose(shop(SLOW) | totals(history_calls=40_000))
        assert "as often" in found.cause.title

    def test_sessions_that_all_run_one_statement(self, causes):
        running = [
            Session(n, age_s=3 + n, query=f"SELECT * FROM orders WHERE a = {n}") for n in range(5)
        ]
        assert causes(shop(SLOW) | activity(*running)) == [
            "expensive-statement:postgres:a-statement-on-orders"
        ]

    @pytest.mark.parametrize(("index", "is_tied"), [("orders_buyer", True), ("carts_age", False)])
    def test_a_dropped_index_counts_if_it_is_of_that_table(self, index, is_tied, diagnose):
        log = {"postgres/postgres.log": postgres((28, "LOG", f"statement: DROP INDEX {index}"))}
        assert (index in diagnose(shop(SLOW) | totals(900) | log).cause.title) == is_tied


class TestCommands:
    def test_brief_calls_over_months_do_not_add_up(self, causes):
        assert not causes(slowlog(*((-86_400 * n, 0.05, "HGETALL a") for n in range(30))))

    @pytest.mark.parametrize("call", [(-9000, 40, "SORT a"), (45, 1.2, "SORT a")])
    def test_one_that_is_old_or_too_brief_for_the_harm_is_no_cause(self, call, diagnose):
        assert diagnose(shop(SLOW) | slowlog(call)).verdict == "open"

    def test_many_short_ones_add_up(self, causes):
        calls = [(50 + n, 0.7, f"KEYS cart:{n}*") for n in range(9)]
        assert causes(shop(SLOW) | slowlog(*calls)) == ["blocking-command:redis:KEYS"]

    def test_a_flush_counts_only_where_the_harm_follows_it(self, causes):
        assert causes(shop(SLOW) | slowlog((29, 0.1, "flushall"))) == [
            "emptied-cache:redis:FLUSHALL"
        ]
        assert not causes(shop(SLOW) | slowlog((5, 0.1, "flushall")))
        assert not causes(shop(CALM) | slowlog((29, 0.1, "flushall")))

    def test_a_service_that_a_cold_cache_swamps_is_its_victim(self, causes):
        files = shop(SLOW) | payments(SLOW, times=20)
        assert not causes(files)
        assert causes(files | state.lookups(100, 700)) == ["cache-misses:redis:the-cache-in-redis"]


def pool(used, most):
    names = {"queue_pool_connections_in_use": used, "queue_pool_connections_max": most}
    return {"api/metrics": "".join(f"# TYPE {n} gauge\n{n} {v}\n" for n, v in names.items())}


class TestLimits:
    def test_a_full_pool_of_unknown_software_is_a_lead_and_no_cause(self, diagnose):
        found = diagnose(shop(SLOW) | pool(20, 20))
        assert found.cause is None and found.leads[0].startswith("all-in-use:api")

    def test_it_is_the_cause_if_its_limit_was_lowered(self, diagnose):
        found = diagnose(shop(SLOW) | pool(2, 2) | under("baseline", pool(6, 20)))
        assert "2 of 2, since the limit was lowered from 20" in found.cause.title

    def test_clients_sockets_at_the_limit_are_demand_and_no_leak(self, diagnose):
        files = state.descriptors(250, "TCP 10.0.0.2:8000->10.0.0.9:{} (CLOSE_WAIT)")
        found = diagnose(shop(FAILING, *errors("accept: too many open files")) | files)
        assert found.cause.kind == "limit-reached" and "sockets from clients" in found.cause.title

    def test_a_logged_limit_and_a_list_of_files_agree_on_a_leak(self, diagnose):
        files = state.descriptors(250, "77 /srv/exports/{}.csv", "REG")
        cause = diagnose(shop(FAILING, *errors("accept: too many open files")) | files).cause
        assert (cause.kind, cause.confidence) == ("resource-leak", "high")
        assert "250 of 251 are files in /srv/exports" in cause.title

    def test_a_client_that_hoards_connections_is_named(self, diagnose):
        sessions = [Session(n, "report" if n < 15 else "api", "idle") for n in range(18)]
        limit = {"postgres/settings.csv": "name,setting,unit\nmax_connections,20,\n"}
        title = diagnose(shop(FAILING) | activity(*sessions) | limit).cause.title
        assert "18 of 20: report has 15 of them, and 15 are idle" in title

    def test_a_full_disk_is_joined_to_the_error_and_to_what_fills_it(self, diagnose):
        files = shop(FAILING, *errors("Query to postgres failed")) | {
            "postgres/postgres.log": postgres(*errors(NO_SPACE)),
            "host/df.txt": state.disks(("/dev/sda", 40, "/"), ("/dev/sdb", 100, "/data")),
            "host/du.txt": "976M\t/data\n800M\t/data/dumps\n170M\t/data/base\n2.0G\t/usr\n",
        }
        cause = diagnose(files).cause
        assert (cause.service, cause.confidence) == ("postgres", "high")
        assert "on /data" in cause.title and "/data/dumps takes" in cause.title

    def test_a_full_disk_that_nothing_mentions_yields_to_a_services_own_words(self, causes):
        full = {"host/df.txt": state.disks(("/dev/sdb", 100, "/backups"))}
        assert causes(BUG | full) == ["own-words:api:Tax.rate"]
        assert not causes(shop(CALM) | full)

    def test_a_full_disk_is_not_joined_to_an_error_about_another(self, diagnose):
        disks = {"host/df.txt": state.disks(("/dev/sda", 40, "/"), ("/dev/sdb", 100, "/backups"))}
        files = shop(FAILING, *errors("Cannot write /tmp/up/a.png: No space left on device"))
        assert "/backups" not in diagnose(files | disks).cause.title

    def test_a_pool_that_idles_near_the_limit_is_no_cause(self, causes):
        limit = {"postgres/settings.csv": "name,setting,unit\nmax_connections,100,\n"}
        idle = activity(*(Session(n, state="idle") for n in range(92)))
        assert causes(BUG | idle | limit) == ["own-words:api:Tax.rate"]

    def test_a_list_from_after_a_restart_shows_no_leak(self, diagnose):
        listed = {"api/lsof.txt": state.descriptors(14, "77 /app/{}.jar", "REG")["api/lsof.txt"]}
        files = shop(FAILING, *errors("accept: too many open files")) | listed
        assert diagnose(files).cause.kind == "limit-reached"

    def test_an_image_is_always_full(self, judge):
        disks = state.disks(("/dev/sda", 40, "/"), ("/dev/loop1", 100, "/snap/core"))
        assert judge({"df.txt": disks}).evidence.usage["resource"].tolist() == ["disk space on /"]

    @pytest.mark.parametrize(("policy", "count"), [("noeviction", 1), ("allkeys-lru", 0)])
    def test_a_cache_that_evicts_is_full_by_design(self, policy, count, causes):
        info = f"redis_version:7.0.15\nused_memory:999\nmaxmemory:1000\nmaxmemory_policy:{policy}\n"
        assert len(causes(shop(FAILING) | {"redis/info.txt": info})) == count

    def test_a_plug_in_can_state_a_limit(self, folder, write):
        entry = '[[limit]]\nsubject = "seats"\nwhat = "seats"\nused = "taken"\nlimit = ["sold"]\n'
        files = {"metrics": "# TYPE taken gauge\ntaken 3\n# TYPE sold gauge\nsold 4\n"}
        usage = pm.load(folder(files), plugins=[write(entry, "../seats.toml")]).usage
        assert usage[["resource", "share"]].values.tolist() == [["seats", 0.75]]


def replicas(requests, **odd):
    files = {"nginx/access.log": access(requests)}
    for n in (1, 2, 3):
        files[f"api-{n}/api.log"] = chatter((n, "INFO", "Ready"))
        files[f"api-{n}/api.env"] = environment(NODE=f"n{n}", **(odd if n == 2 else {}))
    return files


class TestSettings:
    def test_the_one_replica_that_differs_and_fails(self, diagnose):
        found = diagnose(replicas(harmed(CALM, "api-2", status=500), THEME="neon"))
        assert found.cause.title.startswith("THEME is neon on api-2 alone, against dark")

    def test_another_replicas_difference_is_not_blamed(self, diagnose):
        found = diagnose(replicas(harmed(CALM, "api-1", status=500), THEME="neon"))
        assert found.cause.kind == "one-instance" and "THEME" not in found.cause.title

    def test_what_differs_on_every_replica_is_no_difference(self, diagnose):
        assert "Different settings" in [each.check for each in diagnose(replicas(CALM)).ruled_out]

    def test_a_difference_that_nothing_ties_is_a_lead(self, diagnose):
        found = diagnose(shop(SLOW) | state.environments(THEME="neon"))
        assert found.cause is None and found.leads[0] == "different-settings:api:settings"

    def test_less_capacity_is_the_best_reading_of_slowness_but_not_of_errors(self, diagnose):
        smaller = state.environments(DB_POOL_SIZE=2)
        cause = diagnose(shop(SLOW) | smaller).cause
        assert (cause.subject, cause.confidence) == ("DB_POOL_SIZE", "low")
        assert diagnose(BUG | smaller).cause.subject == "Tax.rate"

    def test_of_two_replicas_neither_is_blamed_for_who_it_is(self, diagnose):
        files = {
            name: text.replace("NODE=", "LISTEN=")
            for name, text in replicas(harmed(CALM, "api-2", status=500)).items()
            if not name.startswith("api-3")
        }
        assert diagnose(files).cause.kind == "one-instance"

    def test_of_several_differences_on_the_harmed_replica_none_is_picked(self, diagnose):
        files = replicas(harmed(CALM, "api-2", status=500), THEME="neon", TAX_TABLE="eu_2031")
        assert diagnose(files).cause.kind == "one-instance"

    @pytest.mark.parametrize("changed", [{"TARIFF_BANNER": "on"}, {"BUFFER": 7}])
    def test_one_word_or_a_number_in_common_ties_nothing(self, changed, causes):
        assert causes(BUG | state.environments(**changed)) == ["own-words:api:Tax.rate"]

    def test_a_shorter_timeout_is_tied_to_timeouts(self, causes):
        files = shop(FAILING, *errors("Call to bank:443 timed out")) | {
            "baseline/api/api.env": environment(BANK_TIMEOUT="5s"),
            "api/api.env": environment(BANK_TIMEOUT="0.05s"),
        }
        assert causes(files) == ["change:api:BANK_TIMEOUT"]

    @pytest.mark.parametrize(("cut_s", "value", "count"), [(0.021, "20", 1), (20, "20s", 0)])
    def test_a_timeout_is_at_fault_if_it_cuts_usual_answers(self, cut_s, value, count, causes):
        files = shop(harmed(CALM, "/pay", status=504, took_s=cut_s)) | {
            "baseline/nginx/nginx.env": environment(),
            "nginx/nginx.env": environment(READ_TIMEOUT=value),
        }
        assert causes(files) == ["change:nginx:READ_TIMEOUT"] * count

    def test_secrets_are_compared_without_being_shown(self, diagnose):
        files = shop(FAILING, *errors("Cookie rejected: bad signature")) | {
            "baseline/api/api.env": environment(SIGNING_SECRET="marzipan", DB_PASSWORD="nougat"),
            "api/api.env": environment(SIGNING_SECRET="liquorice", DB_PASSWORD="nougat"),
        }
        found = diagnose(files)
        assert found.cause.title.startswith("SIGNING_SECRET is *** (secret 2) on api, against ***")
        assert not re.search("marzipan|liquorice|DB_PASSWORD", found.to_json())

    def test_a_rotated_secret_is_not_tied_to_an_error_that_only_sounds_like_its(self, causes):
        files = shop(FAILING, *errors("charge() does not match signature")) | {
            "baseline/api/api.env": environment(SENTRY_TOKEN="marzipan"),
            "api/api.env": environment(SENTRY_TOKEN="liquorice"),
        }
        assert [each.partition(":")[0] for each in causes(files)] == ["own-words"]

    def test_files_that_are_named_by_their_dates_are_compared(self, diagnose):
        files = {
            "baseline/api/api-0303.env": environment(),
            "api/api-0304.env": environment(THEME="neon"),
        }
        assert diagnose(files).from_check("Different settings")

    def test_files_that_are_named_by_their_ports_are_no_versions_of_each_other(self, diagnose):
        files = {"api/env-6379": environment(), "api/env-6380": environment(THEME="neon")}
        assert not diagnose(files).from_check("Different settings")

    @pytest.mark.parametrize(("old", "new"), [("env-before", "env-after"), ("env.20260301", "env")])
    def test_an_earlier_copy_stands_in_for_a_baseline(self, old, new, diagnose):
        files = {f"api/{old}": environment(), f"api/{new}": environment(THEME="neon")}
        title = diagnose(files).from_check("Different settings")[0].title
        assert title == "THEME is neon on api, against dark in an earlier copy"

    @pytest.mark.parametrize("key", ["BANK_HOSTNAME", "BANK_ADDR", "TIME_ZONE", "READ_REPLICA"])
    def test_what_a_replica_calls_is_not_who_it_is(self, key, diagnose):
        files = replicas(harmed(CALM, "api-2", status=500), THEME="neon")
        renamed = {name: text.replace("THEME=", f"{key}=") for name, text in files.items()}
        assert diagnose(renamed).cause.title.startswith(f"{key} is neon on api-2 alone")

    def test_of_two_replicas_the_harmed_ones_value_is_named(self, diagnose):
        files = replicas(harmed(CALM, "api-2", status=500), THEME="neon")
        two = {name: text for name, text in files.items() if not name.startswith("api-3")}
        assert diagnose(two).cause.title.startswith("THEME is neon on api-2 alone")


def test_a_refusal_that_names_nobody_is_of_the_server_whose_capture_was_refused(diagnose):
    files = shop(FAILING, *errors("Lookup failed: Connection refused"))
    capture = {"redis/info.txt": "Could not connect to 10.0.0.7:6379: Connection refused\n"}
    assert diagnose(files | capture).cause.title.startswith("redis is down")


def test_far_fewer_misses_than_slow_requests_do_not_explain_them(diagnose):
    found = diagnose(shop(harmed(CALM, took_s=3)) | state.lookups(hits=10, misses=60))
    assert not found.from_check("A cache that misses")


def test_sessions_are_read_though_the_script_that_listed_them_crashed(judge):
    crash = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyboardInterrupt\n'
    files = {name: text + crash for name, text in activity(*waiters(4, 25)).items()}
    assert len(judge(files).evidence.sessions) == 4


def test_a_list_of_locks_takes_who_a_session_is_from_the_list_of_activity(diagnose):
    locks = "pid,relation,mode,granted,blocked_by\n7,stock,RowExclusiveLock,t,{}\n"
    locks += "".join(f"{each[0]},stock,ShareLock,f,{{7}}\n" for each in waiters(4, 25))
    files = shop(SLOW) | activity(IMPORT, *waiters(4, 25)) | {"postgres/a-locks.csv": locks}
    assert f"of {IMPORT.application}" in diagnose(files).cause.title


def test_a_stores_steady_errors_are_no_harm_while_users_are_well(diagnose):
    said = [(at, "ERROR", "duplicate key value violates unique constraint") for at in range(60)]
    files = {"postgres/postgresql.log": log(said), "incident.toml": 'calls.api = ["postgres"]'}
    assert diagnose(shop(CALM) | files).verdict == "healthy"


def test_a_slow_read_is_not_hidden_by_the_writes_to_its_route(diagnose):
    def logged(read_s):
        reads, writes = (visits(route="/orders", took_s=took) for took in (read_s, 0.08))
        return access(reads[::2]) + access(writes).replace('"GET ', '"POST ')

    files = {"baseline/nginx/access.log": logged(0.002), "nginx/access.log": logged(0.15)}
    assert diagnose(files).impact.slow == 240


def test_a_folder_of_settings_is_no_service(judge):
    files = {
        "logs/web1.log": chatter(),
        "logs/orders1.log": chatter((1, "INFO", "Ready")),
        "conf/web1.env": environment(),
        "conf/redis.conf": "maxmemory 1gb\nmaxclients 9\nappendonly no\n",
    }
    assert set(judge(files).evidence.config["service"]) == {"web", "redis"}

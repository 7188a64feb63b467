"""Record the checkout-outage sample. Needs root, py-spy, and the packages in data/README.md."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from studio import BARE_ENVIRONMENT, HERE, compress, publish, run, running, scratch

# In namespaces of its own, the shop has a private /srv and sees no other process or socket.
UNSHARE = "nice -n -5 unshare --uts --net --ipc --pid --mount-proc --kill-child".split()
SHOP, LOGS = Path("/srv/shop"), Path("/srv/log")
SERVERS = ["nginx", "web-1", "web-2", "postgres", "redis"]
VOLUMES = {"/srv": "2g", "/srv/log": "1g", "/srv/postgres": "512m", "/dev/shm": "64m"}
REQUESTS_A_SECOND = 14
LARGE_LOG = 50_000  # bytes


def furnish() -> None:
    socket.sethostname("shop-1")
    run("ip", "link", "set", "lo", "up")
    for folder, size in VOLUMES.items():
        run("mount", "--mkdir", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder)
    shutil.copytree(HERE / "checkout", SHOP)
    hosts = [f"127.0.1.{number} {name}\n" for number, name in enumerate(SERVERS, 11)]
    Path("/srv/hosts").write_text("".join(["127.0.0.1 localhost shop-1\n", *hosts]))
    run("mount", "--bind", "/srv/hosts", "/etc/hosts")
    for name in SERVERS:
        (LOGS / name).mkdir()
    run("chmod", "-R", "a+rwX", SHOP, LOGS)
    shutil.chown("/srv/postgres", "postgres")
    run("mount", "-t", "tmpfs", "tmpfs", "/var/lib/nginx")  # for its temporary files


def account(user: str) -> dict[str, Any]:
    return {"user": user, "group": user, "extra_groups": [], "cwd": SHOP}


def serve(log: str, user: str, command: str, **env: str) -> subprocess.Popen[bytes]:
    """Start a server. It ends with the namespaces."""
    with (LOGS / log).open("ab") as output:
        shutil.chown(LOGS / log, user)
        options = {"stdout": output, "stderr": output, "env": BARE_ENVIRONMENT | env}
        return subprocess.Popen(command.split(), **options, **account(user))


def sql(*statements: str) -> None:
    run("psql", "-h", SHOP, "-U", "postgres", "shop", *(f"--command={s}" for s in statements))


def open_shop() -> list[subprocess.Popen[bytes]]:
    """Start every server, and return the replicas of the application."""
    tools, data = max(Path("/usr/lib/postgresql").glob("*/bin")), Path("/srv/postgres/data")
    run(tools / "initdb", "--auth=trust", data, **account("postgres"))
    shutil.copy(SHOP / "postgresql.conf", data)
    serve("postgres/postgresql.log", "postgres", f"{tools}/postgres -D {data}")
    redis = "redis-server --bind redis --protected-mode no --maxmemory 64mb --save 30 1"
    serve("redis/redis.log", "redis", redis)
    time.sleep(3)
    run("psql", "-h", SHOP, "-U", "postgres", "-f", SHOP / "schema.sql")
    replicas = [
        serve(f"{name}/gunicorn.log", "www-data", f"gunicorn -p {name}.pid shop:app", INSTANCE=name)
        for name in ("web-1", "web-2")
    ]
    nginx = f"/usr/sbin/nginx -c {SHOP}/nginx.conf -e {LOGS}/nginx/error.log"
    serve("nginx/error.log", "www-data", nginx)
    time.sleep(6)
    return replicas


def deploy(replicas: list[subprocess.Popen[bytes]]) -> None:
    settings = SHOP / "web.env"
    settings.write_text(settings.read_text().replace("autumn-sale", "winter-sale"))
    for replica in replicas:
        replica.send_signal(signal.SIGHUP)
        time.sleep(2)


def import_stock(jobs: ExitStack, *, stalls: bool) -> None:
    """Feed the job two deliveries. A feed that stalls is left open."""
    command = ["python3", "stock_import.py"]
    job = jobs.enter_context(running(*command, stdin=subprocess.PIPE, **account("www-data")))
    print("1 40\n4 25", file=job.stdin, flush=True)
    if not stalls:
        job.communicate()


def capture(phase: Path, spy: Path) -> None:
    """Grab the servers' state, and a little later what they have logged in this phase."""
    for name in [*SERVERS, "host"]:
        (phase / name).mkdir(parents=True)
    run("sh", SHOP / "capture.sh", phase, env={"PATH": f"/usr/bin:{spy.parent}"})
    time.sleep(8)
    for log in LOGS.glob("*/*"):
        if log.stat().st_size:
            copy = Path(shutil.copyfile(log, phase / log.relative_to(LOGS)))
            if copy.stat().st_size > LARGE_LOG:
                compress(copy)
    begin_phase()


def begin_phase() -> None:
    for log in LOGS.glob("*/*"):
        os.truncate(log, 0)
    sql("SELECT pg_stat_statements_reset()")


def record(out: Path, spy: Path) -> None:
    furnish()
    replicas = open_shop()
    customers = ["python3", SHOP / "customers.py", REQUESTS_A_SECOND, 300]
    with running(*customers), ExitStack() as jobs:
        time.sleep(20)
        import_stock(jobs, stalls=False)
        time.sleep(30)
        capture(out / "baseline", spy)

        time.sleep(12)
        deploy(replicas)
        time.sleep(14)
        import_stock(jobs, stalls=True)
        time.sleep(45)
        capture(out / "incident", spy)

        jobs.close()
        time.sleep(15)  # the queues drain
        begin_phase()
        sql("ALTER SYSTEM SET idle_in_transaction_session_timeout = '1s'")
        sql("SELECT pg_reload_conf()")
        time.sleep(20)
        import_stock(jobs, stalls=True)
        time.sleep(30)
        capture(out / "fixed", spy)


def main() -> None:
    if os.getpid() != 1:
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv])
    with scratch() as work:
        record(work, Path(sys.argv[1]).resolve())
        publish(work, "checkout-outage")


if __name__ == "__main__":
    main()

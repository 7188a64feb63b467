"""Record the slow-script sample against real OpenSearch and PostgreSQL.

Usage: record_script.py OPENSEARCH_HOME POSTGRES_BIN
Needs `pip install opensearch-py "psycopg[binary]" py-spy`, for the system's version of Python.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from opensearchpy import OpenSearch, helpers
from studio import HERE, await_port, compress, free_port, publish, run, running, scratch

USERS, DOCUMENTS_EACH, REPEATS = 4000, 8, 3
VARIANTS = {
    "incident": "one-by-one",
    "fixed-1-all-ids": "all-ids",
    "fixed-2-paged": "paged",
    "fixed-3-in-query": "in-query",
    "fixed-4-threads": "threads",
    "fixed-5-counts": "counts",
}
SERVER_USER = "nobody" if os.geteuid() == 0 else None  # neither server runs as root


@contextmanager
def postgres(binaries: Path, home: Path) -> Iterator[int]:
    port, data = free_port(), home / "postgres"
    run(binaries / "initdb", "-A", "trust", "-U", "postgres", data, user=SERVER_USER, cwd=home)
    options = ["-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
    with running(binaries / "postgres", *options, user=SERVER_USER, cwd=home):
        await_port(port)
        yield port


@contextmanager
def opensearch(installed: Path, home: Path) -> Iterator[int]:
    port, copy = free_port(), home / "opensearch"
    run("cp", "-rL", installed, copy, user=SERVER_USER)
    run("mkdir", "-p", copy / "plugins", copy / "logs", user=SERVER_USER)
    settings = ["discovery.type=single-node", "network.host=127.0.0.1", f"http.port={port}"]
    settings += ["cluster.routing.allocation.disk.threshold_enabled=false"]
    with running(
        *(copy / "bin/opensearch", *(f"-E{setting}" for setting in settings)),
        env={"OPENSEARCH_JAVA_HOME": "/usr"},
        user=SERVER_USER,
        cwd=home,
        stdout=subprocess.DEVNULL,
    ):
        await_port(port)
        yield port


def fill(database_port: int, index_port: int) -> None:
    """The index loses a document of every 40th user. Every 200th also loses another in the
    database, which leaves that user's two counts equal."""
    documents = [
        (hashlib.sha256(f"{user}/{number}".encode()).hexdigest()[:22], user, number)
        for user in range(USERS)
        for number in range(DOCUMENTS_EACH)
    ]
    with psycopg.connect(host="127.0.0.1", port=database_port, user="postgres") as database:
        database.execute(f"CREATE TABLE users AS SELECT generate_series(0, {USERS - 1}) id")
        database.execute("CREATE TABLE documents (id text, owner int, PRIMARY KEY (owner, id))")
        database.cursor().executemany(
            "INSERT INTO documents VALUES (%s, %s)",
            [(key, user) for key, user, number in documents if (user % 200, number) != (0, 1)],
        )
        database.execute("ANALYZE")
    indexed = (
        {"_index": "documents", "_id": key, "owner": user}
        for key, user, number in documents
        if (user % 40, number) != (0, 0)
    )
    index = OpenSearch(f"http://127.0.0.1:{index_port}", timeout=120)
    helpers.bulk(index, indexed)
    index.indices.refresh(index="documents")


def record(work: Path, name: str, variant: str, ports: list[int]) -> None:
    out = work / "out" / name
    out.mkdir(parents=True)
    script = ["python3", work / "restore.py", variant, *ports]
    env = {"PYTHONPATH": str(work / "site-packages")}
    for repeat in range(1, REPEATS + 1):
        with (out / f"restore-{repeat}.log").open("w") as log:
            run(*script, out / f"restore-{repeat}.prof", env=env, stderr=log)
        compress(out / f"restore-{repeat}.prof")
    if variant in ("threads", "counts"):  # cProfile cannot see into worker threads
        spy = [Path(sysconfig.get_path("scripts")) / "py-spy", "record", "--idle", "--nonblocking"]
        spy += ["-r", 200, "-f", "raw", "--full-filenames", "-o", out / "wall.folded", "--"]
        run(*spy, *script, os.devnull, env=env)
        compress(out / "wall.folded")


def main(opensearch_home: Path, postgres_bin: Path) -> None:
    with scratch() as work:
        servers = work / "servers"
        servers.mkdir()
        servers.chmod(0o777)
        (work / "site-packages").symlink_to(sysconfig.get_path("purelib"))
        shutil.copy(HERE / "script/restore.py", work)
        with (
            postgres(postgres_bin, servers) as database,
            opensearch(opensearch_home, servers) as index,
        ):
            fill(database, index)
            for variant in [*VARIANTS.values()][1:] * 8:  # until the server's JIT has settled
                warm_up = [sys.executable, work / "restore.py", variant, database, index]
                run(*warm_up, os.devnull, stderr=subprocess.DEVNULL)
            for name, variant in VARIANTS.items():
                record(work, name, variant, [database, index])
        publish(work / "out", "slow-script")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

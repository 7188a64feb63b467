"""Find the documents that the database has and the search index lacks.

Usage: restore.py VARIANT DATABASE_PORT INDEX_PORT. Each variant is one step of the story.
"""

import logging
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psycopg
from opensearchpy import OpenSearch, helpers

PAGE, THREADS, INDEX = 100, 4, "documents"
log = logging.getLogger("restore")


class Stores(threading.local):
    """One connection to each store for each thread."""

    def __init__(self, database_port: str, index_port: str) -> None:
        self.database = psycopg.connect(host="127.0.0.1", port=database_port, user="postgres")
        self.index = OpenSearch(f"http://127.0.0.1:{index_port}")


def user_pages(stores: Stores) -> list[list[int]]:
    users = [user for (user,) in stores.database.execute("SELECT id FROM users ORDER BY id")]
    return [users[start : start + PAGE] for start in range(0, len(users), PAGE)]


def documents_of(stores: Stores, user: int) -> list[str]:
    rows = stores.database.execute("SELECT id FROM documents WHERE owner = %s", [user])
    return [document for (document,) in rows]


def documents_of_page(stores: Stores, users: list[int]) -> list[str]:
    rows = stores.database.execute("SELECT id FROM documents WHERE owner = ANY(%s)", [users])
    return [document for (document,) in rows]


def is_indexed(stores: Stores, document: str) -> bool:
    return bool(stores.index.exists(index=INDEX, id=document))


def indexed_ids(stores: Stores, users: list[int]) -> set[str]:
    query = {"query": {"terms": {"owner": users}}, "stored_fields": [], "size": 10_000}
    return {hit["_id"] for hit in stores.index.search(index=INDEX, body=query)["hits"]["hits"]}


def users_whose_counts_differ(stores: Stores, users: list[int]) -> list[int]:
    sql = "SELECT owner, count(*) FROM documents WHERE owner = ANY(%s) GROUP BY owner"
    stored = dict(stores.database.execute(sql, [users]).fetchall())
    owners = {"owners": {"terms": {"field": "owner", "size": PAGE}}}
    query = {"query": {"terms": {"owner": users}}, "size": 0, "aggs": owners}
    buckets = stores.index.search(index=INDEX, body=query)["aggregations"]["owners"]["buckets"]
    indexed = {bucket["key"]: bucket["doc_count"] for bucket in buckets}
    return [user for user in users if stored.get(user) != indexed.get(user)]


def check_each_document(stores: Stores, users: list[int]) -> list[str]:
    missing = []
    for user in users:
        for document in documents_of(stores, user):
            if not is_indexed(stores, document):
                missing.append(document)
    return missing


def check_each_user(stores: Stores, users: list[int], indexed: set[str]) -> list[str]:
    missing: list[str] = []
    for user in users:
        missing.extend(set(documents_of(stores, user)) - indexed)
    return missing


def check_page(stores: Stores, users: list[int]) -> list[str]:
    return list(set(documents_of_page(stores, users)) - indexed_ids(stores, users))


def page_checker(variant: str, stores: Stores) -> Callable[[list[int]], list[str]]:
    match variant:
        case "one-by-one":
            return lambda users: check_each_document(stores, users)
        case "all-ids":
            hits = helpers.scan(stores.index, {"stored_fields": []}, index=INDEX, size=5000)
            everything = {hit["_id"] for hit in hits}
            return lambda users: check_each_user(stores, users, everything)
        case "paged":
            return lambda users: check_each_user(stores, users, indexed_ids(stores, users))
        case "counts":
            return lambda users: check_page(stores, users_whose_counts_differ(stores, users))
        case _:
            return lambda users: check_page(stores, users)


def main(variant: str, database_port: str, index_port: str) -> None:
    log.info("started")
    stores = Stores(database_port, index_port)
    pages, check = user_pages(stores), page_checker(variant, stores)
    if variant in ("threads", "counts"):
        with ThreadPoolExecutor(THREADS) as pool:
            results = list(pool.map(check, pages))
    else:
        results = list(map(check, pages))
    log.info("finished users=%d missing=%d", sum(map(len, pages)), sum(map(len, results)))


if __name__ == "__main__":
    import cProfile

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s - %(message)s")
    log.setLevel(logging.INFO)
    # Profiled from here, so that importing the clients is not part of the run.
    with cProfile.Profile() as profile:
        main(*sys.argv[1:4])
    profile.dump_stats(sys.argv[4])

"""Free seats and holds, kept in PostgreSQL."""

import threading

from common import app, work
from prometheus_client import Gauge
from psycopg2.pool import ThreadedConnectionPool

SIZE = 10
IN_USE = Gauge("db_pool_connections_in_use", "Connections lent out.")
Gauge("db_pool_connections_max", "Size of the pool.").set(SIZE)
pool = ThreadedConnectionPool(0, SIZE, host="postgres", user="ferries", dbname="postgres")
pool.minconn = SIZE  # keep connections, but open none before the server forks
slots = threading.Semaphore(SIZE)


def query(sql, *values):
    if not slots.acquire(timeout=2):
        raise TimeoutError("no database connection became free in 2 s")
    IN_USE.inc()
    connection = pool.getconn()
    try:
        with connection, connection.cursor() as cursor:
            cursor.execute(sql, values)
            return cursor.fetchone()[0]
    finally:
        release(connection)


def release(connection):
    pool.putconn(connection)
    IN_USE.dec()
    slots.release()


@app.get("/seats/<int:crossing>")
def free(crossing):
    work(0.015)
    return {"free": query("SELECT free FROM sailings WHERE id = %s", crossing)}


@app.post("/holds/<int:crossing>")
def hold(crossing):
    work(0.01)
    sql = "UPDATE sailings SET free = free - 1 WHERE id = %s RETURNING free"
    return {"free": query(sql, crossing)}

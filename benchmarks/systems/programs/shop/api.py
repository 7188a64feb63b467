"""The shop's API."""

import logging
import os
import ssl

import httpx
import psycopg
import redis
import uvicorn
from fastapi import FastAPI, HTTPException
from psycopg_pool import ConnectionPool

RELEASE = "2.3.0"
logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s [%(name)s] %(message)s")
log, app, cache = logging.getLogger("shop"), FastAPI(), redis.Redis("redis")
DATABASE = "postgresql://shop:example-one@postgres/postgres"
pool = ConnectionPool(DATABASE, min_size=2, max_size=5, max_lifetime=6, timeout=2, open=True)
trust = ssl.create_default_context(cafile="payments.crt")
payments = httpx.Client(base_url="https://payments:8443", verify=trust, timeout=0.6)
logging.getLogger("psycopg.pool").setLevel("WARNING")


def query(sql, *values):
    with pool.connection() as connection:
        return connection.execute(sql, values).fetchone()


@app.get("/products/{number}")
def product(number: int):
    if not (row := query("SELECT name, price FROM products WHERE id = %s", number)):
        raise HTTPException(404)
    if number % 12 == 0:
        log.warning("No thumbnail for product %d, using the placeholder", number)
    return row


@app.post("/cart/{number}")
def add_to_cart(number: int):
    return cache.rpush(f"cart:{number}", number)


@app.get("/shipping/{number}")
def shipping(number: int):
    zone = {"name": "domestic", "rate": 4.5}
    return zone["rate"] * (1 + number % 3)


@app.post("/newsletter/{number}")
def subscribe(number: int):
    try:
        query("INSERT INTO subscribers VALUES (%s) RETURNING id", number)
    except psycopg.errors.UniqueViolation:
        log.exception("Could not subscribe customer %d", number)


@app.post("/checkout/{number}")
def checkout(number: int):
    for attempt in range(1, int(os.environ["ATTEMPTS"]) + 1):
        try:
            receipt = payments.post(f"/charges/{number}").text
            return query("INSERT INTO orders VALUES (%s, %s) RETURNING product", number, receipt)
        except httpx.TransportError as error:
            log.warning("Charge for order %d failed on attempt %d: %r", number, attempt, error)
    log.error("Checkout of order %d failed", number)
    raise HTTPException(502)


log.info("Starting shop-api %s", RELEASE)
uvicorn.run(app, host=os.environ["HOST"], log_config=None, forwarded_allow_ips="*")

"""Holiday rentals: search, prices, reservations and photographs."""

import logging
import os
import re
import threading
from pathlib import Path
from urllib.request import urlopen

import psycopg2
from flask import Flask, request

logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s [%(threadName)s] %(message)s")
app = Flask("rentals")
local = threading.local()
calendar_lock, prices_lock = threading.Lock(), threading.Lock()
calendar, prices = {}, {}
WORDS = re.compile(r"(\w+\s?)+")


def execute(statement, *values):
    if not hasattr(local, "database"):
        name = os.environ["INSTANCE"]
        local.database = psycopg2.connect(os.environ["DATABASE_URL"], application_name=name)
    with local.database, local.database.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall()


def exchange_rate():
    with urlopen(os.environ["RATES_URL"], timeout=10) as response:
        return float(response.read())


def is_plain(text):
    return WORDS.fullmatch(text)


@app.get("/search")
def search():
    if not is_plain(town := request.args["town"]):
        return "", 400
    return execute("SELECT id FROM homes WHERE town = %s", town)


@app.get("/homes/<int:home>")
def show_home(home):
    if home % 25 == 0:
        app.logger.warning("Home %d has no energy rating", home)
    ((price,),) = execute("SELECT price FROM homes WHERE id = %s", home)
    return {"price": price * exchange_rate()}


@app.get("/availability/<int:home>")
def availability(home):
    with calendar_lock:
        nights = calendar.get(home, 7)
        with prices_lock:
            return {"total": nights * prices.get(home, 90)}


@app.post("/admin/reprice")
def reprice():
    with prices_lock:
        prices.update({home: 90 * exchange_rate() for home in range(20)})
        with calendar_lock:
            calendar.clear()
    return ""


@app.post("/reservations/<int:home>")
def reserve(home):
    ((number,),) = execute("INSERT INTO reservations (home) VALUES (%s) RETURNING id", home)
    app.logger.info("Reservation %d confirmed", number)
    return {"reservation": number}, 201


@app.post("/photos/<int:home>")
def add_photo(home):
    Path(f"media/photos/{home}.jpg").write_bytes(bytes(20_000))
    return "", 201

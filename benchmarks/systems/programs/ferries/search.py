"""Sailings on a crossing, with their fares and free seats."""

from concurrent.futures import ThreadPoolExecutor

from common import app, call, work

pool = ThreadPoolExecutor(64)


def price(crossing):
    return call("GET", "fares", f"/fares/{crossing}")


@app.get("/sailings/<int:crossing>")
def sailings(crossing):
    fare = pool.submit(price, crossing)
    seats = pool.submit(call, "GET", "seats", f"/seats/{crossing}")
    offer = {"price": round(fare.result()["amount"] * 1.2, 2), **seats.result()}
    work(0.012)
    return offer

"""Price a ticket, hold a seat, and take the money."""

import requests
from common import app, call, work
from opentelemetry import trace

DECIMALS = {"EUR": 2, "GBP": 2, "ISK": 0}


@app.post("/bookings/<int:crossing>")
def book(crossing):
    currency = ("EUR", "GBP", "ISK")[crossing % 3]
    trace.get_current_span().set_attribute("booking.currency", currency)
    fare = call("GET", "fares", f"/fares/{crossing}")
    amount = round(fare["amount"] * 1.2 * 10 ** DECIMALS[currency])
    call("POST", "seats", f"/holds/{crossing}")
    work(0.015)
    try:
        return call("POST", "payments", f"/charges/{amount}", timeout=3), 201
    except requests.HTTPError as error:
        if error.response.status_code != 402:
            raise
        return {"error": "card declined"}, 402

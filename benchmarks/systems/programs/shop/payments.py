"""Takes a payment, in the time that a card network would."""

import secrets
import threading
import time

from flask import Flask

app = Flask("payments")
lines = threading.Semaphore(2)


@app.post("/charges/<int:order>")
def charge(order):
    with lines:
        time.sleep(0.13)
    if order % 15 == 0:
        app.logger.warning("Address check unavailable for order %d, accepting", order)
    return secrets.token_hex(1500)

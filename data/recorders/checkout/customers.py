"""Customers, who arrive at random however slow the shop is: `customers.py RATE SECONDS`."""

import random
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

ROUTES = {"GET /products/{}": 52, "POST /cart/{}": 20, "POST /checkout/{}": 22}
ROUTES |= {"GET /basket": 3, "GET /static/apple-touch-icon.png": 3}
ADDRESSES = [f"{net}.{host}" for net in ("198.51.100", "203.0.113") for host in range(11, 250, 3)]
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def visit(method, path, address):
    connection = HTTPConnection("nginx", 8080, timeout=30)
    with closing(connection), suppress(OSError, HTTPException):
        headers = {"X-Forwarded-For": address, "User-Agent": BROWSER}
        connection.request(method, path, headers=headers)
        connection.getresponse().read()


rate, seconds = map(int, sys.argv[1:])
dice = random.Random(1)
for _ in range(rate * seconds):
    (route,) = dice.choices(list(ROUTES), list(ROUTES.values()))
    request = (*route.format(dice.randint(1, 200)).split(), dice.choice(ADDRESSES))
    threading.Thread(target=visit, args=request, daemon=True).start()
    time.sleep(dice.expovariate(rate))

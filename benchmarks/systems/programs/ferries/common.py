"""What the Python services share. `opentelemetry-instrument` adds the tracing."""

import logging
import os
import random
import time

import requests
from flask import Flask, g, request
from prometheus_client import Counter, Gauge, Histogram, generate_latest

SERVED = Counter("http_requests", "Requests answered.", ["method", "route", "status"])
LATENCY = Histogram("http_request_duration_seconds", "Time to answer.", ["route"])
ACTIVE = Gauge("http_requests_in_flight", "Requests being answered.")
CALLS = Histogram("http_client_request_duration_seconds", "Time of calls made.", ["peer"])
HOSTS = {"fares": ["fares-1", "fares-2"]}

log = logging.getLogger(os.environ["OTEL_SERVICE_NAME"])
app = Flask(log.name)
log.info("Starting %s %s", log.name, os.environ["RELEASE"])


@app.before_request
def begin():
    g.began = time.monotonic()
    ACTIVE.inc()


@app.after_request
def end(response):
    ACTIVE.dec()
    if request.path != "/metrics":
        seconds, status = time.monotonic() - g.began, response.status_code
        SERVED.labels(request.method, request.url_rule, status).inc()
        LATENCY.labels(request.url_rule).observe(seconds)
        log.info("%s %s %d %.0fms", request.method, request.path, status, seconds * 1000)
    return response


@app.get("/metrics")
def metrics():
    return generate_latest(), {"Content-Type": "text/plain; version=0.0.4"}


def call(method, service, path, timeout=3):
    host = random.choice(HOSTS.get(service, [service]))
    with CALLS.labels(service).time():
        response = requests.request(method, f"http://{host}:8000{path}", timeout=timeout)
    response.raise_for_status()
    return response.json()


def work(seconds):
    """Stand in for a service's own work, without its cost in CPU."""
    time.sleep(seconds * random.lognormvariate(0, 0.3))

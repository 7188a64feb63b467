"""Fares, which are slow to work out and so are cached in Redis."""

import redis
from common import app, work
from prometheus_client import Counter

LOOKUPS = Counter("cache_lookups", "Reads of the fare cache.", ["result"])
cache = redis.Redis("redis", socket_timeout=3)


@app.get("/fares/<int:crossing>")
def fare(crossing):
    work(0.02)
    amount = cache.get(f"fare:{crossing}")
    LOOKUPS.labels("hit" if amount else "miss").inc()
    if not amount:
        work(0.6)
        cache.set(f"fare:{crossing}", amount := 20 + crossing, ex=3600)
    return {"amount": float(amount)}

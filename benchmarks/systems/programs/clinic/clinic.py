"""A Django site for appointments."""

import json
import logging
from urllib.request import urlopen

import pika
from django.conf import settings
from django.core.cache import cache
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import JsonResponse
from django.urls import path

DATABASE = {"ENGINE": "django.db.backends.postgresql", "HOST": "pgbouncer", "PORT": 6432}
CACHE = {"BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache"}
settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["caddy"],
    TIME_ZONE="UTC",
    SECRET_KEY="example",
    LOGGING_CONFIG=None,
    DATABASES={"default": DATABASE | {"NAME": "postgres", "USER": "postgres"}},
    CACHES={"default": CACHE | {"LOCATION": "memcached:11211"}},
)
logging.basicConfig(level="INFO", format="[%(asctime)s] %(levelname)s [%(name)s] %(message)s")
logging.getLogger("pika").setLevel("WARNING")
log, audit = logging.getLogger("clinic"), logging.getLogger("audit")
audit.propagate = False


def query(sql, *values):
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchone()[0]


def slots(request, number):
    audit.info("viewed %d", number)
    if number % 19 == 0:
        log.warning("Doctor %d has no working hours set, assuming 09:00-17:00", number)
    count = "SELECT count(*) FROM appointments WHERE doctor = %s"
    return JsonResponse({"taken": cache.get_or_set(str(number), lambda: query(count, number), 5)})


def book(request, number):
    booked = query("INSERT INTO appointments (doctor) VALUES (%s) RETURNING id", number)
    with pika.BlockingConnection(pika.ConnectionParameters("rabbitmq")) as broker:
        channel = broker.channel()
        channel.confirm_delivery()
        channel.basic_publish("", "confirmations", json.dumps({"id": booked, "day": "2027-02-01"}))
    return JsonResponse({"id": booked})


def cover(request, number):
    if number % 11 == 0:
        log.error("Policy number of patient %d fails its checksum, flagged for review", number)
    with urlopen(f"http://eligibility:9000/members/{number}", timeout=3) as answer:
        return JsonResponse(json.load(answer))


urlpatterns = [path(f"{view.__name__}/<int:number>", view) for view in (slots, book, cover)]
application = get_wsgi_application()
log.info("Loaded clinic 5.8.0")

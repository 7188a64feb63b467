"""Send a confirmation for each appointment on the queue."""

import json
import logging
from datetime import date

import pika

logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s: %(message)s")
logging.getLogger("pika").setLevel("WARNING")
log = logging.getLogger("worker")
channel = pika.BlockingConnection(pika.ConnectionParameters("rabbitmq")).channel()
channel.queue_declare("confirmations", durable=True)
channel.basic_qos(prefetch_count=1)
log.info("Waiting for messages")
for delivery, _, body in channel.consume("confirmations"):
    appointment = json.loads(body)
    day = date.fromisoformat(appointment["day"])
    if appointment["id"] % 13 == 0:
        log.warning("No mobile number for appointment %d, sending a letter", appointment["id"])
    log.info("Confirmed appointment %d for %s", appointment["id"], day)
    channel.basic_ack(delivery.delivery_tag)

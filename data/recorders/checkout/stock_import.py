"""Add a supplier's deliveries to the stock, in one transaction. The feed is standard input."""

import sys

import psycopg2

connection = psycopg2.connect("host=postgres dbname=shop user=batch application_name=stock-import")
with connection, connection.cursor() as cursor:
    for line in sys.stdin:
        supplier, delivered = map(int, line.split())
        update = "UPDATE stock SET quantity = quantity + %s WHERE supplier = %s"
        cursor.execute(update, (delivered, supplier))

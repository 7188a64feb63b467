"""A small shop: products and stock in PostgreSQL, and carts in Redis."""

import logging
import os

from flask import Flask
from redis import Redis
from sqlalchemy import create_engine, text

logging.basicConfig(
    level=logging.INFO,
    format="[%(asctime)s] [%(process)d] [%(levelname)s] %(name)s: %(message)s",
    datefmt="%Y-%m-%d %H:%M:%S %z",
)
app = Flask("shop")
carts = Redis.from_url(os.environ["REDIS_URL"])
database = create_engine(
    os.environ["DATABASE_URL"],
    pool_size=int(os.environ["DB_POOL_SIZE"]),
    pool_timeout=int(os.environ["DB_POOL_TIMEOUT"]),
    max_overflow=0,
    connect_args={"application_name": os.environ["INSTANCE"]},
)


@app.get("/products/<int:product>")
def show_product(product):
    query = text("SELECT name, price, quantity FROM products JOIN stock USING (id) WHERE id = :id")
    with database.connect() as connection:
        name, price, quantity = connection.execute(query, {"id": product}).one()
    return {"name": name, "price": price, "stock": quantity, "banner": os.environ["BANNER"]}


@app.post("/cart/<int:product>")
def add_to_cart(product):
    carts.pipeline().incr(f"cart:{product}").expire(f"cart:{product}", 3600).execute()
    return {"added": product}


@app.get("/basket")
def show_basket():
    app.logger.warning("/basket is deprecated and will be removed; use /cart")
    return {"items": carts.dbsize()}


@app.post("/checkout/<int:product>")
def checkout(product):
    with database.begin() as connection:
        reserve_stock(connection, product)
        order = create_order(connection, product)
    carts.delete(f"cart:{product}")
    app.logger.info("Order %d placed for product %d", order, product)
    return {"order": order}, 201


def reserve_stock(connection, product):
    query = text("UPDATE stock SET quantity = quantity - 1 WHERE id = :id")
    connection.execute(query, {"id": product})


def create_order(connection, product):
    query = text("INSERT INTO orders (product) VALUES (:id) RETURNING id")
    return connection.execute(query, {"id": product}).scalar()

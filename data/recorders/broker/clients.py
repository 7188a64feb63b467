"""The broker's clients: steady heartbeats, and short-lived producers that come and go.

Usage: clients.py PORT unique|shared SECONDS. It logs in logrus's layout, as the Go client does.
"""

import selectors
import socket
import sys
import time
from collections import Counter
from datetime import datetime, timedelta, timezone
from typing import TextIO

HEARTBEATS_PER_S, CONNECTIONS_PER_S, STEADY_CLIENTS, TIMEOUT_S = 2000, 50, 8, 3
ZONE = timezone(timedelta(hours=8))


def now() -> str:
    return datetime.now(ZONE).isoformat(timespec="milliseconds")


class Clients:
    def __init__(self, port: int, log: TextIO) -> None:
        self.address, self.log = ("127.0.0.1", port), log
        self.replies = selectors.DefaultSelector()
        self.steady = [socket.create_connection(self.address) for _ in range(STEADY_CLIENTS)]
        for connection in self.steady:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.replies.register(connection, selectors.EVENT_READ, bytearray())
        self.pending: dict[int, float] = {}
        self.outcomes: Counter[str] = Counter()

    def heartbeat(self, number: int) -> None:
        self.pending[number] = time.monotonic()
        client = number % STEADY_CLIENTS
        self.steady[client].sendall(f"{number} consumer-{client}\n".encode())

    def visit(self, group: str) -> None:
        with socket.create_connection(self.address) as connection:
            connection.sendall(f"0 {group}\n".encode())

    def collect_replies(self) -> None:
        for key, _ in self.replies.select(0.005):
            assert isinstance(key.fileobj, socket.socket)
            *numbers, key.data[:] = (key.data + key.fileobj.recv(65536)).split(b"\n")
            for number in map(int, numbers):
                if (sent := self.pending.pop(number, None)) is not None:
                    self.outcomes["ok"] += 1
                    if number % 10 == 0:
                        cost = f"cost={(time.monotonic() - sent) * 1000:.1f}ms"
                        self.write("info", "send heart beat to broker success", cost)

    def expire(self) -> None:
        deadline = time.monotonic() - TIMEOUT_S
        for number in [number for number, sent in self.pending.items() if sent < deadline]:
            del self.pending[number]
            self.outcomes["failed"] += 1
            self.write("warning", "send heart beat to broker error", 'error="request timeout"')

    def write(self, level: str, message: str, fields: str) -> None:
        print(f'time="{now()}" level={level} msg="{message}" {fields}', file=self.log)


def main(port: int, naming: str, seconds: int) -> None:
    with open("clients.log", "w") as log, open("rates.csv", "w") as rates:
        clients, started = Clients(port, log), time.monotonic()
        print("time,heartbeats_ok,heartbeats_failed", file=rates)
        heartbeats = visits = reports = 0
        while (elapsed := time.monotonic() - started) < seconds:
            while heartbeats < elapsed * HEARTBEATS_PER_S:
                clients.heartbeat(heartbeats := heartbeats + 1)
            while visits < elapsed * CONNECTIONS_PER_S:
                visits += 1
                clients.visit(f"order-service-{visits if naming == 'unique' else 'shared'}")
            clients.collect_replies()
            clients.expire()
            if elapsed >= reports + 1:
                reports += 1
                ok, failed = clients.outcomes.pop("ok", 0), clients.outcomes.pop("failed", 0)
                print(now(), ok, failed, sep=",", file=rates)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

"""Seeded logs and stacks with realistic variety: 400 templates, free text, and stack traces."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

START = datetime(2026, 3, 4, tzinfo=UTC)
_VERBS = (
    "Loaded Saved Fetched Skipped Queued Merged Indexed Sent Parsed Closed Opened Refreshed".split()
)
_NOUNS = """order invoice cart session profile shipment refund coupon review ledger batch segment
    partition snapshot manifest quota""".split()
_JOINS = "for from into with after under".split()
_SYLLABLES = [consonant + vowel for consonant in "bdfglmnprstvz" for vowel in "aeiou"]


class Event(NamedTuple):
    time: datetime
    level: str
    thread: str
    logger: str
    message: str
    trace: str
    template: int


def word(rng: random.Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4)))


def _template(rng: random.Random) -> tuple[str, str, str]:
    values = [
        "{n}",
        "{n}",
        "id={hex}",
        "in {ms} ms",
        "{ip}",
        "/data/{word}/{n}.bin",
        "name {word}",
        "query: {text}",
    ]
    chosen = sorted(rng.sample(values, 2), key=lambda value: "text" in value)
    text = (
        f"{rng.choice(_VERBS)} {rng.choice(_NOUNS)} {word(rng)} {chosen[0]} {rng.choice(_JOINS)}"
        f" {rng.choice(_NOUNS)} {chosen[1]}"
    )
    level = rng.choices(["DEBUG", "INFO", "WARN", "ERROR"], [15, 72, 9, 4])[0]
    return level, f"com.example.{rng.choice(_NOUNS)}.{word(rng).title()}Service", text


def events(count: int) -> Iterator[Event]:
    rng = random.Random(1)
    templates = [_template(rng) for _ in range(400)]
    popularity = list(accumulate(1 / (rank + 5) for rank in range(len(templates))))
    words = [word(rng) for _ in range(50_000)]
    frames = [
        f"\tat com.example.{word(rng).title()}.{word(rng)}(Source.java:{n})" for n in range(200)
    ]
    for number, kind in enumerate(
        rng.choices(range(len(templates)), cum_weights=popularity, k=count)
    ):
        level, logger, text = templates[kind]
        n = rng.getrandbits(32)
        message = text.format(
            n=n % 100_000,
            hex=f"{n:08x}",
            ms=n % 300,
            ip=f"10.{n % 256}.{n % 199}.{n % 251}",
            word=words[n % len(words)],
            text=" ".join(rng.choices(words, k=2 + n % 5)) if "{text}" in text else "",
        )
        traced = level == "ERROR" and n % 4 == 0
        trace = (
            "\n".join([f"java.io.IOException: {words[n % 999]}", *frames[n % 180 :][:12]])
            if traced
            else ""
        )
        yield Event(
            START + timedelta(milliseconds=number * 40),
            level,
            f"http-exec-{n % 32}",
            logger,
            message,
            trace,
            kind,
        )


def write_log4j(path: Path, count: int) -> Path:
    with path.open("w") as out:
        for event in events(count):
            stamp = f"{event.time:%Y-%m-%d %H:%M:%S,%f}"[:-3]
            out.write(
                f"{stamp} [{event.thread}] {event.level:<5} {event.logger} - {event.message}\n"
            )
            out.write(event.trace and f"{event.trace}\n")
    return path


def write_json_lines(path: Path, count: int) -> Path:
    with path.open("w") as out:
        for event in events(count):
            record = {
                "timestamp": event.time.isoformat(timespec="milliseconds"),
                "level": event.level,
            }
            record |= {"thread": event.thread, "logger": event.logger, "message": event.message}
            print(
                json.dumps(record | ({"stack_trace": event.trace} if event.trace else {})), file=out
            )
    return path


def write_stacks(path: Path, count: int) -> Path:
    """Each stack branches off an earlier one, as the stacks of one program do."""
    rng = random.Random(1)
    names = [f"com/example/{word(rng)}/{word(rng).title()}Handler.{word(rng)}" for _ in range(8000)]
    stacks = [rng.sample(names, 21)]
    while len(stacks) < count:
        trunk = rng.choice(stacks[: len(stacks) // 8 + 1])
        shared = len(trunk) - 1 - int(rng.expovariate(0.35))
        stacks.append(
            trunk[: max(shared, 1)]
            + rng.sample(names, max(rng.randint(17, 25) - max(shared, 1), 1))
        )
    path.write_text(
        "".join(f"{';'.join(stack)} {int(rng.paretovariate(1.2))}\n" for stack in stacks)
    )
    return path

"""The settings that the recorder wrote."""

import logging
from pathlib import Path


def _read() -> dict[str, str]:
    return dict(line.split("=", 1) for line in Path("app.properties").read_text().splitlines())


settings = _read()


def reload() -> None:
    """Read the settings again and log what changed."""
    fresh = _read()
    changes = [
        f"{key} {settings.get(key)} -> {value}"
        for key, value in fresh.items()
        if settings.get(key) != value
    ]
    settings.update(fresh)
    logging.getLogger("config").info("Applied new settings: %s", ", ".join(changes))

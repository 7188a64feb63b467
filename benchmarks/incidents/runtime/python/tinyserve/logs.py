"""Log layouts. The ``layout`` setting names one, or is a ``logging`` format of its own."""

import json
import logging
import sys
from datetime import UTC, datetime
from pathlib import Path

from .config import settings


class _Structured(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "msg": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        if settings["layout"] == "json":
            return json.dumps(fields)
        return " ".join(
            f"{key}={json.dumps(value) if ' ' in str(value) else value}"
            for key, value in fields.items()
        )


def _formatter(layout: str) -> logging.Formatter:
    match layout:
        case "json" | "logfmt":
            return _Structured()
        case "python":
            return logging.Formatter("%(asctime)s - %(name)s - %(levelname)s - %(message)s")
        case "syslog":
            tag = Path(sys.argv[0]).stem
            pattern = f"%(asctime)s node-3 {tag}[%(process)d]: %(levelname)s %(message)s"
            return logging.Formatter(pattern, "%b %e %H:%M:%S")
        case _:
            return logging.Formatter(layout)


def configure() -> None:
    """Send every logger to the service's log file."""
    handler = logging.FileHandler(Path("logs", settings.get("log_file", "app.log")))
    handler.setFormatter(_formatter(settings.get("layout", "python")))
    logging.basicConfig(level=logging.INFO, handlers=[handler])

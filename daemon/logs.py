"""Logs go to standard error, as plain lines or JSON. They hold no post text, user id or secret."""

import json
import logging
import sys
from datetime import UTC, datetime

from agewatch.daemon.settings.service import ServiceSettings


class Lines(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        level, message = record.levelname.lower(), super().format(record)
        if self._as_json:
            return json.dumps({"time": time, "level": level, "logger": record.name, "message": message})
        return f"{time} {level:7} {message}"


def configure(settings: ServiceSettings) -> None:
    """Send the `agewatch.*` loggers to standard error. Modules log through `logging.getLogger(__name__)`."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Lines(as_json=settings.log_format == "json"))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("agewatch").setLevel(settings.log_level.upper())
    # kafka-python logs every retry as an error, and at its debug level whole records and credentials.
    logging.getLogger("kafka").setLevel(logging.WARNING if settings.log_level == "debug" else logging.CRITICAL)

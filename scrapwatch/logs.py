"""Log lines on standard error, for a person or for a collector."""

import json
import logging
from datetime import UTC, datetime


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Names from messages must not start a line of their own, or drive the terminal.
        message = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in record.message)
        return f"{_time(record)} {record.levelname:<7} {message}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {"time": _time(record), "level": record.levelname, "logger": record.name}
        fields["message"] = record.getMessage()
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        return json.dumps(fields, ensure_ascii=False)


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")


def start_logging(style: str = "text", level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if style == "json" else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("scrapwatch", "storage", "stream"):
        logging.getLogger(package).setLevel(level)
    # The client logs each failed connection; the monitor says once that the brokers are away.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)

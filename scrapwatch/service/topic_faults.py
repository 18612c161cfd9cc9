"""Says which Kafka topics are failing, without repeating it at every retry."""

import logging
from typing import Literal

from scrapwatch.engine.board import Board

log = logging.getLogger(__name__)


def note_fault(board: Board, topic: str, reason: str | None, work: Literal["read", "written", "watched"]) -> None:
    """`reason` is None once the work succeeds."""
    before = board.kafka_faults.get(topic)
    board.kafka_faults[topic] = reason
    if reason and reason != before:
        log.error("Topic %s cannot be %s: %s", topic, work, reason)
    elif before and not reason:
        log.info("Topic %s can be %s again", topic, work)

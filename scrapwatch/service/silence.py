"""Watches for lines that have stopped sending when they should run."""

import asyncio
import logging
import time
from datetime import UTC, datetime

import msgspec
import numpy as np

from analysis.schedule import EPOCH
from analysis.silence import HISTORY, SHORTEST_SILENCE, SLOT, is_silent, sending_slots
from scrapwatch.engine.board import Board
from scrapwatch.settings import Settings
from storage.arrivals import busy_slots, newest_arrivals
from storage.database import Database
from storage.errors import StorageError
from storage.findings import load_states, save_state

LOOK_SECONDS = 2
STATE = "silent"

log = logging.getLogger(__name__)


class Silence:
    """`lines` holds the silent lines, each with the arrival of its last record.

    They are stored, since a monitor that has just started cannot tell until it has caught up with Kafka.
    """

    def __init__(self, database: Database, settings: Settings, board: Board) -> None:
        self._database, self._settings, self._board = database, settings, board
        self._seq = 0
        self._arrivals: dict[str, datetime] = {}
        self._sent: dict[str, np.ndarray] = {}  # read once in each pause
        self._verdicts: dict[str, tuple[int, bool]] = {}  # each holds for a slot
        self._note_arrivals()
        for name, arrived in self._arrivals.items():
            board.lines[name].last_arrival = time.monotonic() - max(time.time() - arrived.timestamp(), 0)
        _, body = load_states(database, STATE).get("", (0, "{}"))
        self._stored = msgspec.json.decode(body, type=dict[str, datetime])
        self.lines = {name: since for name, since in self._stored.items() if self._arrivals.get(name) == since}

    async def keep_watching(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self.look, datetime.now(UTC))
            except StorageError as error:
                log.debug("Silent lines will be looked for again: %s", error)  # the storage has an alert of its own
            await asyncio.sleep(LOOK_SECONDS)

    def look(self, now: datetime) -> None:
        """Blocks. While records may be waiting outside the monitor, no line becomes silent."""
        hearing = self._hearing()
        self._note_arrivals()
        self.lines = {
            name: since
            for name, since in self._arrivals.items()
            if name in self._board.lines
            and (hearing or self.lines.get(name) == since)
            and self._overdue(name, since, now)
        }
        if self.lines != self._stored:
            with self._database.writing() as cursor:
                save_state(cursor, "", STATE, self._seq, msgspec.json.encode(self.lines).decode())
            for name in self.lines.keys() - self._stored.keys():
                log.warning("Line %s should be running, and has sent nothing since %s", name, self.lines[name])
            self._stored = self.lines

    def _hearing(self) -> bool:
        board, kafka = self._board, self._settings.kafka
        if board.behind:
            return False
        faults = any(board.kafka_faults.get(topic) for topic in kafka.parts_topics)
        reading = board.kafka_connected and not faults
        if self._settings.mqtt.broker and (board.mqtt.faults or not board.mqtt.connected):
            return False
        return board.storage_healthy and (reading or not kafka.brokers)

    def _note_arrivals(self) -> None:
        for name, seq, arrived in newest_arrivals(self._database, self._seq):
            self._seq = max(self._seq, seq)
            if name in self._board.lines and self._settings.service.owns(name):
                self._arrivals[name] = arrived
                self._sent.pop(name, None)
                self._verdicts.pop(name, None)

    def _overdue(self, name: str, since: datetime, now: datetime) -> bool:
        if now - since <= SHORTEST_SILENCE:
            return False
        if name not in self._sent:
            self._sent[name] = sending_slots(*busy_slots(self._database, name, since - HISTORY, since, SLOT))
        last, slot = (since - EPOCH) // SLOT, (now - EPOCH) // SLOT
        if name not in self._verdicts or self._verdicts[name][0] != slot:
            self._verdicts[name] = slot, is_silent(self._sent[name], last, slot, self._settings.options(name))
        return self._verdicts[name][1]

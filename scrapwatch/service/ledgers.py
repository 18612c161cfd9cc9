"""Keeps each line's ledger current: at once for whoever asks, and now and then so that they find little to wait for.

It takes no turn at the database's writer and no worker, so neither records nor windows wait for it.
"""

import asyncio
import logging
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from analysis.stations import natural
from scrapwatch.engine.board import Board, Line
from scrapwatch.engine.ledger import Ledger
from scrapwatch.engine.ledger_upkeep import brought_up_to_date
from scrapwatch.settings import Settings
from storage.database import Database
from storage.errors import StorageError
from storage.names import used_names
from storage.slices import INDEX, SliceFiles, remove_other_lines

AT_ONCE = 2  # so that one line's long history does not hold up the rest
ROUND_SECONDS = 600
GRACE_SECONDS = 60  # for which a replaced file stays, since a page may be reading it

log = logging.getLogger(__name__)


@dataclass
class Upkeep:
    ledger: Ledger | None = None
    of: tuple[object, ...] = ()  # the line as it stood when the ledger was begun
    at: float = -math.inf  # on the monotonic clock
    progress: float = 0.0
    failure: str | None = None
    running: asyncio.Future[None] | None = None
    replaced: dict[Path, float] = field(default_factory=dict)

    @property
    def busy(self) -> bool:
        return self.running is not None and not self.running.done()


class Ledgers:
    def __init__(self, database: Database, settings: Settings, board: Board) -> None:
        self._database, self._settings, self._board = database, settings, board
        self._lines: dict[str, Upkeep] = {}
        self._threads = ThreadPoolExecutor(AT_ONCE, "ledger")
        self._closing = False

    async def current(self, line: Line) -> Ledger:
        """With every record that is stored by now. Raises StorageError."""
        upkeep = await self.soon(line, patience_seconds=None)
        if upkeep.failure or upkeep.ledger is None:
            raise StorageError(upkeep.failure)
        return upkeep.ledger

    async def soon(self, line: Line, patience_seconds: float | None, age_seconds: float = 0) -> Upkeep:
        """As it stands after that wait at most. A ledger that is no older than `age_seconds` will do."""
        upkeep = self._lines.setdefault(line.name, Upkeep())
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_seconds):
                for _ in range(1 + upkeep.busy):  # one that is under way may have begun before the newest record
                    if self._is_current(line) or (upkeep.ledger and time.monotonic() - upkeep.at < age_seconds):
                        break
                    await asyncio.shield(self._renewal(line, upkeep))
        return upkeep

    def _is_current(self, line: Line) -> bool:
        upkeep = self._lines.get(line.name, Upkeep())
        return upkeep.of == self._state(line) and (SliceFiles(self._database.folder, line.name).folder / INDEX).exists()

    async def keep_current(self) -> None:
        try:
            while True:
                await asyncio.sleep(ROUND_SECONDS)
                for line in self._board.lines.values():
                    if not line.catching_up:
                        upkeep = self._lines.setdefault(line.name, Upkeep())
                        await asyncio.shield(self._renewal(line, upkeep, retry=True))
                await asyncio.to_thread(lambda: remove_other_lines(self._database.folder, self._board.lines))
        finally:
            self._closing = True
            await asyncio.to_thread(self._threads.shutdown)

    def _renewal(self, line: Line, upkeep: Upkeep, *, retry: bool = False) -> asyncio.Future[None]:
        if upkeep.running is None or not upkeep.busy:
            upkeep.running = asyncio.wrap_future(self._threads.submit(self._renew, line, upkeep, retry))
        return upkeep.running

    def _renew(self, line: Line, upkeep: Upkeep, retry: bool) -> None:
        def progress(share: float) -> None:
            if self._closing:
                raise StorageError("the monitor is stopping")
            upkeep.progress = share

        state, files = self._state(line), SliceFiles(self._database.folder, line.name)
        try:
            progress(0)
            index = brought_up_to_date(self._database, self._settings, line.name, progress, retry=retry)
            names = used_names(self._database, line.name, "value") | used_names(self._database, line.name, "measure")
            names.update(*((*own.conditions, *own.components) for own in index.slices))
        except Exception as error:  # the findings do not depend on it, so they go on
            upkeep.failure = f"the parts of line {line.name} could not be counted: {error}"
            if not self._closing:
                log.error("%s", upkeep.failure, exc_info=not isinstance(error, StorageError))
            return
        upkeep.ledger = Ledger(files, index, self._settings.options(line.name), sorted(names, key=natural))
        upkeep.of, upkeep.at, upkeep.failure = state, time.monotonic(), None
        upkeep.replaced = {path: upkeep.replaced.get(path, upkeep.at) for path in files.unlisted(index)}
        for path, since in upkeep.replaced.items():
            if upkeep.at - since > GRACE_SECONDS:
                with suppress(OSError):
                    path.unlink()

    def _state(self, line: Line) -> tuple[object, ...]:
        return line.seq, line.records, line.recompute, self._settings.options(line.name)

"""From messages to findings on one database. `serve`, `replay` and `demo` differ only in when they call `attend`."""

import asyncio
from datetime import datetime, timedelta

from scrapwatch.engine.archiver import Archiver
from scrapwatch.engine.board import Board, Line
from scrapwatch.engine.intake import Intake
from scrapwatch.engine.predictors import Predictors
from scrapwatch.engine.retracting import Retracting
from scrapwatch.engine.tools import Tools
from scrapwatch.engine.wall_clock import Clock
from scrapwatch.engine.windows import Windows
from scrapwatch.engine.workers import Workers
from scrapwatch.settings import Settings
from storage.database import Database
from storage.recall import recall
from storage.recomputing import Recompute, ask_to_recompute, note_begun
from storage.records import LATEST
from storage.retractions import BEGINNING

READINGS_TO_RELEARN = timedelta(days=1)  # late ones for so long are a history, which the predictors have not seen


class Engine:
    def __init__(self, database: Database, settings: Settings, workers: Workers, clock: Clock | None = None) -> None:
        self.database, self.settings, self.workers = database, settings, workers
        self.board = Board(database, lambda line: settings.options(line).conditions_from)
        self.intake = Intake(database, settings, self.board, clock)
        self.windows = Windows(database, settings, self.board, workers)
        self.predictors = Predictors(database, settings, self.board, workers)
        self.tools = Tools(database, settings, self.board, workers)
        self.archiver = Archiver(database, settings.retention)
        self.retracting = Retracting(database, self.board, self.intake, self.archiver)

    async def attend(self, line: Line, clock: datetime, seq: int) -> None:
        """Brings a line up to `clock`, and to arrival `seq`. One call at a time for each line. Raises StorageError."""
        late, line.late_readings = line.late_readings, None
        if line.trained and late and late[1] - late[0] >= READINGS_TO_RELEARN:
            await self.predictors.forget(line, late[0])
        await self.windows.catch_up(line, clock, seq)
        if not line.catching_up:
            await self.tools.update(line)  # first, since training may take minutes
            known = [own.trained_at for own in line.trained.values()]
            await self.predictors.retrain(line)
            if known != [own.trained_at for own in line.trained.values()]:
                await self.tools.update(line)
            unwatched = [name for name in self.board.kept_for([line.name]) if not self.settings.service.owns(name)]
            await asyncio.to_thread(self.archiver.tidy, line, self.windows.analysed.get(line.name, 0), unwatched)

    def owned_lines(self) -> list[Line]:
        return [line for line in self.board.lines.values() if self.settings.service.owns(line.name)]

    def is_analysed(self, line: Line) -> bool:
        return not line.recompute and self.windows.analysed.get(line.name, 0) >= line.seq

    def ask_to_recompute(self, line: Line, since: datetime) -> None:
        """Blocks."""
        with self.intake.paused():
            with self.database.writing() as cursor:
                ask_to_recompute(cursor, line.name, since)
            self.board.recount(self.database)

    async def rewind(self, line: Line) -> None:
        """Sets aside what is to be recomputed. Never beside `attend`, whose next call does the recomputing."""
        if asked := line.recompute:
            await self.predictors.forget(line, asked.since)
            await asyncio.to_thread(self._rewind, line, asked)

    def _rewind(self, line: Line, asked: Recompute) -> None:
        with self.archiver.turn, self.intake.paused():
            reach = min(self.settings.windows.reach, asked.since - BEGINNING)
            recall(self.database, "records", line.name, asked.since - reach, LATEST)
            recall(self.database, "rankings", line.name, asked.since, LATEST)
            self.archiver.forget(line)
            self.windows.rewind(line, asked.since)
            note_begun(self.database, line.name, asked)
            self.board.recount(self.database)

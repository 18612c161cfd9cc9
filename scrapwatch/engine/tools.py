"""Keeps the parts left for each line's tools up to date. They are a cache, stored so that a restart ends no alert."""

import asyncio
from contextlib import suppress

import msgspec

from analysis.quality.live_tools import ToolLives, with_tools
from scrapwatch.engine.board import Board, Line
from scrapwatch.engine.jobs import forecast_tools
from scrapwatch.engine.spans import for_predictors
from scrapwatch.engine.workers import Workers
from scrapwatch.settings import Settings
from storage import records
from storage.database import Database
from storage.findings import load_states, save_state
from storage.names import names_of

NEWEST_PARTS = 50_000


class Tools:
    def __init__(self, database: Database, settings: Settings, board: Board, workers: Workers) -> None:
        self._database, self._settings, self._board, self._workers = database, settings, board, workers
        limited = {name for name, measure in settings.measures.items() if measure.has_limits}
        for name, (_, body) in load_states(database, "tools").items():
            with suppress(msgspec.ValidationError):  # of another version: the next window makes it anew
                stored = msgspec.json.decode(body, type=dict[str, ToolLives])
                board.line(name).tools = {measure: own for measure, own in stored.items() if measure in limited}

    async def update(self, line: Line) -> None:
        lives, schedule = {}, self._settings.windows
        has_tools, end = await asyncio.to_thread(self._has_tools, line), line.report.watch.end
        if has_tools and end:
            start, most = end - schedule.longest_lookback, min(schedule.max_parts, NEWEST_PARTS)
            span = await asyncio.to_thread(records.read_window, self._database, line.name, start, end, most)
            source = (self._database, self._settings, line.name)
            span = await asyncio.to_thread(for_predictors, *source, span, list(line.trained.values()))
            misfits = {name for name, live in line.live.items() if live.stopped_fitting}
            trusted = {name: own for name, own in line.trained.items() if own.skill and name not in misfits}
            job = (span, self._settings.measures, trusted, self._settings.options(line.name))
            try:
                lives = await self._workers.run(forecast_tools, *job, seconds=schedule.timeout.total_seconds())
            except Exception as error:
                line.window_failed("working out the parts left", error)
                return
        if lives != line.tools:
            await asyncio.to_thread(self._save, line, lives)
            line.tools = lives
            self._board.changed()

    def _has_tools(self, line: Line) -> bool:
        if not self._settings.measures:
            return False
        with self._database.reading() as cursor:
            features, measured = (names_of(cursor, line.name, kind).to_pylist() for kind in ("value", "measure"))
        return not with_tools(self._settings.measures, features).keys().isdisjoint(measured)

    def _save(self, line: Line, lives: dict[str, ToolLives]) -> None:
        with self._database.writing() as cursor:
            save_state(cursor, line.name, "tools", line.seq, msgspec.json.encode(lives).decode())

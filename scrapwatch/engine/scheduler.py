"""Decides when a line's next window runs. A line with nothing new costs nothing."""

import asyncio
import time
from dataclasses import dataclass
from datetime import datetime, timedelta

from scrapwatch.engine.board import Line
from scrapwatch.engine.engine import Engine
from storage.errors import StorageError

TICK_SECONDS = 0.2
QUIET_SECONDS = 1.5  # a burst of records has ended
PATIENCE_SECONDS = 5  # with a stream that never pauses
CATCH_UP_PATIENCE_SECONDS = 300  # with a backlog, of which a window would see only the start, or only some stations
RETRY_SECONDS = 60
LARGE_SHARE = 0.05


@dataclass(frozen=True)
class Attempt:
    """A line as it stood when its last window began. Times are on the monotonic clock, which never jumps."""

    at: float = -float("inf")
    seq: int = 0
    records: int = 0
    marks: int = 0
    clock: datetime | None = None


def is_due(line: Line, last: Attempt, every: timedelta, now: float) -> bool:
    waited = now - last.at
    if len(line.marks) > last.marks or (waited >= RETRY_SECONDS if line.failure else line.recompute):
        return True
    if line.seq <= last.seq:
        return False
    if last.clock is None or line.catching_up or waited >= every.total_seconds():
        return True
    advance = line.newest - last.clock if line.newest else timedelta()
    covered = line.late_readings[1] - line.late_readings[0] if line.late_readings else timedelta()
    # The end of a backlog does not wait for a next window that may never come.
    backlog = max(advance, covered).total_seconds() > 2 * waited + 60
    backlog |= line.records - last.records > LARGE_SHARE * line.report.records
    return advance >= every or (backlog and _is_quiet(line, now))


def _is_quiet(line: Line, now: float) -> bool:
    return all(at is None or now - at >= QUIET_SECONDS for at in (line.last_arrival, line.last_late_reading))


class Scheduler:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._board, self._windows = engine, engine.board, engine.windows
        self._every = engine.settings.windows.every
        self._attempts = {name: Attempt(seq=seq) for name, seq in engine.windows.analysed.items()}
        self._running: set[str] = set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                for line in self._ready()[: self._engine.workers.count - len(self._running)]:
                    self._running.add(line.name)
                    tasks.create_task(self._attend(line))
                await asyncio.sleep(TICK_SECONDS)

    def _ready(self) -> list[Line]:
        """The longest waiting first."""
        now, ready = time.monotonic(), []
        for line in self._board.lines.values():
            if line.name in self._running or not is_due(line, self._last(line), self._every, now):
                continue
            line.due_since = line.due_since or now
            waited = now - line.due_since
            if self._board.behind and waited < CATCH_UP_PATIENCE_SECONDS:
                continue
            if _is_quiet(line, now) or waited >= PATIENCE_SECONDS:
                ready.append(line)
        return sorted(ready, key=lambda line: line.due_since or now)

    def _last(self, line: Line) -> Attempt:
        return self._attempts.get(line.name, Attempt())

    async def _attend(self, line: Line) -> None:
        last = Attempt() if line.recompute else self._last(line)
        line.newest, now, seq, records, marks = None, time.monotonic(), line.seq, line.records, len(line.marks)
        try:
            await self._engine.rewind(line)
            owned = self._engine.settings.service.owns(line.name)  # else it is kept for its parts' assemblies
            clock = await asyncio.to_thread(self._windows.clock, line.name) if owned else None
            line.misdated = await asyncio.to_thread(self._windows.misdated, line)
            # The record that made it due may have had an absurd date.
            line.newest = line.newest or clock
            if clock is None or is_due(line, last, self._every, now):
                self._attempts[line.name] = Attempt(now, seq, records, marks, clock)
                if clock:
                    await self._engine.attend(line, clock, seq)
                else:  # too few parts for a window, or another monitor's
                    self._windows.analysed[line.name] = seq
        except StorageError as error:
            self._attempts[line.name] = Attempt(now, seq, records, marks, last.clock)
            line.window_failed("reading or storing its data", error)
        finally:
            line.due_since = None
            self._running.discard(line.name)

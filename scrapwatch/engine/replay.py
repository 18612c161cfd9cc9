"""Plays a history to the engine, a window's records at a time, as if they were arriving now."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.errors import AnalysisError
from analysis.schedule import EPOCH
from scrapwatch.engine.engine import Engine
from scrapwatch.engine.intake import HTTP_RECORDS, Message
from scrapwatch.engine.workers import OwnThread
from scrapwatch.settings import Settings
from storage.database import Database
from storage.dating import EARLIEST
from storage.findings import StoredEvent, list_events
from storage.record import Record
from stream.decode import encode
from stream.errors import InputError


class Replay:
    """It is the engine's wall clock too."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._now = EARLIEST
        self.engine = Engine(database, settings, OwnThread(), self)

    def now(self) -> datetime:
        return self._now

    def saw(self, station_time: datetime) -> None:
        """No station moves it."""

    def events(self, records: Iterable[Record]) -> Iterator[StoredEvent]:
        """`records` come oldest first. No window sees a later one, and a pause gets no windows."""
        engine, told = self.engine, 0
        with asyncio.Runner() as loop:
            for self._now, arriving in _arrivals(records, engine.settings.windows.every):
                if refusals := engine.intake.take(Message(HTTP_RECORDS, encode(own)) for own in arriving).rejected:
                    raise InputError(f"a monitor would reject {len(refusals):,} records; first: {refusals[0].reason}")
                for line in engine.board.lines.values():
                    if not engine.is_analysed(line) and (clock := engine.windows.clock(line.name)):
                        loop.run(engine.attend(line, clock, line.seq))
                    if line.failure:
                        raise AnalysisError(f"on line {line.name}, {line.failure}")
                raised = list_events(engine.database, after=told, limit=2**31)
                told = max((event.id for event in raised), default=told)
                yield from sorted(raised, key=lambda event: event.time)


@contextmanager
def replaying(settings: Settings) -> Iterator[Replay]:
    with TemporaryDirectory(prefix="scrapwatch-replay-") as folder, Database(Path(folder)) as database:
        yield Replay(database, settings)


def _arrivals(records: Iterable[Record], every: timedelta) -> Iterator[tuple[datetime, list[Record]]]:
    """Records from a clock that was never set come with the first that have a date."""
    waiting: list[Record] = []
    for step, own in groupby(records, key=lambda record: -((EPOCH - record.time) // every)):
        waiting += own
        if waiting[-1].time >= EARLIEST:
            yield EPOCH + step * every, waiting
            waiting = []
    if waiting:
        raise InputError(f"replay needs real dates, but the newest time is {waiting[-1].time:%Y-%m-%d %H:%M}")

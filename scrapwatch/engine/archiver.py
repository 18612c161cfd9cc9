"""Retention: keeps the database to the parts that windows can still reach."""

import threading
from collections.abc import Sequence
from datetime import UTC, date, datetime, time

from scrapwatch.engine.board import Line
from scrapwatch.settings import Retention
from storage.archive import NO_LINE, archive_line, archive_rejections, delete_archives
from storage.database import Database
from storage.readings import halls

EVERY_ARRIVAL = 2**62


class Archiver:
    """A row is old once its line's clock and the wall clock say so: no stop or wrong clock empties the database."""

    def __init__(self, database: Database, retention: Retention) -> None:
        self._database, self._retention = database, retention
        self._tidied: dict[str, date] = {}
        self.turn = threading.Lock()  # for whoever moves rows in or out of the archives

    def forget(self, line: Line) -> None:
        """After its rows were recalled."""
        self._tidied.pop(line.name, None)

    def tidy(self, line: Line, analysed_seq: int, unwatched: Sequence[str] = ()) -> None:
        """Does its work once in each of the line's days. Blocks, and raises StorageError.

        The `unwatched` lines make its components, and have no windows here to do it after.
        """
        end, now = line.report.watch.end, datetime.now(UTC)
        if end is None or self._tidied.get(line.name) == end.date():
            return
        today, age = datetime.combine(min(end, now).date(), time(), UTC), self._retention.archive_after
        with self.turn:
            archive_line(self._database, line.name, today - age, analysed_seq)
            for name in unwatched:
                archive_line(self._database, name, today - age, EVERY_ARRIVAL)
            archive_rejections(self._database, today - age)
            self._tidy_halls(now)
            if self._retention.delete_after:
                for name in (line.name, NO_LINE, *unwatched):
                    delete_archives(self._database, name, today - self._retention.delete_after)
            self._database.checkpoint()  # or a quiet plant's log, and the memory for it, would grow for months
        self._tidied[line.name] = end.date()

    def _tidy_halls(self, now: datetime) -> None:
        """They have no windows to do it after. A line that stands still finds its readings, in the archives."""
        for name, newest in halls(self._database).items():
            today = datetime.combine(min(newest or now, now).date(), time(), UTC)
            if self._tidied.get(name) != today.date():
                archive_line(self._database, name, today - self._retention.archive_after, EVERY_ARRIVAL)
                if self._retention.delete_after:
                    delete_archives(self._database, name, today - self._retention.delete_after)
                self._tidied[name] = today.date()

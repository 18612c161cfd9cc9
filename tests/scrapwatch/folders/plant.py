"""A followed folder with a real database, whose follower looks only when a test says so."""

import os
import time
from datetime import UTC, datetime, timedelta
from random import Random

from scrapwatch.engine.engine import Engine
from scrapwatch.engine.workers import OwnThread
from scrapwatch.folders.follower import Follower
from scrapwatch.settings import load
from storage.database import Database
from storage.names import line_names
from storage.records import COLUMNS, with_names
from storage.rejections import list_rejections

START = datetime(2026, 3, 2, 6, tzinfo=UTC)
NAMES = "Serial,Time,Bore,Result\n"
DESCRIPTION = "K0100 2\nK1001 shaft\nK2002/1 bore\nK2110/1 9.9\nK2111/1 10.1\nK2002/2 length\nK2111/2 51\n"


def bore(number):
    return round(10 + Random(number).randrange(100) / 1000, 3)


def rows(start, stop, serials=True):
    return "".join(
        f"S{n},{START + timedelta(seconds=n):%Y-%m-%d %H:%M:%S}," * serials + f"{bore(n)},OK\n"
        for n in range(start, stop)
    )


def values(start, stop):
    """AQDEF value lines."""
    stamps = ((n, f"{START + timedelta(seconds=n):%d.%m.%Y/%H:%M:%S}") for n in range(start, stop))
    return "".join(f"{bore(n)}\x140\x14{stamp}\x0f50.5\x140\x14{stamp}\n" for n, stamp in stamps)


def stored_records(database, line):
    with database.reading() as cursor:
        table = cursor.sql(f"SELECT {COLUMNS} FROM records WHERE line = ? ORDER BY seq", params=[line]).to_arrow_table()
        named = with_names(table, line_names(cursor, line)).to_pylist()
    return [own | dict(own["numbers"]) | dict(own["texts"]) for own in named]


class Plant:
    def __init__(self, home):
        self.home, self.folder, self.now = home, home / "gauge", 0.0
        self.folder.mkdir()
        self.database, self._written = Database(home / "data"), time.time_ns()
        self.start()

    def start(self, keys="", mapping=""):
        """As a monitor that starts again."""
        file = self.home / "settings.toml"
        file.write_text(f"[folder.gauge]\npath = '{self.folder}'\n{keys}\n[folder.gauge.mapping]\n{mapping}")
        self.engine = Engine(self.database, load(file), OwnThread())
        self.follower = Follower(
            "gauge", self.engine.settings, self.database, self.engine.intake, self.engine.board, lambda: self.now
        )
        self.status = self.follower.status

    def write(self, name, text, mode="w", written=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(f"{mode}b") as file:
            file.write(text.encode() if isinstance(text, str) else text)
        self._written += 10**9  # file systems differ in how finely they tell times
        os.utime(path, ns=(0, int(written.timestamp() * 1e9) if written else self._written))

    def append(self, name, text):
        self.write(name, text, "a")

    def look(self, *steps):
        """After so many seconds each; by default, until every file is quiet. Returns the number of records."""
        for seconds in steps or (30, 30, 30):
            self.now += seconds
            self.follower.look()
        return self.engine.board.records

    def stored(self, *names, line="gauge"):
        found = [tuple(map(record.get, names)) for record in stored_records(self.database, line)]
        return found if len(names) > 1 else [own for (own,) in found]

    def rejected(self):
        return [own["reason"] for own in reversed(list_rejections(self.database, 100))]

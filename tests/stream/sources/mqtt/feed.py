"""The monitor's MQTT feed and its database, without the rest of the monitor, so that a restart costs little."""

import threading
from contextlib import contextmanager

from scrapwatch.engine.board import Board
from scrapwatch.engine.intake import Intake
from scrapwatch.notify.troubles import monitor_troubles
from scrapwatch.service.mqtt_feed import MqttFeed
from scrapwatch.settings import load
from storage.database import Database
from storage.rejections import list_rejections
from tests.servers.process import eventually


class Reading:
    def __init__(self, database, settings):
        self.database, self.settings, self.board = database, settings, Board(database)
        self.intake, self.status = Intake(database, settings, self.board), self.board.mqtt

    def rows(self, columns="part"):
        return self.database.rows(f"SELECT {columns} FROM records ORDER BY seq")

    def parts_up_to(self, last):
        """A broker keeps the order of messages, so nothing that was published before `last` is still to come."""
        eventually(lambda: (last,) in self.rows(), what=f"part {last}")
        return [part for (part,) in self.rows()]

    def troubles(self):
        return [trouble.title for trouble in monitor_troubles(self.board, self.settings, 1e12, ())]

    def reasons(self):
        return [kept["reason"] for kept in reversed(list_rejections(self.database, 1000))]


@contextmanager
def reading(folder, text, connected=True):
    folder.mkdir(exist_ok=True)
    (folder / "settings.toml").write_text(text)
    settings, stop = load(folder / "settings.toml"), threading.Event()
    with Database(folder / "data") as database:
        own = Reading(database, settings)
        thread = threading.Thread(target=MqttFeed(database, settings, own.intake, own.board).run, args=[stop])
        thread.start()
        try:
            eventually(lambda: own.status.connected or not connected, what="the connection")
            yield own
        finally:
            stop.set()
            thread.join()

"""An engine and its notifier in this process, with a real webhook, and the test in place of their loops."""

import asyncio
import math
import time

from analysis.options import Options
from analysis.quality.options import Measure
from analysis.schedule import Duration, Schedule
from scrapwatch.engine.engine import Engine
from scrapwatch.engine.intake import HTTP, Message
from scrapwatch.engine.marks import take_mark
from scrapwatch.notify.destinations import read_destinations
from scrapwatch.notify.notifier import Notifier
from scrapwatch.public.types import NewMark
from scrapwatch.service.silence import Silence
from scrapwatch.settings import Settings
from storage.database import Database
from tests.scrapwatch.incidents import InProcess

URL = "http://pc-7:9480"
SETTINGS = Settings(
    analysis=Options(method="select-k-best"),
    windows=Schedule(every=Duration(hours=24)),
    measures={"Ra": Measure(upper=1.7), "Rz": Measure(upper=17)},
)


class Office:
    def __init__(self, folder, hook):
        self.hook, self.database = hook, Database(folder)
        self.restart()

    def restart(self, settings=SETTINGS):
        self.database.close()
        self.database, self.settings = Database(self.database.folder), settings
        self.now = math.ceil(time.monotonic())  # with a fraction, minutes added one by one can fall short of their sum
        self.engine, self.destinations = (
            Engine(self.database, settings, InProcess()),
            read_destinations(settings.notify),
        )
        self.board = self.engine.board
        self.silence = Silence(self.database, settings, self.board)
        self.notifier = Notifier(self.database, settings, self.board, self.silence, self.destinations)
        asyncio.run(self.notifier.start())

    def analyse(self, payloads=(), line="a", send=None):
        self.engine.intake.take(Message(HTTP, payload, send=send) for payload in payloads)
        own = self.board.lines[line]
        asyncio.run(self.engine.rewind(own))
        asyncio.run(self.engine.windows.catch_up(own, self.engine.windows.clock(line), own.seq))
        asyncio.run(self.engine.tools.update(own))
        assert own.failure is None

    def mark(self, action):
        line = self.board.lines["a"]
        asked = NewMark(line="a", incident=line.incidents()[-1].id, action=action)
        take_mark(self.database, self.settings, line, line.incidents()[-1], asked, self.engine.windows.clock("a"))

    def heard(self, minutes=0):
        """What the webhook gets, once the notifier has looked at each of that many minutes."""
        asyncio.run(self.notifier.look_at_findings())
        for step in [0, *[60] * minutes]:
            self.now += step
            self.notifier.look_at_troubles(self.now)
        for destination in self.destinations:
            if self.board.notifications[destination.name].waiting:
                asyncio.run(self.notifier.deliver(destination, URL))
        asyncio.run(self.notifier.save())
        received, self.hook.received = self.hook.received, []
        return received

    def subjects(self, minutes=0):
        return [own.subject for own in self.heard(minutes)]

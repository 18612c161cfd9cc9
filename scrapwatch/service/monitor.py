"""The engine with what feeds it, and the life of its background work."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial

from scrapwatch.engine.engine import Engine
from scrapwatch.engine.scheduler import Scheduler
from scrapwatch.engine.workers import start_workers
from scrapwatch.folders.follower import Follower
from scrapwatch.service.events import announce
from scrapwatch.service.feed import Feed, watch_signals
from scrapwatch.service.ledgers import Ledgers
from scrapwatch.service.mqtt_feed import MqttFeed
from scrapwatch.service.silence import Silence
from scrapwatch.settings import Settings
from scrapwatch.uploads.desk import Desk
from storage.backup import remove_unfinished_backups
from storage.database import Database
from storage.errors import StorageError

STOP_SECONDS = 3  # for a thread to end its batch; one that is waiting for a broker has nothing to lose
TRIAL_WRITE_SECONDS = 5
HUNG_SECONDS = 60  # a write that takes this long, as on a lost network disk, holds up every post


class Monitor(Engine):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database, settings, start_workers(settings.service))
        self.desk = Desk(self)
        self.silence = Silence(database, settings, self.board)
        self.ledgers = Ledgers(database, settings, self.board)
        self._followers = [Follower(name, settings, database, self.intake, self.board) for name in settings.folder]
        self._stop = threading.Event()
        remove_unfinished_backups(database)

    async def run(self) -> None:
        """Until cancelled. A piece that dies ends the whole: a monitor that half works says that all is well."""
        kafka = self.settings.kafka
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._guard_database())
                tasks.create_task(self._keep_trying_writes())
                if kafka.brokers:
                    self.board.kafka_behind = True  # until the first answer says otherwise
                    feed = Feed(self.database, self.settings, self.intake, self.board)
                    tasks.create_task(self._in_thread(lambda: feed.run(self._stop)))
                    tasks.create_task(self._in_thread(lambda: announce(self.database, kafka, self.board, self._stop)))
                    tasks.create_task(self._in_thread(lambda: watch_signals(kafka, self.board, self._stop)))
                if self.settings.mqtt.broker:
                    mqtt = MqttFeed(self.database, self.settings, self.intake, self.board)
                    tasks.create_task(self._in_thread(lambda: mqtt.run(self._stop)))
                tasks.create_task(self.desk.run())
                for follower in self._followers:
                    tasks.create_task(self._in_thread(partial(follower.run, self._stop)))
                tasks.create_task(self.silence.keep_watching())
                tasks.create_task(self.predictors.keep_predicting())
                tasks.create_task(self.ledgers.keep_current())
                tasks.create_task(Scheduler(self).run())
        finally:
            await self.workers.close()

    async def _guard_database(self) -> None:
        while not self.database.broken:
            await asyncio.sleep(1)
        raise StorageError(f"the database in {self.database.folder} must be opened again; is the disk full?")

    async def _keep_trying_writes(self) -> None:
        """So that `/healthz` fails before a post does, and recovers though no sender is let through to try."""
        while True:
            await asyncio.sleep(TRIAL_WRITE_SECONDS)
            trial = asyncio.ensure_future(asyncio.to_thread(self.intake.check))
            while not (await asyncio.wait([trial], timeout=HUNG_SECONDS))[0]:
                self.board.storage_healthy = False
            trial.result()

    async def _in_thread(self, work: Callable[[], None]) -> None:
        """A daemon thread, which unlike asyncio's own cannot hold up the exit."""
        errors: list[Exception] = []

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                errors.append(error)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        try:
            while thread.is_alive():
                await asyncio.sleep(0.2)
        finally:
            self._stop.set()
            await asyncio.to_thread(thread.join, STOP_SECONDS)
        if errors:
            raise errors[0]

"""Looks for news, keeps it in an outbox for each destination, and delivers it at least once.

Findings, troubles and each destination have a task of their own, and whatever blocks runs in a thread that nobody else
waits for. So a hanging mail server stalls nothing, and a database that fails can still be told of.
"""

import asyncio
import logging
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeVar

import msgspec

from scrapwatch.engine.board import Board, Line
from scrapwatch.notify import messages
from scrapwatch.notify.course import Course
from scrapwatch.notify.destinations import Destination
from scrapwatch.notify.failures import NO_ANSWER
from scrapwatch.notify.findings import cause_notices, read_news, tool_notices
from scrapwatch.notify.notice import Delivery, Memory, Notice
from scrapwatch.notify.troubles import Rejections, destination_key, line_troubles, monitor_troubles
from scrapwatch.service.silence import Silence
from scrapwatch.settings import Settings
from storage.database import Database
from storage.errors import StorageError
from storage.findings import load_states, save_state
from storage.news import last_events

STATE = "notifications"
LOOK_SECONDS = 1
# The pause after a try doubles with each one of the last half hour. That spaces retries, and bundles a flood.
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS, TRIES_COUNT_SECONDS = 1, 300, 1800
SEND_SECONDS = 120  # for a server that keeps talking and never ends
STOP_SECONDS = 3
ORPHANS_KEPT = timedelta(days=7)  # a start without a variable is as a rule a mistake

log = logging.getLogger(__name__)
T = TypeVar("T")


class Notifier:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        board: Board,
        silence: Silence,
        destinations: Sequence[Destination],
    ) -> None:
        self._database, self._settings, self._board, self._silence = database, settings, board, silence
        self._destinations = destinations
        self._looked_at: dict[str, tuple[object, object]] = {}  # each line's report and tools
        self._live: dict[str, bool] = {}
        self._disk_free = float("inf")
        self._failures: dict[str, str | None] = {}
        self._delivered: Counter[str] = Counter()
        _, self._stored = load_states(database, STATE).get("", (0, msgspec.json.encode(Memory()).decode()))
        self._due, self._writing = self._stored, threading.Lock()
        self._memory = memory = msgspec.json.decode(self._stored, type=Memory)
        if destinations and not memory.on:
            self._pass_over_the_past()
        memory.on, names = bool(destinations), {destination.name for destination in destinations}
        memory.outbox = {name: [] for name in names} | {
            name: notices
            for name, notices in memory.outbox.items()
            if name in names or any(datetime.now(UTC) - own.made < ORPHANS_KEPT for own in notices)
        }
        self._course, self._rejections = Course(memory.troubles, settings, time.monotonic()), Rejections()
        self._show()

    def _pass_over_the_past(self) -> None:
        memory = self._memory
        memory.events, memory.troubles, memory.untold = last_events(self._database), {}, {}
        for line in self._lines():
            due = tool_notices(line.name, line.tools, self._settings.measures, {})
            memory.tools[line.name] = dict.fromkeys(due, line.report.watch.end or datetime.now(UTC))

    def _lines(self) -> list[Line]:
        return [line for line in self._board.lines.values() if self._settings.service.owns(line.name)]

    async def start(self) -> None:
        """Before any window runs, which could end a cause that was found just before a crash."""
        if self._destinations:
            await self.look_at_findings()
        await self.save()

    async def stop(self) -> None:
        """So that what was just delivered does not come again."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.save(), STOP_SECONDS)

    async def run(self, url: str) -> None:
        """Until cancelled."""
        if not self._destinations:
            return
        log.info("Notifications go to %s", ", ".join(destination.name for destination in self._destinations))
        if messages.is_local(url):
            log.warning("Links in notifications open on this PC only; `service.host` or `service.url` changes that")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_looking_at_findings())
            for destination in self._destinations:
                tasks.create_task(self._keep_delivering(destination, url))
            while True:
                self.look_at_troubles(time.monotonic())
                await asyncio.sleep(LOOK_SECONDS)

    async def _keep_looking_at_findings(self) -> None:
        while True:
            await self.look_at_findings()
            await self.save()
            with suppress(OSError):
                self._disk_free = (await _apart(partial(shutil.disk_usage, self._database.folder))).free
            await asyncio.sleep(LOOK_SECONDS)

    async def look_at_findings(self) -> None:
        for line in self._lines():
            with suppress(StorageError):  # it is a trouble of its own, and the line is looked at again
                await self._look_at(line)

    async def _look_at(self, line: Line) -> None:
        name, memory, report, tools = line.name, self._memory, line.report, line.tools
        known_report, known_tools = self._looked_at.get(name, (None, None))
        if report is not known_report:
            incidents = line.incidents()
            news = await _apart(partial(read_news, self._database, name, report, memory.events.get(name, 0)))
            self._live[name] = news.parts == "live"
            if report.finished:
                untold = memory.untold.get(name, {})
                notices, memory.untold[name] = cause_notices(name, news, incidents, untold, report.finished)
                self._post(*notices)
            if news.causes:
                memory.events[name] = news.causes[-1].id
                if not self._live[name]:
                    log.info("Nobody is notified yet of causes on line %s: its newest parts are %s", name, news.parts)
        if tools is not known_tools and self._live[name] and (end := report.watch.end):
            told = memory.tools.get(name, {})
            if due := tool_notices(name, tools, self._settings.measures, told):
                self._post(*due.values())
                reach = end - self._settings.windows.longest_lookback
                memory.tools[name] = {key: at for key, at in told.items() if at > reach} | dict.fromkeys(due, end)
        self._looked_at[name] = report, tools

    def look_at_troubles(self, now: float) -> None:
        """`now` is on the monotonic clock."""
        board, told = self._board, self._memory.troubles
        found = [
            *monitor_troubles(board, self._settings, self._disk_free, told),
            *self._rejections.troubles(board, told, now),
        ]
        for line in self._lines():
            silent_since, zone = self._silence.lines.get(line.name), self._settings.options(line.name).timezone
            found += line_troubles(line, silent_since, zone, told, live=self._live.get(line.name, False))
        self._post(*self._course.notices({trouble.key: trouble for trouble in found}, now))

    def _post(self, *notices: Notice) -> None:
        for notice in notices:
            for name, audience, _ in self._destinations:
                if audience.hears(notice) and (notice.topic, notice.about) != ("troubles", destination_key(name)):
                    self._memory.outbox[name].append(notice)
        self._show()

    async def save(self) -> None:
        """What fails to be stored is tried again with the next call."""
        self._due = msgspec.json.encode(self._memory).decode()
        if self._due != self._stored:
            with suppress(StorageError):
                await _apart(self._write)

    def _write(self) -> None:
        with self._writing:  # a write whose caller was cancelled goes on, and must not undo a later one
            with self._database.writing() as cursor:
                save_state(cursor, "", STATE, 0, body := self._due)
            self._stored = body

    async def _keep_delivering(self, destination: Destination, url: str) -> None:
        tries: list[float] = []
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if self._memory.outbox[destination.name]:
                await self.deliver(destination, url)
                now = time.monotonic()
                tries = [at for at in tries if now - at < TRIES_COUNT_SECONDS] + [now]
                await asyncio.sleep(min(SHORTEST_PAUSE_SECONDS * 2 ** len(tries), LONGEST_PAUSE_SECONDS))

    async def deliver(self, destination: Destination, url: str) -> None:
        """One message. Its notices leave the outbox only once the server has taken it."""
        name, outbox = destination.name, self._memory.outbox[destination.name]
        bundle = messages.bundled(outbox)
        lasting = [told.notice for told in self._memory.troubles.values()]

        def send() -> str | None:
            standings = [messages.standing(notice, self._board, self._database, lasting) for notice in bundle]
            return destination.send(messages.compose(bundle, standings, self._settings, url))

        try:
            failure = await asyncio.wait_for(_apart(send), SEND_SECONDS)
        except TimeoutError:
            failure = NO_ANSWER
        if failure is None:
            self._delivered[name] += len(bundle)
            for notice in bundle:
                outbox.remove(notice)
                log.info("Notified %s: %s", name, notice.title)
        elif failure != self._failures.get(name):
            log.warning("Notifications to %s are kept and tried again: %s", name, failure)
        self._failures[name] = failure
        self._show()

    def _show(self) -> None:
        outbox = self._memory.outbox
        self._board.notifications = {
            name: Delivery(
                waiting=len(outbox[name]),
                waiting_since=min((notice.made for notice in outbox[name]), default=None),
                failure=self._failures.get(name),
                delivered=self._delivered[name],
            )
            for name, _, _ in self._destinations
        }


async def _apart(work: Callable[[], T]) -> T:
    """In a daemon thread, which takes no place in asyncio's pool and cannot hold up the exit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)

"""Jobs that pages wait for. Each runs once for the same input, in workers that the lines' windows do not need."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Literal, TypeVar

from scrapwatch.engine.workers import LocalWorkers
from scrapwatch.uploads.jobs import guarded
from scrapwatch.wording.reading import Question

T = TypeVar("T")
Lane = Literal["read", "search"]  # one job at a time in each, so that no search holds up a click

LONGEST_SECONDS = 3600
IDLE_SECONDS = 600  # after which the workers give their memory back
MOST_RESULTS = 40

log = logging.getLogger(__name__)


class Runs:
    def __init__(self) -> None:
        self._workers = LocalWorkers(2)  # never Dask's, which cannot see this machine's files
        self._lanes: dict[Lane, asyncio.Lock] = {"read": asyncio.Lock(), "search": asyncio.Lock()}
        self._tasks: dict[tuple[str, str], tuple[object, asyncio.Task[Any]]] = {}  # the last to be asked for is last
        self._last_work = time.monotonic()

    def task(self, owner: str, kind: str, given: object, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        """The one that was begun with the same `given`, or a new one in its place."""
        earlier, task = self._tasks.pop((owner, kind), (None, None))
        if task is None or earlier != given:
            if task:
                task.cancel()
            task = asyncio.create_task(work())
        self._tasks[owner, kind] = given, task
        for key in [key for key, (_, own) in self._tasks.items() if own.done()][:-MOST_RESULTS]:
            del self._tasks[key]
        return task

    def forget(self, owner: str, kind: str | None = None) -> None:
        for key in [key for key in self._tasks if key[0] == owner and kind in (None, key[1])]:
            self._tasks.pop(key)[1].cancel()

    async def in_worker(self, lane: Lane, job: Callable[..., T], *arguments: Any) -> T | Question:
        async with self._lanes[lane]:
            try:
                return await self._workers.run(guarded, job, *arguments, seconds=LONGEST_SECONDS)
            except TimeoutError:
                return Question("This took more than an hour, and was stopped. Give fewer rows or columns.", ())
            except BrokenProcessPool:
                return Question("The system ended this work, as it does when memory runs out. Give fewer rows.", ())
            except Exception as error:
                log.exception("Work on an upload failed")
                return Question(f"This failed with {type(error).__name__}. The monitor's log has the details.", ())
            finally:
                self._last_work = time.monotonic()

    async def rest(self) -> None:
        if time.monotonic() - self._last_work > IDLE_SECONDS:
            await self._workers.close()

    async def close(self) -> None:
        tasks = [task for _, task in self._tasks.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._workers.close()


def result(task: asyncio.Task[T]) -> T | None:
    """None while it runs, or once another has taken its place."""
    return task.result() if task.done() and not task.cancelled() else None

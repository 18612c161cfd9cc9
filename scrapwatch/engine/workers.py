"""Runs analyses outside the monitor's process: in local workers, or on a Dask cluster."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from scrapwatch.errors import UsageError
from scrapwatch.settings import Service

T = TypeVar("T")


class Workers(Protocol):
    count: int

    async def run(self, job: Callable[..., T], *arguments: Any, seconds: float) -> T:
        """Raises TimeoutError after `seconds`, or whatever the job raises. At most `count` calls at a time."""

    async def close(self) -> None: ...


def start_workers(service: Service) -> Workers:
    # Two at least, so that one slow line does not hold up the rest.
    count = service.workers or min(max((os.cpu_count() or 1) - 1, 2), 8)
    return DaskWorkers(service.dask_scheduler, count) if service.dask_scheduler else LocalWorkers(count)


class OwnThread:
    """For `replay`, where nothing else waits for the program. No job is timed out."""

    count = 1

    async def run(self, job: Callable[..., T], *arguments: Any, seconds: float) -> T:
        return job(*arguments)

    async def close(self) -> None:
        """There is nothing to end."""


class LocalWorkers:
    """A pool of one for each worker, since a shared pool loses every job when one worker is killed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._idle: list[tuple[ProcessPoolExecutor, int]] = []

    async def run(self, job: Callable[..., T], *arguments: Any, seconds: float) -> T:
        try:
            return await self._run_once(job, arguments, seconds)
        except BrokenProcessPool:  # it may have died while idle, through no fault of this job
            return await self._run_once(job, arguments, seconds)

    async def _run_once(self, job: Callable[..., T], arguments: tuple[Any, ...], seconds: float) -> T:
        loop = asyncio.get_running_loop()
        if self._idle:
            pool, pid = self._idle.pop()
        else:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_prepare)
            pid = await loop.run_in_executor(pool, os.getpid)
        try:
            result = await asyncio.wait_for(loop.run_in_executor(pool, job, *arguments), seconds)
        except BaseException:
            _end(pool, pid)
            raise
        self._idle.append((pool, pid))
        return result

    async def close(self) -> None:
        while self._idle:
            _end(*self._idle.pop())


def _end(pool: ProcessPoolExecutor, pid: int) -> None:
    for child in multiprocessing.active_children():
        if child.pid == pid:
            child.kill()
    pool.shutdown(wait=False, cancel_futures=True)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the monitor does the stopping
    with suppress(AttributeError):  # Windows has no `nice`
        os.nice(5)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A monitor that is killed must leave no workers behind."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class DaskWorkers:
    """Dask itself gives the job of a dead worker to another."""

    def __init__(self, address: str, count: int) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise UsageError(
                "service.dask_scheduler needs the `dask` extra: uv tool install --force '.[dask]'"
            ) from error
        self.count = count
        self._connect = lambda: Client(address, asynchronous=True, set_as_default=False, timeout=15)
        self._client: Any = None
        self._connecting = asyncio.Lock()

    async def run(self, job: Callable[..., T], *arguments: Any, seconds: float) -> T:
        async with asyncio.timeout(seconds):
            async with self._connecting:
                if self._client is None or self._client.status != "running":
                    self._client = await self._connect()
            # Wrapped, so that Dask takes no argument for a task or a key of its own.
            future = self._client.submit(_Call(job, arguments), pure=False)
            try:
                return await future
            except asyncio.CancelledError as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                raise ConnectionError("the Dask scheduler dropped the job") from error
            finally:
                future.release()

    async def close(self) -> None:
        if self._client:
            await self._client.close()


class _Call:
    def __init__(self, job: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.job, self.arguments = job, arguments

    def __call__(self) -> Any:
        return self.job(*self.arguments)

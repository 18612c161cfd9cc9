"""The threads that requests block in. Each kind of work has its own, so that it can only hold up its own kind."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from aiohttp import web

Work = Literal["page", "upload", "small post", "large post", "retry", "hold list", "export", "backup", "contrast"]
Result = TypeVar("Result")

AT_ONCE: dict[Work, int] = {
    "page": 4,  # and the API's queries
    "upload": 2,  # writing a piece of a large post to the disk
    "small post": 2,
    "large post": 1,  # it takes several times its size in memory, and there is one writer anyway
    "retry": 1,
    "hold list": 2,
    "contrast": 1,  # seconds of CPU each, which must leave a core for the records
    "export": 8,  # mostly waiting for their readers
    "backup": 2,  # each holds a copy of the database on the disk
}
POOLS = web.AppKey("pools", dict[Work, ThreadPoolExecutor])


def add_threads(app: web.Application) -> None:
    app[POOLS] = {work: ThreadPoolExecutor(count, work) for work, count in AT_ONCE.items()}
    app.on_cleanup.append(_finish)


async def in_thread(request: web.Request, work: Work, function: Callable[..., Result], *arguments: object) -> Result:
    """Waits for its turn. Handlers never use `asyncio.to_thread`, whose few threads the monitor itself needs."""
    return await asyncio.get_running_loop().run_in_executor(request.app[POOLS][work], function, *arguments)


async def _finish(app: web.Application) -> None:
    """The database closes next."""
    for pool in app[POOLS].values():
        await asyncio.to_thread(pool.shutdown, cancel_futures=True)

"""Drops clients that send or read too slowly, since each holds memory, disk or a thread."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

PATIENCE_SECONDS = 20.0
SLOWEST_BYTES_PER_SECOND = 10_000
PIECE_BYTES = 2**16

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Pace:
    """Waiting for the client uses up patience, and each byte that it moves earns some back.

    So a client is dropped when it stalls, and also when it trickles. Time that the monitor takes does not count.
    """

    def __init__(self, request: web.Request) -> None:
        self._request, self._seconds_left = request, PATIENCE_SECONDS

    async def wait(self, transfer: Awaitable[Result]) -> Result:
        """Raises ConnectionError, also for a client that it has dropped."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._seconds_left
        try:
            async with asyncio.timeout_at(deadline):
                return await transfer
        except TimeoutError:
            log.warning("Dropped %s, which was too slow at %r", self._request.remote, self._request.path)
            drop(self._request)
            raise ConnectionResetError("the client was too slow") from None
        finally:
            self._seconds_left = deadline - clock()

    async def read(self, source: Awaitable[bytes] | None = None) -> bytes:
        """The next piece of the request's body, or of a part of it; empty at its end."""
        piece = await self.wait(source or self._request.content.readany())
        self._moved(len(piece))
        return piece

    async def write(self, response: web.StreamResponse, data: bytes) -> None:
        await response.prepare(self._request)
        for start in range(0, len(data), PIECE_BYTES):
            await self.wait(response.write(piece := data[start : start + PIECE_BYTES]))
            self._moved(len(piece))

    def _moved(self, count: int) -> None:
        self._seconds_left = min(self._seconds_left + count / SLOWEST_BYTES_PER_SECOND, PATIENCE_SECONDS)


def drop(request: web.Request) -> None:
    if request.transport:
        request.transport.abort()


@web.middleware
async def keep_pace(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Sends each answer itself, where aiohttp would wait for its reader without end."""
    pace = Pace(request)
    try:
        response = await handler(request)
        if isinstance(response, web.Response) and isinstance(body := response.body, bytes) and len(body) > PIECE_BYTES:
            response = web.StreamResponse(status=response.status, headers=response.headers)
            response.content_length = len(body)
            await pace.write(response, b"" if request.method == "HEAD" else body)
        await response.prepare(request)
        await pace.wait(response.write_eof())
    except ConnectionError:
        drop(request)
        return web.Response(status=408)  # nobody is left to read it, but an error would be logged as a fault
    return response

"""Takes posted bodies in bounded memory.

A body arrives whole, a large one on disk, before it waits for a thread. So a slow sender never holds one.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from tempfile import TemporaryFile
from typing import IO, TypeVar

import msgspec
import pyarrow as pa
from aiohttp import web

from scrapwatch.engine.intake import Receipt
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.pace import Pace
from scrapwatch.web.threads import in_thread
from storage.errors import StorageError

T = TypeVar("T")

MAX_REQUEST_BYTES = 64 * 2**20
SMALL_BYTES = 2**20
LARGE_POSTS_ON_DISK = 16
CODECS = {"identity": None, "gzip": "gzip", "deflate": "gzip", "zstd": "zstd"}  # Arrow's gzip reads both headers
DISK_PLACES = web.AppKey("disk_places", asyncio.Semaphore)


async def take_body(request: web.Request, store: Callable[[bytes], Receipt]) -> Receipt:
    """Calls `store`, in a thread, with the unpacked body."""
    encoding = request.headers.get("Content-Encoding", "").lower() or "identity"
    if encoding not in CODECS:
        raise web.HTTPUnsupportedMediaType(text=f"Content-Encoding must be one of: {', '.join(CODECS)}.\n")
    _check_size(request.content_length or 0)

    def store_if_small(packed: bytes) -> Receipt | None:
        body = _unpack(packed, encoding, SMALL_BYTES + 1)
        return store(body) if len(body) <= SMALL_BYTES else None

    def store_large(file: IO[bytes]) -> Receipt:
        file.seek(0)
        body = _unpack(file.read(), encoding, MAX_REQUEST_BYTES + 1)
        _check_size(len(body))
        return store(body)

    pieces = _pieces(request)
    piece = await anext(pieces)
    if len(piece) <= SMALL_BYTES and (receipt := await in_thread(request, "small post", store_if_small, piece)):
        return receipt
    folder = request.app[MONITOR].database.folder
    async with request.app[DISK_PLACES]:
        try:
            with TemporaryFile(dir=folder) as file:
                while piece:
                    await in_thread(request, "upload", file.write, piece)
                    piece = await anext(pieces, b"")
                return await in_thread(request, "large post", store_large, file)
        except ConnectionError:
            raise
        except OSError as error:
            raise StorageError(f"the request cannot be written to {folder}: {error}") from error


async def form_fields(request: web.Request) -> dict[str, str]:
    _check_unpacked(request)
    try:
        fields = await Pace(request).wait(request.post())
    except (ValueError, LookupError) as error:
        raise web.HTTPBadRequest(text=f"The form cannot be read: {error}\n") from error
    return {name: value for name, value in fields.items() if isinstance(value, str)}


async def posted_json(request: web.Request, kind: type[T]) -> T:
    _check_unpacked(request)
    try:
        return msgspec.json.decode(await Pace(request).wait(request.read()), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise nothing_stored(error) from error


def nothing_stored(reason: Exception) -> web.HTTPBadRequest:
    return web.HTTPBadRequest(text=f"Nothing was stored: {reason}.\n")


def _check_unpacked(request: web.Request) -> None:
    if "Content-Encoding" in request.headers:
        raise web.HTTPUnsupportedMediaType(text="Only records and signals may be posted packed.\n")


async def _pieces(request: web.Request) -> AsyncIterator[bytes]:
    """One at least. Each but the last is larger than `SMALL_BYTES`."""
    pace, piece, size = Pace(request), bytearray(), 0
    while more := await pace.read():
        piece += more
        _check_size(size := size + len(more))
        if len(piece) > SMALL_BYTES:
            whole, piece = bytes(piece), bytearray()
            yield whole
    yield bytes(piece)


def _unpack(packed: bytes, encoding: str, most_bytes: int) -> bytes:
    if (codec := CODECS[encoding]) is None:
        return packed
    try:
        return pa.CompressedInputStream(pa.BufferReader(packed), codec).read(most_bytes)
    except OSError as error:
        raise web.HTTPBadRequest(text=f"The request is not whole {encoding}; nothing was stored: {error}\n") from error


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        text = f"A request may hold {MAX_REQUEST_BYTES // 2**20} MiB, packed or unpacked; nothing was stored.\n"
        raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, size, text=text)

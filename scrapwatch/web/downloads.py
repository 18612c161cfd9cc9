"""Answers that may be larger than memory: exports and backups."""

import asyncio
import io
from collections.abc import Callable
from datetime import timedelta
from typing import Any, get_args

import pyarrow as pa
from aiohttp import web

from scrapwatch.engine.spans import records_within
from scrapwatch.web.answers import attachment
from scrapwatch.web.asked import asked_line_names, asked_span, skips_missing
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.pace import Pace, drop
from scrapwatch.web.threads import Work, in_thread
from storage.archive import Source, check_archives, whole_history, whole_parts, widened, write_parquet
from storage.backup import write_backup
from storage.record import NO_PART

routes = web.RouteTableDef()


class _Pipe(io.RawIOBase):
    """A file for a thread to write to, which waits while the client is slow."""

    def __init__(self, request: web.Request, response: web.StreamResponse) -> None:
        self._pace, self._response, self._loop = Pace(request), response, asyncio.get_running_loop()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        asyncio.run_coroutine_threadsafe(self._pace.write(self._response, bytes(data)), self._loop).result()
        return len(data)


def _naming(rows: pa.Table) -> pa.Table:
    return rows.select(["line", "part", "dated", "components"])


async def _download(
    request: web.Request, work: Work, headers: dict[str, str], write: Callable[[Any], None]
) -> web.StreamResponse:
    """Runs `write` in a thread. If it fails in mid-answer the connection drops, so no client takes a part for all."""
    response = web.StreamResponse(headers=headers)

    def write_unless_left(pipe: _Pipe) -> None:
        if request.transport:
            write(pipe)

    try:
        await in_thread(request, work, write_unless_left, _Pipe(request, response))
    except BaseException:
        if response.prepared:
            drop(request)
        raise
    return response


@routes.post("/api/backup")
async def backup(request: web.Request) -> web.StreamResponse:
    database, headers = request.app[MONITOR].database, attachment("scrapwatch.tar", "application/x-tar")
    skip = skips_missing(request)
    return await _download(request, "backup", headers, lambda file: write_backup(database, file, skip_missing=skip))


@routes.get(f"/api/export/{{source:{'|'.join(get_args(Source))}}}")
async def export(request: web.Request) -> web.StreamResponse:
    source: Any = request.match_info["source"]
    database, lines, span = request.app[MONITOR].database, await asked_line_names(request), asked_span(request)
    skip, which = skips_missing(request), request.query.get("parts") if source == "records" else None
    reach = request.app[MONITOR].settings.retention.archive_after if which in ("whole", "components") else timedelta()

    def write(file: Any) -> None:
        if not skip:
            check_archives(database, source, lines, *widened(*span, reach))
        if which == "whole":
            write_parquet(file, whole_parts(database, lines, *span, reach, skip_missing=skip))
        elif which == "components":
            rows = pa.concat_tables(map(_naming, whole_parts(database, lines, *span, reach, skip_missing=skip)))
            write_parquet(file, iter([records_within(database, rows)]))
        else:
            parts = pa.array([NO_PART]) if which == "none" else None
            write_parquet(file, whole_history(database, source, lines, *span, parts=parts, skip_missing=skip))

    return await _download(request, "export", attachment(f"{source}.parquet", "application/vnd.apache.parquet"), write)

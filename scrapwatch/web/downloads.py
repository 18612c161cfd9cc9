"""Answers that may be larger than memory: exports and backups."""

import asyncio
import io
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, get_args

import msgspec
from aiohttp import web

from scrapwatch.web.api import answer
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.pace import Pace, drop
from scrapwatch.web.threads import Work, in_thread
from storage.archive import Source, whole_history, write_parquet
from storage.backup import write_backup
from storage.findings import list_incidents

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


def attachment(name: str, kind: str) -> dict[str, str]:
    return {"Content-Type": kind, "Content-Disposition": f'attachment; filename="{name}"'}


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
    return await _download(request, "backup", headers, lambda file: write_backup(database, file))


@routes.get("/api/incidents")
async def incidents(request: web.Request) -> web.Response:
    monitor = request.app[MONITOR]
    lines, (start, end), found = _lines(request), _span(request), []
    for line, body in await in_thread(request, "page", list_incidents, monitor.database):
        incident = msgspec.json.decode(body)
        if line in lines and start <= datetime.fromisoformat(incident["opened"]) < end:
            marks = [mark._asdict() for mark in monitor.board.lines[line].marks if mark.incident == incident["id"]]
            found.append({"line": line, **incident, "marks": marks})
    return answer({"incidents": sorted(found, key=lambda incident: (incident["line"], incident["opened"]))})


@routes.get(f"/api/export/{{source:{'|'.join(get_args(Source))}}}")
async def export(request: web.Request) -> web.StreamResponse:
    source: Any = request.match_info["source"]
    rows = whole_history(request.app[MONITOR].database, source, _lines(request), *_span(request))
    headers = attachment(f"{source}.parquet", "application/vnd.apache.parquet")
    return await _download(request, "export", headers, lambda file: write_parquet(file, rows))


def _lines(request: web.Request) -> list[str]:
    known = sorted(request.app[MONITOR].board.lines)
    if (line := request.query.get("line")) is not None and line not in known:
        raise web.HTTPNotFound(text=f"There is no line {line!r}; the lines are: {', '.join(known) or 'none'}.\n")
    return known if line is None else [line]


def _span(request: web.Request) -> tuple[datetime, datetime]:
    def bound(name: str, default: datetime) -> datetime:
        try:
            time = datetime.fromisoformat(request.query.get(name, default.isoformat()))
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
        except (ValueError, OverflowError) as error:
            raise web.HTTPBadRequest(text=f"`{name}` must be like 2026-03-02 or 2026-03-02T06:00+01:00.\n") from error

    return bound("since", datetime.min), bound("until", datetime.max)  # noqa: DTZ901

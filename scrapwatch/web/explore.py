"""The plant, a line, a feature and a part. Each route answers people and, under /api/, programs."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from analysis.errors import AnalysisError
from analysis.options import Options
from analysis.quality.options import Measure
from scrapwatch.engine.board import Line
from scrapwatch.engine.ledger import Ledger
from scrapwatch.errors import UsageError
from scrapwatch.explore.feature import feature, in_words
from scrapwatch.explore.line import line_yield
from scrapwatch.explore.part import sightings, trace
from scrapwatch.explore.plant import ordered, plant_lines
from scrapwatch.public.exploring import SerialSearch
from scrapwatch.service.ledgers import ROUND_SECONDS, Upkeep
from scrapwatch.service.monitor import Monitor
from scrapwatch.web.answers import answer, page
from scrapwatch.web.asked import asked_line, asked_parts, asked_time, known_feature, known_line
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from storage.errors import StorageError
from storage.records import LATEST
from storage.stretches import similar_serials, spans_to_search

T = TypeVar("T")
PATIENCE_SECONDS = 3  # then a page shows what there is, says so, and follows
PLANT_AGE_SECONDS = 3  # for each line, so that an open plant page costs the same however many there are
MOST_SIMILAR, MOST_SIGHTINGS = 20, 200

routes = web.RouteTableDef()


@routes.get("/")
@routes.get("/api/plant")
async def plant(request: web.Request) -> web.Response:
    monitor = request.app[MONITOR]
    lines = monitor.owned_lines()
    order = request.query.get("order", "")
    age = 0 if _for_program(request) else PLANT_AGE_SECONDS * (len(lines) - 1)
    upkeeps = await asyncio.gather(*(_upkeep(request, line, age) for line in lines))
    counted = [(line, own.ledger) for line, own in zip(lines, upkeeps, strict=True)]
    found = ordered(
        await in_thread(request, "page", plant_lines, counted, monitor.settings, monitor.silence.lines), order
    )
    if _for_program(request):
        return answer({"lines": found})
    return await page(
        request,
        "overview.html",
        board=monitor.board,
        settings=monitor.settings,
        rows=found,
        lines={line.name: line for line in lines},
        upkeeps={line.name: own for line, own in zip(lines, upkeeps, strict=True)},
        today=datetime.now(UTC),
        order=order,
    )


@routes.get("/line")
@routes.get("/api/line")
async def line_over_time(request: web.Request) -> web.Response:
    line = asked_line(request)
    upkeep = await _upkeep(request, line)
    if (ledger := upkeep.ledger) is None:
        return await page(request, "counting.html", line=line, upkeep=upkeep)
    found = await _worked_out(
        request, line_yield, request.app[MONITOR].database, line, ledger, asked_parts(request, ledger)
    )
    if _for_program(request):
        return answer(found)
    return await _line_page(
        request,
        "line.html",
        line,
        upkeep,
        ledger,
        found.choice.until,
        shown=found,
        silent_since=request.app[MONITOR].silence.lines.get(line.name),
        settings=request.app[MONITOR].settings,
    )


@routes.get("/feature")
@routes.get("/api/feature")
async def any_feature(request: web.Request) -> web.Response:
    line = asked_line(request)
    upkeep = await _upkeep(request, line)
    if (ledger := upkeep.ledger) is None:
        return await page(request, "counting.html", line=line, upkeep=upkeep)
    if not (name := request.query.get("feature")):
        if _for_program(request):
            return answer({"features": ledger.names})
        return await _line_page(request, "features.html", line, upkeep, ledger, LATEST)
    name, asked = known_feature(ledger, name), asked_parts(request, ledger)
    limits = _asked_limits(request, _limits(request.app[MONITOR], line).get(name, Measure()))
    found = await _worked_out(
        request,
        feature,
        request.app[MONITOR].database,
        line,
        ledger,
        asked,
        name,
        request.query.get("code") or None,
        limits,
    )
    if _for_program(request):
        return answer(found)
    return await _line_page(
        request,
        "feature.html",
        line,
        upkeep,
        ledger,
        found.choice.until,
        shown=found,
        limits=limits,
        range_words=in_words,
    )


@routes.get("/part")
@routes.get("/api/part")
async def one_part(request: web.Request) -> web.Response:
    """The newest part with the serial is traced, unless `line` and `at` choose another."""
    monitor, serial = request.app[MONITOR], request.query.get("serial", "").strip()
    if not serial:
        raise UsageError("give the serial number of a part")
    only = known_line(request, request.query["line"]) if request.query.get("line") else None
    at = asked_time(request, "at", monitor.settings.options(only.name) if only else Options())
    stored, archived = await in_thread(request, "page", spans_to_search, monitor.database, serial)
    lines = [line for line in monitor.board.lines.values() if line.name in stored or line.name in archived]
    ages = (0 if line.name in stored else ROUND_SECONDS for line in lines)  # archives seldom change
    upkeeps = await asyncio.gather(*map(partial(_upkeep, request), lines, ages))
    ledgers = {line.name: own.ledger for line, own in zip(lines, upkeeps, strict=True) if own.ledger}

    def search() -> SerialSearch:
        found = (
            sightings(name, own, serial, [spans[name] for spans in (stored, archived) if name in spans])
            for name, own in ledgers.items()
        )
        parts = sorted((part for some in found for part in some), key=lambda part: part.first_seen, reverse=True)
        faults = [own.failure for own in upkeeps if own.failure]
        faults += [fault for own in ledgers.values() for fault in own.faults]
        chosen = (own for own in parts if (not only or own.line == only.name) and (not at or own.first_seen <= at))
        traced = None
        if part := next(chosen, None):
            line = next(own for own in lines if own.name == part.line)
            traced, more = trace(
                monitor.database, monitor.board.lines, ledgers[line.name], serial, part, parts, _limits(monitor, line)
            )
            faults += more
        similar = [] if parts or stored else similar_serials(monitor.database, serial, MOST_SIMILAR)
        faults = list(dict.fromkeys(faults))
        return SerialSearch(serial=serial, parts=parts[:MOST_SIGHTINGS], trace=traced, similar=similar, faults=faults)

    found = await in_thread(request, "page", search)
    if _for_program(request):
        return answer(found)
    waiting = [line.name for line, own in zip(lines, upkeeps, strict=True) if own.busy]
    line = known_line(request, found.trace.part.line) if found.trace else None
    return await page(request, "part.html", shown=found, waiting=waiting, half_day=timedelta(hours=12), line=line)


def _for_program(request: web.Request) -> bool:
    return request.path.startswith("/api/")


async def _upkeep(request: web.Request, line: Line, age_seconds: float = 0) -> Upkeep:
    """A program, or a download, waits until every record is counted."""
    whole = _for_program(request) or "csv" in request.query
    upkeep = await request.app[MONITOR].ledgers.soon(line, None if whole else PATIENCE_SECONDS, age_seconds)
    if whole and upkeep.failure:
        raise StorageError(upkeep.failure)
    return upkeep


async def _worked_out(request: web.Request, work: Callable[..., T], *arguments: object) -> T:
    try:
        return await in_thread(request, "page", work, *arguments)
    except AnalysisError as error:
        raise UsageError(str(error)) from error


async def _line_page(
    request: web.Request, template: str, line: Line, upkeep: Upkeep, ledger: Ledger, until: datetime, **context: Any
) -> web.Response:
    levels = await in_thread(request, "page", ledger.levels, until)
    return await page(
        request, template, line=line, upkeep=upkeep, ledger=ledger, levels=levels, query=request.query, **context
    )


def _limits(monitor: Monitor, line: Line) -> dict[str, Measure]:
    own = monitor.settings.options(line.name).limits
    return monitor.settings.measures | {name: Measure(lower=one.lower, upper=one.upper) for name, one in own.items()}


def _asked_limits(request: web.Request, stated: Measure) -> Measure:
    try:
        given = {
            side: float(text.replace(",", ".")) for side in ("lower", "upper") if (text := request.query.get(side))
        }
        return Measure(**({"lower": stated.lower, "upper": stated.upper} | given))  # type: ignore[arg-type]
    except ValueError as error:
        raise UsageError(f"the limits cannot be used: {error}") from error

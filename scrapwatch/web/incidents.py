"""Incidents, their marks and their hold lists: the pages, and the same for programs."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa
from aiohttp import web

from analysis.incident import Incident
from analysis.watch.marks import with_marks
from analysis.zones import times_in, zone_of
from scrapwatch.engine.board import Line
from scrapwatch.engine.facts import load_incidents
from scrapwatch.engine.hold_lists import Listed, hold_list
from scrapwatch.engine.marks import find_incident, take_mark
from scrapwatch.errors import UsageError
from scrapwatch.pages.render import finding_link, render
from scrapwatch.public import eight_d, types, views
from scrapwatch.service.monitor import Monitor
from scrapwatch.spreadsheet import csv_bytes
from scrapwatch.web.answers import answer, attachment, not_found, page
from scrapwatch.web.asked import MAX_LISTED, asked_line, asked_line_names, asked_span, known_line, whole_number
from scrapwatch.web.bodies import form_fields, nothing_stored, posted_json
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from scrapwatch.web.visitor import user_name
from storage.facts import list_windows
from storage.holds import count_holds
from storage.notes import list_notes

routes = web.RouteTableDef()


@routes.get("/finding")
async def finding(request: web.Request) -> web.Response:
    """An alert names the feature, and finds its newest incident. Without one, this is the code's own page."""
    line, code = asked_line(request), request.query.get("code", "")
    if "incident" in request.query:
        return await _page(request, line, await _incident(request, line, request.query["incident"]))
    feature = request.query.get("feature")
    if same := [one for one in line.incidents() if one.code == code and feature in one.names]:
        newest = max(same, key=lambda one: (one.closed is None, one.feature == feature, one.opened))
        return await _page(request, line, newest)
    if code not in line.report.codes:
        raise not_found(f"Line {line.name} has had no part with the error code {code} lately.")
    return await page(request, "code.html", line=line, code=code, state=line.report.codes[code], feature=feature)


@routes.post("/finding/mark")
async def mark_by_form(request: web.Request) -> web.Response:
    fields = await form_fields(request)
    line = known_line(request, fields.get("line"))
    incident = await _incident(request, line, fields.get("incident", ""))
    try:
        await _mark(request, line, incident, _from_form(fields))
    except (UsageError, msgspec.ValidationError) as error:
        return await _page(request, line, incident, refusal=str(error), typed=fields)
    raise web.HTTPSeeOther(finding_link(line.name, incident))


@routes.get("/finding/parts.csv")
async def parts(request: web.Request) -> web.Response:
    return await _sheet(request, Listed.sheet, "hold-list")


@routes.get("/finding/components.csv")
async def components(request: web.Request) -> web.Response:
    return await _sheet(request, Listed.stock_sheet, "held-components")


async def _sheet(request: web.Request, sheet: Callable[[Listed, str | None], pd.DataFrame], name: str) -> web.Response:
    monitor, line = request.app[MONITOR], asked_line(request)
    incident = await _incident(request, line, request.query.get("incident", ""))
    zone = monitor.settings.options(line.name).timezone
    body = await in_thread(request, "hold list", lambda: csv_bytes(sheet(_listed(monitor, line, incident), zone)))
    return web.Response(body=body, headers=attachment(f"{name}-{incident.id}.csv", "text/csv; charset=utf-8"))


@routes.get("/finding/report")
async def report_page(request: web.Request) -> web.Response:
    return await page(request, "eight_d.html", **await _report(request))


@routes.get("/finding/report.html")
async def report_file(request: web.Request) -> web.Response:
    context = await _report(request)
    zone = zone_of(request.app[MONITOR].settings.options(context["line"].name).timezone)
    draw = partial(render, "eight_d.html", live=False, zone=zone, made=datetime.now(UTC), **context)
    headers = attachment(f"report-{context['incident'].id}.html", "text/html; charset=utf-8")
    return web.Response(body=(await in_thread(request, "page", draw)).encode(), headers=headers)


@routes.get("/api/report")
async def report_json(request: web.Request) -> web.Response:
    return answer((await _report(request))["report"])


@routes.get("/api/incidents")
async def incidents(request: web.Request) -> web.Response:
    monitor, (start, end) = request.app[MONITOR], asked_span(request)
    lines = [monitor.board.lines[name] for name in await asked_line_names(request) if name in monitor.board.lines]

    def of(line: Line) -> list[types.Incident]:
        shown = {} if line.catching_up else {own.id: own for own in line.report.incidents}  # these have their charts
        stored, marks = load_incidents(monitor.database, line.name), line.standing_marks()
        chosen = [with_marks(shown.get(own.id, own), marks) for own in stored if start <= own.opened < end]
        return _public(monitor, line, chosen)

    return answer({"incidents": await in_thread(request, "page", lambda: [own for line in lines for own in of(line)])})


@routes.get("/api/holds")
async def holds(request: web.Request) -> web.Response:
    monitor, line = request.app[MONITOR], asked_line(request)
    incident = await _incident(request, line, request.query.get("incident", ""))

    def rows(table: pd.DataFrame, kind: type[types.HeldPart]) -> list[types.HeldPart]:
        table = table.assign(released_by=table["mark"])[list(kind.__struct_fields__)]
        return [msgspec.convert(row, kind, strict=False) for row in pa.Table.from_pandas(table).to_pylist()]

    def held() -> dict[str, list[types.HeldPart]]:
        stored, parts, stock = _listed(monitor, line, incident)
        return {
            "parts": rows(stored.assign(result=parts.iloc[:, 2]), types.HeldPart),
            "components": rows(stock.assign(line=stock["component_line"]), types.HeldComponent),
        }

    return answer(await in_thread(request, "hold list", held))


@routes.post("/api/marks")
async def mark_by_json(request: web.Request) -> web.Response:
    asked = await posted_json(request, types.NewMark)
    try:
        line = known_line(request, asked.line)
        incident = await _mark(request, line, await _incident(request, line, asked.incident), asked)
    except UsageError as error:
        raise nothing_stored(error) from error
    return answer((await in_thread(request, "page", _public, request.app[MONITOR], line, [incident]))[0])


@routes.get("/api/windows")
async def windows(request: web.Request) -> web.Response:
    lines, span = await asked_line_names(request), asked_span(request)
    limit = whole_number(request, "limit", 1000, MAX_LISTED)

    def listed() -> list[types.Window]:
        with request.app[MONITOR].database.reading() as cursor:
            return [views.window(row) for line in lines for row in list_windows(cursor, line, *span, limit)]

    return answer({"windows": await in_thread(request, "page", listed)})


async def _page(
    request: web.Request, line: Line, incident: Incident, refusal: str = "", typed: dict[str, str] | None = None
) -> web.Response:
    monitor = request.app[MONITOR]
    [shown] = await in_thread(request, "page", _public, monitor, line, [incident])
    if not shown.hold_list.reasons:  # the first release stored no lists
        await in_thread(request, "hold list", _listed, monitor, line, incident)
        [shown] = await in_thread(request, "page", _public, monitor, line, [incident])
    context = {"line": line, "incident": incident, "shown": shown, "refusal": refusal, "typed": typed or {}}
    state = line.report.codes.get(incident.code)
    return await page(request, "finding.html", 400 if refusal else 200, code=incident.code, state=state, **context)


async def _report(request: web.Request) -> dict[str, Any]:
    monitor, line = request.app[MONITOR], asked_line(request)
    incident = await _incident(request, line, request.query.get("incident", ""))

    def made() -> eight_d.Report:
        listed, since = _listed(monitor, line, incident), min(own.held_from for own in incident.exposures)
        notes = list_notes(monitor.database, line.name, since, incident.closed)
        with times_in(monitor.settings.options(line.name).timezone):
            return eight_d.report(line, incident, _public(monitor, line, [incident])[0], listed, notes)

    return {"line": line, "incident": incident, "report": await in_thread(request, "hold list", made)}


async def _incident(request: web.Request, line: Line, name: str) -> Incident:
    if incident := await in_thread(request, "page", find_incident, request.app[MONITOR].database, line, name):
        return incident
    raise not_found(f"Line {line.name} has no such finding.")


async def _mark(request: web.Request, line: Line, incident: Incident, asked: types.NewMark) -> Incident:
    """Alerts follow at once, and a window runs to take it in."""
    monitor, reads_records = request.app[MONITOR], asked.action in ("start", "limit", "release")
    asked = msgspec.structs.replace(asked, name=user_name(request, asked.name))

    def take() -> Incident:
        with times_in(monitor.settings.options(line.name).timezone):
            return take_mark(monitor.database, monitor.settings, line, incident, asked, _clock(monitor, line))

    try:
        return await in_thread(request, "hold list" if reads_records else "page", take)
    finally:
        monitor.board.changed()


def _from_form(fields: dict[str, str]) -> types.NewMark:
    given: dict[str, Any] = {name: text for name in types.NewMark.__struct_fields__ if (text := fields.get(name))}
    given["exposures"] = re.findall(r"[^\s,]+", given.get("exposures", ""))
    given["parts"] = [part.strip() for part in given.get("parts", "").splitlines() if part.strip()]
    if "at" in given:
        try:
            given["at"] = datetime.fromisoformat(given["at"])  # a browser leaves out the seconds
        except ValueError as error:
            raise UsageError("a time must be like 2026-03-02T06:00") from error
    return msgspec.convert(given, types.NewMark, strict=False)


def _public(monitor: Monitor, line: Line, incidents: list[Incident]) -> list[types.Incident]:
    groups = count_holds(monitor.database, line.name, [mark.id for mark in line.standing_marks()])
    with times_in(monitor.settings.options(line.name).timezone):
        return [views.incident(line.name, incident, line.marks, groups) for incident in incidents]


def _listed(monitor: Monitor, line: Line, incident: Incident) -> Listed:
    return hold_list(monitor.database, monitor.settings, line, incident, _clock(monitor, line))


def _clock(monitor: Monitor, line: Line) -> datetime:
    return monitor.windows.clock(line.name) or datetime.now(UTC)

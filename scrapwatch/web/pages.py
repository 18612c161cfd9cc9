"""The routes for people."""

from typing import Any, get_args

import msgspec
from aiohttp import web

from analysis.incident import Action, Incident
from scrapwatch.pages.render import finding_link, render
from scrapwatch.part_lists import exposed_parts
from scrapwatch.service.board import Line
from scrapwatch.spreadsheet import csv_bytes
from scrapwatch.web.downloads import attachment
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.pace import Pace
from scrapwatch.web.threads import in_thread
from storage.findings import load_incident

LONGEST_COMMENT = 2000

routes = web.RouteTableDef()


async def page(request: web.Request, template: str, status: int = 200, **context: Any) -> web.Response:
    text = await in_thread(request, "page", lambda: render(template, live=True, **context))
    return web.Response(text=text, status=status, content_type="text/html")


async def form_fields(request: web.Request) -> dict[str, str]:
    if "Content-Encoding" in request.headers:
        raise web.HTTPUnsupportedMediaType(text="A form may not be packed.\n")
    try:
        fields = await Pace(request).wait(request.post())
    except (ValueError, LookupError) as error:
        raise web.HTTPBadRequest(text=f"The form cannot be read: {error}\n") from error
    return {name: value for name, value in fields.items() if isinstance(value, str)}


@routes.get("/")
async def overview(request: web.Request) -> web.Response:
    monitor = request.app[MONITOR]
    owned = (line for line in monitor.board.lines.values() if monitor.settings.service.owns(line.name))
    silent = monitor.silence.lines
    lines = sorted(owned, key=lambda line: (line.name not in silent, not line.open_incidents(), line.name))
    return await page(
        request, "overview.html", board=monitor.board, lines=lines, silent=silent, settings=monitor.settings
    )


@routes.get("/finding")
async def finding(request: web.Request) -> web.Response:
    """An alert names the feature, and finds its newest incident. Without one, this is the code's own page."""
    line, code = _line(request, request.query.get("line")), request.query.get("code", "")
    if "incident" in request.query:
        incident: Incident | None = await _incident(request, line, request.query["incident"])
    else:
        feature = request.query.get("feature")
        same = [one for one in line.report.incidents if one.code == code and feature in _names(one)]
        incident = max(same, key=lambda one: (one.closed is None, one.feature == feature, one.opened), default=None)
    code = incident.code if incident else code
    if incident is None and code not in line.report.codes:
        raise _not_found(f"Line {line.name} has had no part with the error code {code} lately.")
    state = line.report.codes.get(code)
    return await page(
        request, "finding.html" if incident else "code.html", line=line, code=code, state=state, incident=incident
    )


@routes.post("/finding/mark")
async def mark(request: web.Request) -> web.Response:
    fields = await form_fields(request)
    line, comment = _line(request, fields.get("line")), fields.get("comment", "").strip()
    incident = await _incident(request, line, fields.get("incident", ""))
    action: Any = fields.get("action")
    if action not in get_args(Action):
        raise web.HTTPBadRequest(text=f"`action` must be one of: {', '.join(get_args(Action))}.\n")
    if len(comment) > LONGEST_COMMENT:
        raise web.HTTPBadRequest(text=f"A comment may have {LONGEST_COMMENT:,} characters; nothing was stored.\n")
    await request.app[MONITOR].mark(line, incident.id, action, comment)
    raise web.HTTPSeeOther(finding_link(line.name, incident))


@routes.get("/finding/parts.csv")
async def parts(request: web.Request) -> web.Response:
    monitor, line = request.app[MONITOR], _line(request, request.query.get("line"))
    incident = await _incident(request, line, request.query.get("incident", ""))
    # Parts made since the last window need holding too.
    end = incident.closed or await in_thread(request, "page", monitor.windows.clock, line.name) or incident.opened
    earliest = incident.opened - monitor.settings.windows.longest_lookback
    start = incident.cause.since if incident.cause.since and "earlier" not in request.query else earliest

    def listed() -> bytes:
        return csv_bytes(exposed_parts(monitor.database, line.name, incident.cause, (start, end), monitor.settings))

    headers = attachment(f"exposed-parts-{incident.id}.csv", "text/csv; charset=utf-8")
    return web.Response(body=await in_thread(request, "hold list", listed), headers=headers)


@routes.get("/quality")
async def quality(request: web.Request) -> web.Response:
    line, name = _line(request, request.query.get("line")), request.query.get("measure", "")
    if name not in line.trained:
        raise _not_found(f"Line {line.name} has no predictor for {name}. {line.untrained.get(name, '')}")
    measure = request.app[MONITOR].settings.measures.get(name)
    return await page(
        request, "quality.html", line=line, trained=line.trained[name], newest=line.live.get(name), measure=measure
    )


def _line(request: web.Request, name: str | None) -> Line:
    if (line := request.app[MONITOR].board.lines.get(name or "")) is None:
        raise _not_found(f"This monitor has no records of a line called {name or ''}.")
    return line


async def _incident(request: web.Request, line: Line, wanted: str) -> Incident:
    for incident in line.report.incidents:
        if incident.id == wanted:
            return incident
    if body := await in_thread(request, "page", load_incident, request.app[MONITOR].database, line.name, wanted):
        return msgspec.json.decode(body, type=Incident)
    raise _not_found(f"Line {line.name} has no such finding.")


def _names(incident: Incident) -> set[str]:
    return {incident.feature, *incident.cause.features}


def _not_found(reason: str) -> web.HTTPNotFound:
    return web.HTTPNotFound(text=render("missing.html", live=True, reason=reason), content_type="text/html")

"""The pages on which files are dropped, corrected, searched, kept as a line and taken back."""

import asyncio
from datetime import UTC, datetime, tzinfo
from typing import Any

from aiohttp import web
from msgspec.structs import replace

from analysis.zones import zone_of
from scrapwatch.engine.board import Line
from scrapwatch.engine.windows import read_job
from scrapwatch.errors import UsageError
from scrapwatch.pages.render import link, render
from scrapwatch.public import views
from scrapwatch.uploads import forms, roles, shelf
from scrapwatch.uploads.desk import Findings, lines_of, mapping_of, names_its_lines, state_of
from scrapwatch.uploads.jobs import exclusions_in
from scrapwatch.uploads.line_choices import checked_tests
from scrapwatch.uploads.preview import Exclusions, Preview
from scrapwatch.uploads.runs import result
from scrapwatch.web.answers import attachment, page
from scrapwatch.web.asked import asked_line
from scrapwatch.web.bodies import form_fields
from scrapwatch.web.files_api import desk_of, finished_reading, known_upload, storing_failure
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.receiving import LIMITS, take_upload
from scrapwatch.web.retractions import shares_of
from scrapwatch.web.threads import in_thread
from scrapwatch.web.visitor import user_name
from scrapwatch.wording.causes import causes_report
from scrapwatch.wording.reading import Question
from storage.records import LATEST
from storage.retractions import BEGINNING, Choice
from storage.uploads import Upload

PATIENCE_SECONDS = 4  # a post waits so long for the reading, so that most pages need no progress bar
COLUMNS_SHOWN, UPLOADS_SHOWN = 150, 100

routes = web.RouteTableDef()


@routes.get("/files")
async def files(request: web.Request) -> web.Response:
    return await _page(request, "files.html", **await _listing(request, None))


@routes.post("/files")
async def drop(request: web.Request) -> web.Response:
    raise await _onwards(request, await take_upload(request), "")


async def columns(request: web.Request, refusal: str = "") -> web.Response:
    desk, upload = desk_of(request), known_upload(request)
    if not desk.shelf.has(upload):
        raise web.HTTPSeeOther(f"/files/{upload.id}/keep")
    seen, earlier = result(desk.reading(upload)), await desk.last_kept(upload.line, upload)
    wanted = request.query.get("find", "").casefold()
    found = [(at, own) for at, own in enumerate(seen.columns if seen else ()) if wanted in own.name.casefold()]
    # Among thousands, those with a special role are the ones to check.
    shown = sorted(sorted(found, key=lambda pair: pair[1].role in ("number", "categories", "ignore"))[:COLUMNS_SHOWN])
    names, known = {own.name for own in seen.columns} if seen else set(), set(earlier.columns if earlier else ())
    differences = {
        "lacking": sorted(known - names) if names else [],
        "added": sorted(names - known) if known else [],
    }
    context = {"shown": shown, "found": len(found), "find": request.query.get("find", ""), "earlier": earlier}
    return await _step(request, "file_columns.html", upload, seen, refusal, **context, **differences)


@routes.post("/files/{id}")
async def correct(request: web.Request) -> web.Response:
    desk, fields, seen = desk_of(request), await form_fields(request), await finished_reading(request)
    saved = bool(await desk.last_kept((upload := known_upload(request)).line, upload)) and not upload.propose
    try:
        mapping, propose = forms.answered(mapping_of(upload), upload.propose, seen, fields, saved=saved)
        upload = await desk.choose(upload.id, mapping, propose=propose)
    except UsageError as error:
        return await columns(request, str(error))
    step = {"findings": "/findings", "keep": "/keep"}.get(fields.get("then", ""), "")
    raise await _onwards(request, upload, step or (link("", find=fields["find"]) if fields.get("find") else ""))


async def findings(request: web.Request, refusal: str = "") -> web.Response:
    desk, upload = desk_of(request), known_upload(request, with_files=True)
    if (seen := result(desk.reading(upload))) and seen.question:
        raise web.HTTPSeeOther(f"/files/{upload.id}")
    found = result(desk.search(upload, seen)) if seen and seen.judged and seen.exclusions.left.parts else None
    context: dict[str, Any] = {"step": desk.step(upload, "search"), "failure": None, "sections": None, "suggested": []}
    if isinstance(found, Question):
        context["failure"] = found.text
    elif seen and found is not None:
        causes = [views.cause(cause) for own in found.values() for defect in own for cause in defect.causes]
        context |= _report(seen, found) | {"title": "How the files were read"}
        context["suggested"] = forms.suggested_tests(causes, seen.exclusions)
    return await _step(request, "file_findings.html", upload, seen, refusal, **context)


@routes.post("/files/{id}/findings")
async def exclude(request: web.Request) -> web.Response:
    desk, fields, seen = desk_of(request), await form_fields(request), await finished_reading(request)
    upload = known_upload(request)
    try:
        if "again" in fields:
            desk.runs.forget(upload.id, "search")
        else:
            upload = await desk.choose(upload.id, exclude=forms.with_exclusion(upload.exclude, fields, seen.exclusions))
    except UsageError as error:
        return await findings(request, str(error))
    raise await _onwards(request, upload, "/findings")


@routes.get("/files/{id}/report.html")
async def report(request: web.Request) -> web.Response:
    desk, seen = desk_of(request), await finished_reading(request)
    upload = known_upload(request)
    if seen.question or not isinstance(found := result(desk.search(upload, seen)), dict):
        raise web.HTTPSeeOther(f"/files/{upload.id}/findings")
    context, zone = _report(seen, found) | {"title": "Causes of scrap"}, _zone(request, upload)
    text = await in_thread(
        request, "page", lambda: render("report.html", live=False, zone=zone, made=datetime.now(UTC), **context)
    )
    return web.Response(body=text.encode(), headers=attachment("causes.html", "text/html; charset=utf-8"))


async def keeping(request: web.Request, refusal: str = "") -> web.Response:
    monitor, desk, upload = request.app[MONITOR], desk_of(request), known_upload(request)
    seen = result(desk.reading(upload)) if upload.send is None and desk.shelf.has(upload) else None
    lines = lines_of(upload, seen) if seen else upload.lines
    watched = [monitor.board.lines[name] for name in lines if name in monitor.board.lines]
    context = {
        "lines": lines,
        "watched": watched,
        "analysed": all(map(monitor.is_analysed, watched)),
        "all_lines": sorted(monitor.board.lines),
        "named": seen and names_its_lines(seen),
        "obstacle": seen and desk.obstacle(upload, seen),
        "overlap": seen and await desk.overlap(upload, seen),
        "failure": storing_failure(desk, upload),
        "step": desk.step(upload, "storing"),
    }
    return await _step(request, "file_keep.html", upload, seen, refusal, **context)


@routes.post("/files/{id}/keep")
async def keep(request: web.Request) -> web.Response:
    desk, fields, upload = desk_of(request), await form_fields(request), known_upload(request)
    try:
        if "line" in fields and (upload.send is None or "aim" in fields):
            upload = await desk.aim(upload.id, fields["line"])
            # Parts join a line that has some only once the page has said so.
            if "aim" in fields or upload.line in request.app[MONITOR].board.lines:
                raise await _onwards(request, upload, "/keep")
        await desk.keep(upload.id, user_name(request), skip_overlap=fields.get("overlap") != "store")
    except UsageError as error:
        if known_upload(request).send == upload.send:  # else this was a second click, and the first has kept it
            return await keeping(request, str(error))
    raise web.HTTPSeeOther(f"/files/{upload.id}/keep")


@routes.get("/files/{id}/take-back")
async def ask_to_take_back(request: web.Request) -> web.Response:
    if await desk_of(request).state(upload := known_upload(request)) != "kept":
        raise web.HTTPSeeOther(f"/files/{upload.id}/keep")
    shares = await shares_of(request, await _whole_send(request, upload))
    return await _step(request, "file_take_back.html", upload, None, "", shares=shares)


@routes.post("/files/{id}/take-back")
async def take_back(request: web.Request) -> web.Response:
    desk, fields, upload = desk_of(request), await form_fields(request), known_upload(request)
    retracting, gone = request.app[MONITOR].retracting, await desk.taken_back()
    if "undo" in fields and upload.send in gone:
        await in_thread(request, "retry", retracting.undo, gone[upload.send])
    elif "undo" not in fields and state_of(upload, gone) == "kept":
        choice = await _whole_send(request, upload)
        await in_thread(request, "retry", lambda: retracting.take_back(choice, skip_missing=False))
    raise web.HTTPSeeOther(f"/files/{upload.id}/keep")


@routes.post("/files/{id}/delete")
async def delete(request: web.Request) -> web.Response:
    await desk_of(request).delete(request.match_info["id"])
    raise web.HTTPSeeOther("/files")


async def line_files(request: web.Request, refusal: str = "") -> web.Response:
    choices, line = desk_of(request).choices, asked_line(request)
    counted = result(_exclusions(request, line))
    context = {
        "options": request.app[MONITOR].settings.options(line.name),
        "choice": choices.of(line.name),
        "fixed_zone": choices.fixed_zone(line.name),
        "counted": counted if isinstance(counted, Exclusions) else None,
        "busy": counted is None or not request.app[MONITOR].is_analysed(line),
    }
    return await _page(request, "line_files.html", refusal, line=line, **context, **await _listing(request, line.name))


@routes.post("/line/files")
async def choose_for_line(request: web.Request) -> web.Response:
    choices, line = desk_of(request).choices, asked_line(request)
    fields = await form_fields(request)
    await asyncio.wait([task := _exclusions(request, line)], timeout=PATIENCE_SECONDS)
    own, known = choices.of(line.name), result(task)
    try:
        if "timezone" in fields:
            own = replace(own, timezone=fields["timezone"] or None)
        else:
            tests = forms.with_exclusion(own.exclude, fields, known if isinstance(known, Exclusions) else None)
            own = replace(own, exclude=checked_tests(tests))
        await in_thread(request, "retry", choices.store, own, user_name(request))
    except UsageError as error:
        return await line_files(request, str(error))
    raise web.HTTPSeeOther(link("/line/files", line=line.name))


# These four also answer a refused post, with its reason.
routes.get("/files/{id}")(columns)
routes.get("/files/{id}/findings")(findings)
routes.get("/files/{id}/keep")(keeping)
routes.get("/line/files")(line_files)


def _exclusions(request: web.Request, line: Line) -> asyncio.Task[Exclusions | Question]:
    """Counted in the line's last window."""
    monitor, runs, end = request.app[MONITOR], desk_of(request).runs, line.report.watch.end
    options = monitor.settings.options(line.name)

    async def work() -> Exclusions | Question:
        if end is None:
            return Question("The line has had no window yet.", ())
        _, job = await in_thread(request, "hold list", read_job, monitor.database, monitor.settings, line.name, end)
        return await runs.in_worker("read", exclusions_in, job.span, options)

    return runs.task(f"line {line.name}", "exclusions", (options, None if line.catching_up else end), work)


async def _listing(request: web.Request, line: str | None) -> dict[str, Any]:
    desk = desk_of(request)
    gone = await desk.taken_back()
    own = [one for one in reversed(desk.uploads.values()) if line is None or line in (one.line, *one.lines)]
    return {
        "uploads": [(one, state_of(one, gone), desk.shelf.has(one)) for one in own[:UPLOADS_SHOWN]],
        "older": len(own[UPLOADS_SHOWN:]),
        "kept_lines": sorted({name for one in own if state_of(one, gone) == "kept" for name in one.lines}),
    }


async def _onwards(request: web.Request, upload: Upload, step: str) -> web.HTTPSeeOther:
    await asyncio.wait([desk_of(request).reading(upload)], timeout=PATIENCE_SECONDS)
    return web.HTTPSeeOther(f"/files/{upload.id}{step}")


async def _whole_send(request: web.Request, upload: Upload) -> Choice:
    through = await in_thread(request, "page", request.app[MONITOR].intake.arrivals)
    return Choice(send=upload.send, line=None, since=BEGINNING, until=LATEST, through=through)


def _report(seen: Preview, found: Findings) -> dict[str, Any]:
    """What report.html needs, as `causes --html` gives it."""
    left_out = [
        f"left out {count.parts:,} parts whose {forms.in_words(test)}"
        for test, count in seen.exclusions.counts.items()
        if count
    ]
    sections = causes_report(found, judged=seen.judged)
    return {"readings": [(*seen.notes, *left_out)], "sections": sections}


def _zone(request: web.Request, upload: Upload) -> tzinfo:
    return zone_of(desk_of(request).options(upload).timezone)


async def _step(
    request: web.Request, template: str, upload: Upload, seen: Preview | None, refusal: str, **context: Any
) -> web.Response:
    desk = desk_of(request)
    context |= {"state": await desk.state(upload), "has_files": desk.shelf.has(upload), "stored": mapping_of(upload)}
    return await _page(request, template, refusal, upload=upload, seen=seen, zone=_zone(request, upload), **context)


async def _page(request: web.Request, template: str, refusal: str = "", **context: Any) -> web.Response:
    context |= {"forms": forms, "roles": roles, "shelf": shelf, "limits": LIMITS, "refusal": refusal}
    return await page(request, template, 400 if refusal else 200, **context)

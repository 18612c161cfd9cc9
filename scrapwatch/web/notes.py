"""Notes on a line, and each one's trial: the parts after it against those before."""

from datetime import UTC, datetime, timedelta
from typing import Any

from aiohttp import web

from analysis.options import Options
from analysis.zones import zone_of
from scrapwatch.engine.board import Line
from scrapwatch.engine.contrasts import ContrastRequest, Group
from scrapwatch.errors import UsageError
from scrapwatch.pages.contrast import levels_to_offer, scrap_figure
from scrapwatch.pages.render import link, wall
from scrapwatch.public import contrast as public
from scrapwatch.web.answers import answer, not_found, page
from scrapwatch.web.asked import asked_line, asked_tests, asked_times, known_line, read_time
from scrapwatch.web.bodies import form_fields, nothing_stored, posted_json
from scrapwatch.web.contrast import as_json, asked_measures, compared
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from scrapwatch.web.visitor import user_name
from storage.dating import EARLIEST
from storage.notes import Note, add_note, list_notes, withdraw_note
from storage.records import LATEST

LONGEST_NOTE = 2000
TRIAL = timedelta(days=7)  # on each side of a note, unless another note is nearer
NEWEST_LISTED = 500

routes = web.RouteTableDef()


@routes.get("/notes")
async def notes_page(request: web.Request) -> web.Response:
    return await _list_page(request, asked_line(request))


@routes.post("/notes")
async def add_by_form(request: web.Request) -> web.Response:
    fields = await form_fields(request)
    line = known_line(request, fields.get("line"))
    try:
        await _add(request, line, *(fields.get(name, "") for name in ("text", "at", "name")))
    except UsageError as error:
        return await _list_page(request, line, str(error), fields)
    raise web.HTTPSeeOther(link("/notes", line=line.name))


@routes.post("/notes/withdraw")
async def withdraw_by_form(request: web.Request) -> web.Response:
    fields = await form_fields(request)
    line = known_line(request, fields.get("line"))
    if note := await _withdraw(request, line, fields.get("id")):
        at = wall(note.at, zone_of(_options(request, line).timezone))
        return await _list_page(request, line, typed={"text": note.text, "at": at})
    raise web.HTTPSeeOther(link("/notes", line=line.name))


@routes.get("/note")
async def trial_page(request: web.Request) -> web.Response:
    line = asked_line(request)
    context = await _trial(request, line)
    ledger, asked = context["ledger"], context["asked"]

    def beside() -> dict[str, Any]:
        span, shaded = Group((), asked.those.since, asked.these.until), {"after": asked.these, "before": asked.those}
        return {"chart": scrap_figure(ledger, span, shaded, context["notes"]), "levels": levels_to_offer(ledger)}

    return await page(request, "note.html", line=line, **context, **await in_thread(request, "page", beside))


@routes.get("/api/notes")
async def notes_json(request: web.Request) -> web.Response:
    line = asked_line(request)
    span = asked_times(request, _options(request, line), "since", "until")
    notes = await in_thread(request, "page", list_notes, request.app[MONITOR].database, line.name, *span)
    return answer({"notes": [public.note(own) for own in notes]})


@routes.post("/api/notes")
async def add_by_json(request: web.Request) -> web.Response:
    asked = await posted_json(request, public.NewNote)
    try:
        return answer(
            public.note(await _add(request, known_line(request, asked.line), asked.text, asked.at or "", asked.name))
        )
    except UsageError as error:
        raise nothing_stored(error) from error


@routes.delete("/api/notes")
async def withdraw_by_json(request: web.Request) -> web.Response:
    line = asked_line(request)
    return answer({"withdrawn": await _withdraw(request, line, request.query.get("id")) is not None})


@routes.get("/api/note")
async def trial_json(request: web.Request) -> web.Response:
    line = asked_line(request)
    context = await _trial(request, line)
    return answer({"note": public.note(context["note"]), "contrast": as_json(line, context)})


async def _list_page(
    request: web.Request, line: Line, refusal: str = "", typed: dict[str, str] | None = None
) -> web.Response:
    notes = await _notes(request, line)
    context = {"notes": notes[: -NEWEST_LISTED - 1 : -1], "count": len(notes), "refusal": refusal, "typed": typed or {}}
    return await page(request, "notes.html", 400 if refusal else 200, line=line, **context)


async def _add(request: web.Request, line: Line, text: str, when: str, name: str) -> Note:
    monitor, now = request.app[MONITOR], datetime.now(UTC)
    if not (text := text.replace("\r\n", "\n").strip()):
        raise UsageError("say what was changed")
    if len(text) > LONGEST_NOTE:
        raise UsageError(f"a note may have {LONGEST_NOTE:,} characters, and this one has {len(text):,}")
    at = read_time(when, "at", _options(request, line)) or now.replace(second=0, microsecond=0)
    if at > now + timedelta(days=1):
        raise UsageError("the time may lie at most a day ahead")
    return await in_thread(request, "page", add_note, monitor.database, line.name, at, text, user_name(request, name))


async def _withdraw(request: web.Request, line: Line, number: str | None) -> Note | None:
    """None where no such note stands, as after a second click."""
    notes = [own for own in await _notes(request, line) if str(own.id) == number]
    for note in notes:
        await in_thread(request, "page", withdraw_note, request.app[MONITOR].database, note, user_name(request))
    return notes[0] if notes else None


async def _trial(request: web.Request, line: Line) -> dict[str, Any]:
    """Each side stops at the next note, so that a second change is not put down to this one."""
    notes = await _notes(request, line)
    if (note := next((own for own in notes if str(own.id) == request.query.get("id")), None)) is None:
        raise not_found(f"Line {line.name} has no such note.")
    since, until = asked_times(request, _options(request, line), "since", "until")
    since = since or max([note.at - TRIAL, *(own.at for own in notes if own.at < note.at)])
    until = until or min([note.at + TRIAL, *(own.at for own in notes if own.at > note.at)])
    if not since < note.at < until:
        raise UsageError("the comparison must begin before the note and end after it")
    ledger = await request.app[MONITOR].ledgers.current(line)
    # A week that reaches past the records is not named as if it had been compared.
    open_start = since == note.at - TRIAL and not ledger.between(EARLIEST, since)
    open_end = until == note.at + TRIAL and not ledger.between(until, LATEST)
    sides = Group((), note.at, None if open_end else until), Group((), None if open_start else since, note.at)
    choices = asked_tests(request, "where", ledger), request.query.get("mix") or None
    asked = ContrastRequest(*sides, *choices, await asked_measures(request, line, ledger))
    near = [own for own in notes if since <= own.at <= until]
    return {"note": note, "notes": near, "asked": asked, "ledger": ledger, **await compared(request, ledger, asked)}


async def _notes(request: web.Request, line: Line) -> list[Note]:
    return await in_thread(request, "page", list_notes, request.app[MONITOR].database, line.name)


def _options(request: web.Request, line: Line) -> Options:
    return request.app[MONITOR].settings.options(line.name)

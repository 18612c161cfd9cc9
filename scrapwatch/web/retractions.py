"""The routes that take records back."""

from datetime import datetime

import msgspec
from aiohttp import web

from analysis.zones import times_in
from scrapwatch.engine import facts
from scrapwatch.errors import UsageError
from scrapwatch.public import types
from scrapwatch.web.answers import answer
from scrapwatch.web.asked import MAX_LISTED, asked_line_names, asked_span, skips_missing, whole_number
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from storage.dating import TICK
from storage.records import LATEST
from storage.retractions import BEGINNING, Choice, Retraction, list_retractions
from storage.sends import list_sends

routes = web.RouteTableDef()


@routes.get("/api/sends")
async def sends(request: web.Request) -> web.Response:
    limit = whole_number(request, "limit", 100, MAX_LISTED)
    found = await in_thread(request, "page", list_sends, request.app[MONITOR].database, limit)
    return answer({"sends": [types.Send(**send._asdict()) for send in found]})


@routes.get("/api/retractions")
async def retractions(request: web.Request) -> web.Response:
    found = await in_thread(request, "page", list_retractions, request.app[MONITOR].database)
    return answer({"retractions": [_public(retraction) for retraction in found]})


@routes.get("/api/retractions/preview")
async def preview(request: web.Request) -> web.Response:
    choice = await _choice(request)
    return answer({"shares": await shares_of(request, choice), "through": choice.through})


async def shares_of(request: web.Request, choice: Choice) -> list[types.Share]:
    monitor = request.app[MONITOR]

    def touched(line: str, first: datetime, last: datetime, rewound: datetime) -> list[str]:
        with times_in(monitor.settings.options(line).timezone):
            return [own.sentence for own in facts.touched(monitor.database, line, first, last + TICK, rewound)]

    def survey() -> list[types.Share]:
        shares = monitor.retracting.survey(choice, skip_missing=skips_missing(request))
        return [
            types.Share(
                **{name: getattr(own, name) for name in ("line", "records", "shared", "first", "last")},
                findings=[
                    sentence
                    for line, rewound in ({own.line: own.rewound} | own.served).items()
                    for sentence in (touched(line, own.first, own.last, rewound) if own.records else [])
                ],
            )
            for own in shares
        ]

    return await in_thread(request, "export", survey)


@routes.post("/api/retractions")
async def retract(request: web.Request) -> web.Response:
    retracting, choice = request.app[MONITOR].retracting, await _choice(request)
    how = {"skip_missing": skips_missing(request), "read_again": request.query.get("read_again") == "true"}
    return answer(_public(await in_thread(request, "retry", lambda: retracting.take_back(choice, **how))))


@routes.post("/api/retractions/undo")
async def undo(request: web.Request) -> web.Response:
    stored = await in_thread(request, "retry", request.app[MONITOR].retracting.undo, request.query.get("id", ""))
    return answer({"stored": stored})


@routes.post("/api/recompute")
async def recompute(request: web.Request) -> web.Response:
    monitor, (since, _) = request.app[MONITOR], _span(request)
    if "since" not in request.query or (line := monitor.board.lines.get(request.query.get("line", ""))) is None:
        raise UsageError("give `since`, and a `line` that this monitor watches")
    await in_thread(request, "retry", monitor.ask_to_recompute, line, since)
    return answer({}, 202)


async def _choice(request: web.Request) -> Choice:
    query, (since, until) = request.query, _span(request)
    known = {"send", "line", "since", "until", "through", "missing", "read_again"}
    if unknown := set(query) - known:  # it would widen the span
        raise UsageError(f"there is no parameter {min(unknown)!r}")
    if "line" in query if query.get("send") else "line" not in query:
        raise UsageError("give either a send or a line")
    if "send" in query and {"since", "until"} & set(query):
        raise UsageError("a send is taken back whole, so give it no span")
    await asked_line_names(request)
    through = whole_number(request, "through", await in_thread(request, "page", request.app[MONITOR].intake.arrivals))
    return Choice(send=query.get("send"), line=query.get("line"), since=since, until=until, through=through)


def _span(request: web.Request) -> tuple[datetime, datetime]:
    since, until = (min(max(time, BEGINNING), LATEST) for time in asked_span(request))
    return since, until


def _public(retraction: Retraction) -> types.Retraction:
    fields = msgspec.structs.asdict(retraction)
    fields |= {name: None for name in ("since", "until") if fields[name] in (BEGINNING, LATEST)}
    return msgspec.convert(fields, types.Retraction)

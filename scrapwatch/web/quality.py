"""A measure's predictor and tools, for people and for programs."""

from collections.abc import Iterable

from aiohttp import web

from analysis.quality.options import Measure
from scrapwatch.engine.board import Line
from scrapwatch.public import quality as views
from scrapwatch.web.answers import answer, not_found, page
from scrapwatch.web.asked import MAX_LISTED, asked_line, known_line, whole_number
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from storage.predictions import StoredPrediction, newest_predictions, to_measure

SHOWN_PARTS = 20

routes = web.RouteTableDef()


@routes.get("/quality")
async def quality(request: web.Request) -> web.Response:
    line, name = asked_line(request), request.query.get("measure", "")
    if name not in line.trained and name not in line.tools:
        raise not_found(f"Line {line.name} has no predictor for {name}. {line.untrained.get(name, '')}")
    whole = "all" in request.query or "csv" in request.query
    doubtful = await _to_measure(request, line, name, MAX_LISTED if whole else SHOWN_PARTS)
    return await page(request, "quality.html", line=line, name=name, measure=_measure(request, name), doubtful=doubtful)


@routes.get("/api/predictions")
async def predictions(request: web.Request) -> web.Response:
    limit, rows = whole_number(request, "limit", 100, MAX_LISTED), []
    for line in _lines(request):
        for name in line.trained:
            source = (request.app[MONITOR].database, line.name, name, limit)
            rows += _public(request, line, await in_thread(request, "page", newest_predictions, *source))
    return answer({"predictions": rows})


@routes.get("/api/measure-next")
async def measure_next(request: web.Request) -> web.Response:
    limit, rows = whole_number(request, "limit", 100, MAX_LISTED), []
    for line in _lines(request):
        for name in line.trained:
            rows += await _to_measure(request, line, name, limit)
    return answer({"predictions": rows})


@routes.get("/api/tools")
async def tools(request: web.Request) -> web.Response:
    lives = [(line.name, *own) for line in _lines(request) for own in sorted(line.tools.items())]
    return answer({"tools": [views.tool(one, name, line) for line, name, own in lives for one in own.tools]})


def _lines(request: web.Request) -> Iterable[Line]:
    if "line" in request.query:
        return [known_line(request, request.query["line"])]
    return request.app[MONITOR].board.lines.values()


def _measure(request: web.Request, name: str) -> Measure:
    return request.app[MONITOR].settings.measures.get(name, Measure())


async def _to_measure(request: web.Request, line: Line, name: str, limit: int) -> list[views.Prediction]:
    measure = _measure(request, name)
    source = (request.app[MONITOR].database, line.name, name, measure.lower, measure.upper, limit)
    return _public(request, line, await in_thread(request, "page", to_measure, *source))


def _public(request: web.Request, line: Line, rows: list[StoredPrediction]) -> list[views.Prediction]:
    return [views.prediction(row, line, _measure(request, row.measure)) for row in rows]

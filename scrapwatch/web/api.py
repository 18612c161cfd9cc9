"""The routes that take records in, and tell programs how the monitor and its lines stand."""

from importlib.metadata import version
from io import BytesIO
from itertools import islice

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from scrapwatch.engine.board import Line
from scrapwatch.engine.intake import HTTP, HTTP_RECORDS, HTTP_SIGNALS, Message, Receipt
from scrapwatch.public import types, views
from scrapwatch.service.events import describe
from scrapwatch.web.answers import answer
from scrapwatch.web.asked import MAX_LISTED, asked_line_names, whole_number
from scrapwatch.web.bodies import take_body
from scrapwatch.web.keys import EXPOSITION, MONITOR
from scrapwatch.web.threads import in_thread
from storage.findings import list_events
from storage.rejections import list_rejections
from storage.sends import SEND_ID

MAX_RECORDS_PER_REQUEST = 500_000

routes = web.RouteTableDef()


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    if not request.app[MONITOR].board.storage_healthy:
        raise web.HTTPServiceUnavailable(text="the database cannot be written\n")
    return web.Response(text="ok\n")


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    return web.Response(body=request.app[EXPOSITION].text(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


@routes.post("/api/records")
async def post_records(request: web.Request) -> web.Response:
    monitor = request.app[MONITOR]
    unmapped = request.query.get("format") == "records" and HTTP in monitor.settings.mapping
    topic = HTTP_RECORDS if unmapped else HTTP
    if (send := request.query.get("send")) is not None and not SEND_ID.fullmatch(send):
        raise web.HTTPBadRequest(text="`send` must be up to 64 letters, digits, dots and dashes; nothing was stored.\n")

    def store(body: bytes) -> Receipt:
        lines = list(map(bytes.strip, islice(BytesIO(body), MAX_RECORDS_PER_REQUEST + 1)))
        if len(lines) > MAX_RECORDS_PER_REQUEST:
            text = f"A request may hold {MAX_RECORDS_PER_REQUEST:,} lines; nothing was stored.\n"
            raise web.HTTPBadRequest(text=text)
        numbered = enumerate(lines, start=1)
        return monitor.intake.take(Message(topic, line, offset=at, send=send) for at, line in numbered if line)

    return _acknowledge(await take_body(request, store))


@routes.post("/api/signals")
async def post_signal(request: web.Request) -> web.Response:
    intake = request.app[MONITOR].intake
    return _acknowledge(await take_body(request, lambda body: intake.take([Message(HTTP_SIGNALS, body)])))


def _acknowledge(receipt: Receipt) -> web.Response:
    nothing_readable = receipt.rejected and not (receipt.stored or receipt.duplicates)
    return answer(receipt, 400 if nothing_readable else 200)


@routes.get("/api/status")
async def status(request: web.Request) -> web.Response:
    monitor = request.app[MONITOR]
    board = monitor.board
    faults = {topic: reason for topic, reason in board.kafka_faults.copy().items() if reason}
    kafka = {"connected": board.kafka_connected, "lag": board.kafka_lag, "faults": faults}
    return answer(
        {
            "version": version("scrapwatch"),
            "records": board.records,
            "conditions": board.readings,
            "timezones": {name: monitor.settings.options(name).timezone for name in [*board.lines, *board.readings]},
            "rejected": sum(board.kept_rejections.values()),
            "kafka": kafka if monitor.settings.kafka.brokers else None,
            "mqtt": board.mqtt if monitor.settings.mqtt.broker else None,
            "notifications": board.notifications,
            "folders": {name: own.summary() for name, own in board.folders.items()},
            "measures": monitor.settings.measures,
            "lines": {
                name: {
                    "records": line.records,
                    "timezone": monitor.settings.options(name).timezone,
                    "conditions": monitor.settings.options(name).condition_rules,
                    "excluded": line.report.excluded,
                    "analysed": monitor.is_analysed(line),
                    "silent_since": monitor.silence.lines.get(name),
                    "window_end": line.report.watch.end,
                    "window_failure": line.failure,
                }
                for name, line in board.lines.items()
            },
        }
    )


@routes.get("/api/causes")
async def causes(request: web.Request) -> web.Response:
    lines = request.app[MONITOR].owned_lines()
    return answer({"defects": [defect for line in lines for defect in _defects(line)]})


def _defects(line: Line) -> list[types.Defect]:
    """As `scrapwatch causes` prints them, with the open incidents as causes."""
    incidents = line.incidents()
    return [
        views.watched_defect(line.name, own, [one for one in incidents if one.code == code])
        for code, own in sorted(line.report.codes.items())
    ]


@routes.get("/api/events")
async def events(request: web.Request) -> web.Response:
    monitor = request.app[MONITOR]
    after, limit = whole_number(request, "after", 0), whole_number(request, "limit", 1000, MAX_LISTED)
    stored = await in_thread(request, "page", list_events, monitor.database, request.query.get("line"), after, limit)
    if not stored and "line" in request.query:
        await asked_line_names(request)  # a misspelt line would look like a quiet one for ever
    return answer({"events": describe(stored, monitor.board)})


@routes.get("/api/rejected")
async def rejected(request: web.Request) -> web.Response:
    before, limit = whole_number(request, "before", 0), whole_number(request, "limit", 100, MAX_LISTED)
    database = request.app[MONITOR].database
    return answer({"rejected": await in_thread(request, "page", list_rejections, database, limit, before or None)})


@routes.post("/api/rejected/retry")
async def retry_rejected(request: web.Request) -> web.Response:
    return answer(await in_thread(request, "retry", request.app[MONITOR].intake.retry_rejected))

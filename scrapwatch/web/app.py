"""Puts the routes behind the guard."""

from aiohttp import web
from aiohttp.typedefs import Handler

from scrapwatch.metrics.exposition import Exposition
from scrapwatch.service.monitor import Monitor
from scrapwatch.web import api, downloads, login, pages
from scrapwatch.web.access import add_headers, guard
from scrapwatch.web.keys import EXPOSITION, MONITOR, TOKEN
from storage.errors import StorageError
from stream.errors import DeliveryError

MAX_REQUEST_BYTES = 64 * 2**20


def make_app(monitor: Monitor, exposition: Exposition, token: str | None) -> web.Application:
    middlewares = [guard(token, monitor.settings.service.url), _ask_to_retry]
    app = web.Application(middlewares=middlewares, client_max_size=MAX_REQUEST_BYTES)
    app[MONITOR], app[EXPOSITION], app[TOKEN] = monitor, exposition, token or ""
    app.on_response_prepare.append(add_headers)
    for module in (api, downloads, login, pages):
        app.add_routes(module.routes)
    return app


@web.middleware
async def _ask_to_retry(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (DeliveryError, StorageError) as error:
        raise web.HTTPServiceUnavailable(text=f"{error}\n", headers={"Retry-After": "5"}) from error

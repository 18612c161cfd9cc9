"""Puts the routes behind the guard."""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler

from scrapwatch.errors import UsageError
from scrapwatch.metrics.exposition import Exposition
from scrapwatch.service.monitor import Monitor
from scrapwatch.web import (
    advice,
    answers,
    api,
    contrast,
    downloads,
    explore,
    files,
    files_api,
    folders,
    incidents,
    login,
    notes,
    quality,
    retractions,
)
from scrapwatch.web.access import add_headers, guard
from scrapwatch.web.bodies import DISK_PLACES, LARGE_POSTS_ON_DISK
from scrapwatch.web.keys import EXPOSITION, MONITOR, TOKEN
from scrapwatch.web.pace import keep_pace
from scrapwatch.web.refusals import explain_refusals
from scrapwatch.web.threads import add_threads
from scrapwatch.web.visitor import remember_name
from storage.errors import ArchiveError, StorageError
from stream.errors import DeliveryError

LONGEST_FORM_BYTES = 2**16
IDLE_SECONDS = 75  # for a connection to bring the headers of its next request


def make_app(monitor: Monitor, exposition: Exposition, token: str | None) -> web.Application:
    middlewares = [keep_pace, explain_refusals, guard(token, monitor.settings.service.url), _name_the_fault]
    # aiohttp would unpack a body as it arrives, before the guard has seen the token.
    connections = {"auto_decompress": False, "keepalive_timeout": IDLE_SECONDS}
    app = web.Application(middlewares=middlewares, client_max_size=LONGEST_FORM_BYTES, handler_args=connections)
    app[DISK_PLACES] = asyncio.Semaphore(LARGE_POSTS_ON_DISK)
    app[advice.ADVISING] = asyncio.Lock()
    add_threads(app)
    app[MONITOR], app[EXPOSITION], app[TOKEN] = monitor, exposition, token or ""
    app.on_response_prepare.extend([add_headers, remember_name])
    for module in (
        advice,
        api,
        contrast,
        downloads,
        explore,
        files,
        files_api,
        folders,
        incidents,
        login,
        notes,
        answers,
        quality,
        retractions,
    ):
        app.add_routes(module.routes)
    return app


@web.middleware
async def _name_the_fault(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UsageError as error:
        raise web.HTTPBadRequest(text=f"{error}\n") from error
    except ArchiveError as error:
        raise web.HTTPConflict(text=f"{error}\n") from error
    except (DeliveryError, StorageError) as error:
        raise web.HTTPServiceUnavailable(text=f"{error}\n", headers={"Retry-After": "5"}) from error

"""Opens the data folder, listens, and runs the monitor until it is told to stop."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web

from scrapwatch.errors import UsageError
from scrapwatch.metrics.exposition import Exposition
from scrapwatch.notify.destinations import Destination, read_destinations
from scrapwatch.notify.notifier import Notifier
from scrapwatch.service.monitor import Monitor
from scrapwatch.settings import Settings
from scrapwatch.web.access import access_token
from scrapwatch.web.app import make_app
from storage.database import Database

SEND_BUFFER_BYTES = 2**18  # behind the usual megabytes, a slow reader would look like one that has stalled

log = logging.getLogger(__name__)

Companion = Callable[[str], Coroutine[Any, Any, None]]


def serve(settings: Settings, companion: Companion | None = None, *, notify: bool = True) -> None:
    """Returns after SIGTERM or Ctrl-C, or once `companion`, which is given the monitor's address, has ended."""
    if settings.kafka.brokers:
        settings.kafka.client_options()  # a missing secret should stop the start, not a thread
    settings.mqtt.ssl_context()  # and so should a missing certificate
    destinations = read_destinations(settings.notify) if notify else []
    with Database(Path(settings.service.data)) as database:
        try:
            asyncio.run(_serve(database, settings, destinations, companion))
        except ExceptionGroup as group:
            error: BaseException = group
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            raise error from error.__cause__
    log.info("Stopped")


async def _serve(
    database: Database, settings: Settings, destinations: Sequence[Destination], companion: Companion | None
) -> None:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # on Windows, asyncio itself turns Ctrl-C into a cancellation
            loop.add_signal_handler(number, stop.set)

    service = settings.service
    token = access_token(service)
    listener = _listen(service.host, service.port)
    url = service.address(*listener.getsockname()[:2])

    # Ingest keeps a thread busy and makes many short-lived objects. With Python's defaults, requests would wait
    # for their turn, and for collections that go through every imported module.
    sys.setswitchinterval(0.001)
    gc.freeze()
    gc.set_threshold(50_000)

    monitor = Monitor(database, settings)
    notifier = Notifier(database, settings, monitor.board, monitor.silence, destinations)
    await notifier.start()
    exposition = Exposition(monitor.board, monitor.silence, settings, url)
    runner = web.AppRunner(make_app(monitor, exposition, token), access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        log.info("Listening at %s, with data in %s", url, database.folder)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(monitor.run()), group.create_task(exposition.keep_fresh())]
            tasks.append(group.create_task(notifier.run(url)))
            if companion:
                tasks.append(group.create_task(companion(url)))
                tasks[-1].add_done_callback(lambda _: stop.set())
            await stop.wait()
            for task in tasks:
                task.cancel()
    finally:
        await runner.cleanup()
        await notifier.stop()


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
    return listener

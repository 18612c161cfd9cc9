"""`scrapwatch open`: the monitor on this computer, in the browser."""

import argparse
import asyncio
import os
import threading
import webbrowser
from contextlib import suppress

from scrapwatch.client import Client
from scrapwatch.commands import serve as serve_command
from scrapwatch.commands.service_options import read_settings
from scrapwatch.logs import start_logging
from scrapwatch.service.serving import serve
from stream.errors import DeliveryError

PAGE = "/files"


def configure(parser: argparse.ArgumentParser) -> None:
    serve_command.configure(parser)
    parser.epilog = "It is `serve` with a browser. If a monitor answers on that port already, it only opens the page."


def run(args: argparse.Namespace) -> None:
    settings = read_settings(args)
    if settings.service.port and _is_monitor(url := f"http://127.0.0.1:{settings.service.port}"):
        print(f"A monitor is running already, with its own data folder. Its page is {url}{PAGE}")
        webbrowser.open(url + PAGE)
        return
    start_logging(settings.service.log_format)
    os.umask(0o077)  # as in `serve`
    serve(settings, _show)


def _is_monitor(url: str) -> bool:
    with suppress(DeliveryError), Client(url, seconds=2).open("/healthz") as answer:
        return answer.read(10) == b"ok\n"
    return False


async def _show(url: str) -> None:
    print(f"If no browser opens, go to {url}{PAGE}\nLeave this window open; Ctrl-C stops the monitor.", flush=True)
    # Some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=[url + PAGE], daemon=True).start()
    await asyncio.Event().wait()

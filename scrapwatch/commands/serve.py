import argparse
import os
import re
from pathlib import Path

from msgspec.structs import replace

from scrapwatch.client import DEFAULT_PORT
from scrapwatch.commands.service_options import add_kafka_options, duration, port, read_settings
from scrapwatch.errors import UsageError
from scrapwatch.logs import start_logging
from scrapwatch.service.serving import serve
from scrapwatch.settings import Settings
from stream.sources.folder.options import Folder


def configure(parser: argparse.ArgumentParser) -> None:
    add_kafka_options(parser)
    parser.add_argument("--data", metavar="DIR", help="the data folder (default: scrapwatch-data)")
    parser.add_argument("--host", help="the address to listen on; any but loopback needs a token (default: 127.0.0.1)")
    parser.add_argument("--port", type=port, metavar="N", help=f"(default: {DEFAULT_PORT})")
    parser.add_argument("--every", type=duration, metavar="15m", help="between windows, in the parts' own time")
    parser.add_argument(
        "--follow", action="append", default=[], metavar="FOLDER", help="read the files that gauges write there"
    )
    parser.epilog = "With or without brokers, the monitor takes records at POST /api/records."


def run(args: argparse.Namespace) -> None:
    settings = _following(read_settings(args), args.follow)
    start_logging(settings.service.log_format)
    os.umask(0o077)  # DuckDB makes its log and its spill files anew, again and again
    serve(settings)


def _following(settings: Settings, paths: list[str]) -> Settings:
    """Each folder goes by its own name. One that is not there is no error, since a share may be mounted later."""
    folders = dict(settings.folder)
    for path in map(Path, map(os.path.abspath, paths)):
        name = path.name or re.split(r"[\\/:]+", path.drive.rstrip(":"))[-1] or "folder"
        if any(Path(os.path.abspath(own.path)) == path for own in folders.values()):  # noqa: PTH100
            continue
        if name in folders:
            raise UsageError(f"two followed folders are called {name}: give each a [folder.NAME] table in the settings")
        folders[name] = Folder(path=str(path))
    return replace(settings, folder=folders)

import argparse
import os

from scrapwatch.client import DEFAULT_PORT
from scrapwatch.commands.service_options import add_kafka_options, duration, port, read_settings
from scrapwatch.logs import start_logging
from scrapwatch.service.serving import serve


def configure(parser: argparse.ArgumentParser) -> None:
    add_kafka_options(parser)
    parser.add_argument("--data", metavar="DIR", help="the data folder (default: scrapwatch-data)")
    parser.add_argument("--host", help="the address to listen on; any but loopback needs a token (default: 127.0.0.1)")
    parser.add_argument("--port", type=port, metavar="N", help=f"(default: {DEFAULT_PORT})")
    parser.add_argument("--every", type=duration, metavar="15m", help="between windows, in the parts' own time")
    parser.epilog = "Without brokers, the monitor takes records at POST /api/records."


def run(args: argparse.Namespace) -> None:
    settings = read_settings(args)
    start_logging(settings.service.log_format)
    os.umask(0o077)  # DuckDB makes its log and its spill files anew, again and again
    serve(settings)

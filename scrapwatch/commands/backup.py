import argparse
import os
import tarfile
from pathlib import Path

from scrapwatch.client import Client
from scrapwatch.commands.monitor_options import add_skip_option, add_url_option
from scrapwatch.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the tar file to write")
    add_skip_option(parser)
    add_url_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.file.is_file() and args.file.stat().st_size and not tarfile.is_tarfile(args.file):
        raise UsageError(f"{args.file} is no earlier backup, and would be written over")
    os.umask(0o077)  # it holds the whole database
    Client(args.url).download("/api/backup" + "?missing=skip" * args.skip_missing, args.file, body=b"")
    print(f"Saved {args.file}, {args.file.stat().st_size / 1e6:,.1f} MB.")

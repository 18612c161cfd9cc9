import argparse
from pathlib import Path

from scrapwatch.commands.monitor_options import add_skip_option
from storage.backup import restore_backup


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="from `scrapwatch backup`")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a folder that holds no database")
    add_skip_option(parser)


def run(args: argparse.Namespace) -> None:
    restore_backup(args.file, args.data, skip_missing=args.skip_missing)
    print(f"Restored. Start the monitor with: scrapwatch serve --data {args.data}")

"""The options of the commands that work on what a monitor has stored."""

import argparse

from scrapwatch.client import DEFAULT_PORT, TOKEN_VARIABLE


def add_url_option(parser: argparse.ArgumentParser) -> None:
    help_text = f"the monitor (default: %(default)s); its token, if any, comes from {TOKEN_VARIABLE}"
    parser.add_argument("--url", default=f"http://127.0.0.1:{DEFAULT_PORT}", help=help_text)


def add_skip_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip-missing", action="store_true", help="go on without archive files that are gone or damaged"
    )

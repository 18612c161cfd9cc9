"""`--html`, for the commands whose result can be a report."""

import argparse
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from scrapwatch.output import check_outputs, replacing


def add_html_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a report, as one file with its charts")


def check_html(args: argparse.Namespace) -> None:
    check_outputs(args, args.html)


def write_html(args: argparse.Namespace, template: str, notes: Sequence[str], **context: Any) -> None:
    """`notes` say how the files were understood."""
    if args.html:
        from scrapwatch.pages.render import render

        with replacing(args.html) as file:
            page = render(template, live=False, made=datetime.now(UTC), notes=notes, **context)
            file.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be Unicode

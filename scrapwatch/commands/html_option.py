"""`--html`, for the commands whose result can be a report."""

import argparse
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from analysis.zones import zone_of
from scrapwatch.commands.choice_options import with_zone
from scrapwatch.commands.config_option import configured
from scrapwatch.output import check_outputs, replacing
from scrapwatch.wording.blocks import Section


def add_html_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a report, as one file with its charts")


def check_html(args: argparse.Namespace) -> None:
    check_outputs(args, args.html)


def write_html(
    args: argparse.Namespace,
    title: str,
    sections: Sequence[Section],
    *readings: Sequence[str],
    lines: Iterable[str] = (),
) -> None:
    """Each of `readings` holds the notes on how an input was understood. Charts are in the zone of the `lines`."""
    if args.html:
        from scrapwatch.pages.render import render

        settings = with_zone(configured(args), args)
        zones = {settings.options(line).timezone for line in lines} or {settings.analysis.timezone}
        zone = zone_of(zones.pop() if len(zones) == 1 else None)
        with replacing(args.html) as file:
            page = render(
                "report.html",
                live=False,
                zone=zone,
                made=datetime.now(UTC),
                title=title,
                readings=readings,
                sections=sections,
            )
            file.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be Unicode

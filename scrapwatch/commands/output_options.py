"""The files that commands are told to write, such as the report of `--html`."""

import argparse
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from analysis.zones import zone_of
from scrapwatch.commands.choice_options import with_zone
from scrapwatch.commands.config_option import configured
from scrapwatch.errors import UsageError
from scrapwatch.output import check_target, replacing
from scrapwatch.wording.blocks import Section
from stream.sources.files import files_of


def add_html_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a report, as one file with its charts")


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


def check_outputs(args: argparse.Namespace, *targets: Path | None) -> None:
    """Raises UsageError unless the targets differ from each other, and from every file that the command reads."""
    given = [target for target in targets if target]
    others = [*getattr(args, "conditions", ()), *filter(None, map(vars(args).get, ("predict", "config")))]
    inputs = files_of([*args.files, *others]) if given else []
    for target in given:
        check_target(target)
        if sum(target.resolve() == other.resolve() for other in given) > 1:
            raise UsageError(f"{target} would be written twice: give each output a file of its own")
        if target.exists() and any(source.exists() and target.samefile(source) for source in inputs):
            raise UsageError(f"will not write over {target}: it is one of the files to read")

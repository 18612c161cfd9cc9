"""The options that choose parts: --where, --since and --until."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from analysis.selection import PartTest
from scrapwatch.commands.config_option import configured
from scrapwatch.errors import UsageError
from scrapwatch.settings import Settings
from stream.mapping.choice import Choice
from stream.mapping.mapping import FILES

YEARS = range(2, 9000)  # that every zone and the database can hold


def part_test(text: str) -> PartTest:
    try:
        return PartTest.parse(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def add_choice_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("which parts")
    text = "only parts with COL=VALUE, COL!=VALUE, or COL <, <=, > or >= a number or a time (repeatable)"
    group.add_argument("--where", action="append", default=[], type=part_test, metavar="TEST", help=text)
    add_span_options(group)


def add_span_options(parser: _ActionsContainer) -> None:
    example = "such as 2026-03-02 or 2026-03-02T06:00, by the line's clock, or with an offset such as +01:00"
    parser.add_argument("--since", type=_time, metavar="TIME", help=example)
    parser.add_argument("--until", type=_time, metavar="TIME", help="the first moment that is left out")


def check_span(since: datetime | None, until: datetime | None) -> None:
    if since and until and bool(since.tzinfo) == bool(until.tzinfo) and since >= until:
        raise UsageError("--since must be before --until")


def with_zone(settings: Settings, args: Namespace) -> Settings:
    """A line's clock shows the time of --timezone, or else of its own setting, or else of the files' mapping."""
    given, saved = getattr(args, "timezone", None), FILES in settings.mapping and settings.mapping[FILES].timezone
    try:
        lines = {
            name: replace(own, timezone=given or own.timezone or saved or None)
            for name, own in {**settings.line, "": settings.analysis}.items()
        }
    except ValueError as error:
        raise UsageError(str(error).replace("`timezone`", "--timezone")) from error
    return replace(settings, analysis=lines.pop(""), line=lines)


def choice_of(args: Namespace, *, excluding: bool = True, later: tuple[PartTest, ...] = ()) -> Choice:
    """With the settings' `exclude`, unless told otherwise."""
    check_span(args.since, args.until)
    settings = with_zone(configured(args), args)
    given: dict[str, tuple[str, ...]] = {} if excluding else {"exclude": ()}
    if named := [name.strip() for names in getattr(args, "stations", ()) for name in names.split(",")]:
        given["stations"] = tuple(named)  # their order says when a part was at one that sends only conditions
    default, *lines = (replace(own, **given) for own in (settings.analysis, *settings.line.values()))
    return Choice(
        tuple(args.where), args.since, args.until, default, dict(zip(settings.line, lines, strict=True)), later
    )


def _time(text: str) -> datetime:
    with suppress(ValueError):
        if (time := datetime.fromisoformat(text)).year in YEARS:
            return time
    raise ArgumentTypeError(f"{text!r} is not a time such as 2026-03-02 or 2026-03-02T06:00+01:00")

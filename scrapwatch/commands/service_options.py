"""Options that name a settings file, or override what it says."""

import argparse
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from analysis.schedule import Duration
from scrapwatch.errors import UsageError
from scrapwatch.settings import Settings, load
from storage.records import LATEST


def duration(text: str) -> Duration:
    try:
        return Duration.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _time(text: str) -> datetime:
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        if 1 < time.year < LATEST.year:
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 2026-03-02 or 2026-03-02T06:00+01:00")


def add_span_options(parser: argparse.ArgumentParser) -> None:
    example = "such as 2026-03-02 (in UTC) or 2026-03-02T06:00+01:00"
    parser.add_argument("--since", type=_time, metavar="TIME", help=example)
    parser.add_argument("--until", type=_time, metavar="TIME", help="the first moment that is left out")


def span_query(args: argparse.Namespace) -> dict[str, object]:
    """The span and --skip-missing, as the monitor's addresses take them."""
    if args.since and args.until and args.since >= args.until:
        raise UsageError("--since must be before --until")
    given = {"since": args.since, "until": args.until, "missing": args.skip_missing and "skip"}
    return {name: value for name, value in given.items() if value}


def add_kafka_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--config", metavar="FILE", help="the settings, in TOML")
    parser.add_argument("--kafka", metavar="HOST:PORT", help="the brokers, with commas between them")


def read_settings(args: argparse.Namespace) -> Settings:
    """The settings file, with whichever of --kafka, --data, --host, --port and --every the command was given."""
    settings, given = load(args.config), {name: value for name, value in vars(args).items() if value is not None}
    service = replace(settings.service, **{name: given[name] for name in ("data", "host", "port") if name in given})
    brokers = tuple(broker.strip() for broker in args.kafka.split(",")) if args.kafka else settings.kafka.brokers
    return replace(
        settings,
        service=service,
        kafka=replace(settings.kafka, brokers=brokers),
        windows=replace(settings.windows, every=given.get("every", settings.windows.every)),
    )

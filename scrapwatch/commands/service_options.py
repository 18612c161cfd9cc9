"""Options that name a settings file, or override what it says."""

import argparse
from datetime import UTC
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from analysis.schedule import Duration
from scrapwatch.client import Client
from scrapwatch.commands.choice_options import check_span
from scrapwatch.commands.config_option import configured
from scrapwatch.errors import UsageError
from scrapwatch.settings import Settings


def duration(text: str) -> Duration:
    try:
        return Duration.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def span_query(args: argparse.Namespace, client: Client) -> dict[str, object]:
    """The span and --skip-missing, as the monitor's addresses take them. A time without an offset is the line's."""
    span = {name: time for name in ("since", "until") if (time := getattr(args, name))}
    if any(time.tzinfo is None for time in span.values()):
        known = client.get("/api/status")["timezones"]
        zones = {own or "UTC" for name, own in known.items() if args.line in (None, name)} or {"UTC"}
        if len(zones) > 1:
            raise UsageError("the lines are in different time zones: give --line, or times with an offset")
        zone = ZoneInfo(zones.pop())
        span = {name: time.replace(tzinfo=time.tzinfo or zone) for name, time in span.items()}
    check_span(span.get("since"), span.get("until"))
    return {name: time.astimezone(UTC) for name, time in span.items()} | (
        {"missing": "skip"} if args.skip_missing else {}
    )


def add_kafka_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--config", metavar="FILE", help="the settings, in TOML")
    parser.add_argument("--kafka", metavar="HOST:PORT", help="the brokers, with commas between them")


def read_settings(args: argparse.Namespace) -> Settings:
    """The settings file, with whichever of --kafka, --data, --host, --port and --every the command was given."""
    settings, given = configured(args), {name: value for name, value in vars(args).items() if value is not None}
    service = replace(settings.service, **{name: given[name] for name in ("data", "host", "port") if name in given})
    brokers = tuple(broker.strip() for broker in args.kafka.split(",")) if args.kafka else settings.kafka.brokers
    return replace(
        settings,
        service=service,
        kafka=replace(settings.kafka, brokers=brokers),
        windows=replace(settings.windows, every=given.get("every", settings.windows.every)),
    )

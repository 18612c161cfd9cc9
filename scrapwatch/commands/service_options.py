"""Options that name a settings file, or override what it says."""

import argparse

from msgspec.structs import replace

from analysis.schedule import Duration
from scrapwatch.settings import Settings, load


def duration(text: str) -> Duration:
    try:
        return Duration.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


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

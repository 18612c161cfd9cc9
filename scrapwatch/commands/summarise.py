"""`scrapwatch summarise`: recordings on disk, or the signals on a topic, as summaries."""

import argparse
import logging
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from analysis.summary_versions import AIR_NAME
from scrapwatch.client import TOKEN_VARIABLE, Client
from scrapwatch.commands.config_option import configured
from scrapwatch.commands.cut_options import parse_rate, parse_setting
from scrapwatch.commands.file_options import DECIMALS, add_date_order, mapping_with, written_as
from scrapwatch.commands.service_options import add_kafka_options, read_settings
from scrapwatch.errors import UsageError
from scrapwatch.logs import start_logging
from scrapwatch.settings import Settings
from storage.record import Record
from stream.decode import encode
from stream.errors import InputError
from stream.mapping.mapping import RECORDINGS, Mapping
from stream.mapping.recordings import Given, Recording, naming, read_recordings
from stream.signals import encode_signal, summary_of
from stream.sources.files import files_of
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.producer import Publisher
from stream.sources.kafka.topics import ensure_topics

CUT_OPTIONS = ("line", "part", "station", "time")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With files alone it prints a record for each cut. With --kafka, --config or --url it sends them as signals. "
        "With --kafka or --config and no files it summarises the signals topic until it is stopped."
    )
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="DynoWare or LabVIEW files, tables, signals"
    )
    add_kafka_options(parser)
    parser.add_argument("--url", help=f"a monitor, in place of Kafka; its token, if any, comes from {TOKEN_VARIABLE}")
    cut = parser.add_argument_group("the cut")
    cut.add_argument("--line", help="the line or machine")
    cut.add_argument("--part", help="the part's serial (default: the file's name)")
    which = cut.add_mutually_exclusive_group()
    which.add_argument("--station", help="the operation, where a part has several cuts")
    which.add_argument("--operation", metavar="COL", help="the column that names it, where one file has several")
    cut.add_argument("--whole", action="store_true", help="summarise the time in the air too")
    cut.add_argument("--time", type=_time, help="as 2026-03-02T06:00:00Z (default: the export's, or else the file's)")
    pairs: dict[str, Any] = {"action": "append", "default": [], "metavar": "NAME=VALUE"}
    cut.add_argument("--set", type=parse_setting, help="a machine setting, such as feed=0.1; may be repeated", **pairs)
    cut.add_argument("--measured", type=_measure, help="a quality measure, such as Ra=0.41; may be repeated", **pairs)
    files = parser.add_argument_group("the files")
    files.add_argument("--rate", type=parse_rate, metavar="HZ", help="the sampling rate, where a file does not give it")
    files.add_argument("--ignore", action="append", default=[], metavar="COL", help="a column that is no channel")
    files.add_argument("--decimal", choices=DECIMALS, metavar="point|comma", help="where the numbers leave it open")
    files.add_argument("--encoding", help="of text that is neither Unicode nor Western European")
    files.add_argument("--header-row", type=int, metavar="N", help="the row with the names; 0 if there is none")
    files.add_argument("--sheet", help="of a workbook")
    add_date_order(files.add_argument)
    files.add_argument("--time-format", metavar="FORMAT", help="of an export's date and time, with a space between")
    files.add_argument("--timezone", metavar="ZONE", help="of an export's time, such as Europe/Berlin (default: UTC)")


def run(args: argparse.Namespace) -> None:
    settings = read_settings(args)
    if args.url and args.kafka:
        raise UsageError("give either --kafka HOST:PORT or --url URL")
    if args.config and not (args.url or settings.kafka.brokers or RECORDINGS in settings.mapping):
        raise UsageError(f"{args.config} has no `kafka.brokers`: add them, or give --kafka or --url")
    if not args.files:
        if args.url or not settings.kafka.brokers:
            raise UsageError("name the recordings, or give --kafka HOST:PORT to summarise the signals on a topic")
        if _given(args, Mapping()) != Given():
            raise UsageError("options for the cut and the files need files: signals on a topic say all that themselves")
        _work(settings)
    elif args.url:
        _post(Client(args.url), args)
    elif settings.kafka.brokers:
        _publish(settings.kafka, args)
    else:
        for _, summary in _summarised(args):
            print(encode(summary).decode())


def _work(settings: Settings) -> None:
    # Faust is slow to import, and files have no use for it.
    from stream.sources.kafka.summariser import run_summariser

    start_logging(settings.service.log_format)
    run_summariser(settings.kafka)


def _publish(kafka: Connection, args: argparse.Namespace) -> None:
    logging.getLogger("kafka").setLevel(logging.CRITICAL)  # the error that it raises says the same, once
    ensure_topics(kafka, [kafka.signals_topic])
    with Publisher(kafka) as publisher:
        for recording, summary in _summarised(args):
            publisher.publish(kafka.signals_topic, [(summary.line, _payload(recording))])
            print(f"Sent {recording.name} to {kafka.signals_topic} as part {summary.part}.")


def _post(client: Client, args: argparse.Namespace) -> None:
    for recording, summary in _summarised(args):
        receipt = client.post("/api/signals", _payload(recording))
        if receipt["rejected"]:
            raise InputError(f"the monitor rejected {recording.name}: {receipt['rejected'][0]['reason']}")
        print(f"Sent {recording.name} as part {summary.part}{', stored already' if receipt['duplicates'] else ''}.")


def _payload(recording: Recording) -> bytes:
    with naming(recording.name):
        return encode_signal(recording.signal)


def _summarised(args: argparse.Namespace) -> Iterator[tuple[Recording, Record]]:
    """Signals to be sent are summarised too, so that a bad one is refused here and not later by a worker."""
    given = _given(args, configured(args).mapping.get(RECORDINGS, Mapping()))
    origins: dict[tuple[str, str, str], Path] = {}
    noted: set[str] = set()
    for path in dict.fromkeys(files_of(args.files)):
        for recording in read_recordings(path, given):
            cut = recording.signal.cut
            if (other := origins.setdefault((cut.line, cut.part, cut.station), path)) != path:
                raise UsageError(f"{other} and {path} are both part {cut.part}: run each with its --part or --station")
            for note in (note for note in recording.notes if note not in noted):
                print(f"{recording.name}: {note}", file=sys.stderr)
                noted.add(note)
            with naming(recording.name):
                summary = summary_of(recording.signal)
            if air := summary.values[AIR_NAME]:
                print(f"{recording.name}: {air:.2f} s in the air are left out (--whole keeps them)", file=sys.stderr)
            yield recording, summary


def _given(args: argparse.Namespace, saved: Mapping) -> Given:
    return Given(
        cut={name: getattr(args, name) for name in CUT_OPTIONS if getattr(args, name) is not None},
        values=_each_once("--set", args.set),
        measured=_each_once("--measured", args.measured),
        rate_hz=args.rate,
        operation=args.operation,
        whole=args.whole,
        mapping=mapping_with(saved, written_as(args) | {"ignore": args.ignore}),
    )


def _each_once(option: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    for name, value in pairs:
        if value != values[name]:
            raise UsageError(f"{option} gives {name} twice, as {value} and as {values[name]}")
    return values


def _time(text: str) -> datetime:
    try:
        if (time := datetime.fromisoformat(text)).tzinfo:
            return time
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a time with its zone, like 2026-03-02T07:00:00+01:00")


def _measure(text: str) -> tuple[str, float]:
    name, value = parse_setting(text)
    if isinstance(value, str):
        raise argparse.ArgumentTypeError(f"{text!r} is not like Ra=0.41")
    return name, value

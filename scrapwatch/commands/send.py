"""`scrapwatch send`: files as records, oldest first, to Kafka or to a monitor."""

import argparse
import re
import secrets
from pathlib import Path

from tqdm import tqdm

from analysis.vocabulary import is_verdict_word
from scrapwatch.client import TOKEN_VARIABLE, Client
from scrapwatch.commands.file_options import add_file_options, file_mapping, read_files
from scrapwatch.commands.sending import post_records, publish_records
from scrapwatch.commands.service_options import add_kafka_options, read_settings
from scrapwatch.errors import UsageError
from scrapwatch.settings import Settings
from stream.mapping.files import FileContents
from stream.mapping.records import record_count, records
from stream.names import matching


def configure(parser: argparse.ArgumentParser) -> None:
    add_kafka_options(parser)
    parser.add_argument("--topic", help="(default: the settings' first parts topic that has no mapping)")
    parser.add_argument("--url", help=f"a monitor, in place of Kafka; its token, if any, comes from {TOKEN_VARIABLE}")
    add_file_options(parser)
    files = next(action for action in parser._actions if action.dest == "files")
    files.nargs, files.required = "*", False  # --conditions alone will do
    parser.epilog = "Sending a file again with the same options is safe: the monitor stores each record once."


def run(args: argparse.Namespace) -> None:
    if not (args.files or args.conditions):
        raise UsageError("name the files to send")
    settings = read_settings(args)
    kafka = settings.kafka
    if (args.url and args.kafka) or not (args.url or kafka.brokers):
        raise UsageError("give either --kafka HOST:PORT or --url URL")
    topic = None if args.url else _topic(args.topic, settings)
    # The monitor stores the parts that it does not count.
    reading = read_files(args, excluding=False, needs_parts=False)
    if reading.parts and not ((given := file_mapping(args)).result or given.limits or reading.given):
        _refuse_unnamed_outcome(reading, [*given.keep, *args.categories])
    name = _new_id([*args.files, *args.conditions][0])
    print(f"To take this send back: scrapwatch retract --send {name}", flush=True)  # first, as it may be cut short
    with tqdm(
        records(reading), total=record_count(reading), unit=" records", delay=2, mininterval=1, leave=False
    ) as sending:
        if topic is None:
            stored, duplicates = post_records(Client(args.url), sending, name)
            print(f"Sent {stored + duplicates:,} records: {stored:,} new, {duplicates:,} stored already.")
        else:
            print(f"Sent {publish_records(kafka, topic, sending, name):,} records to {topic}.")


def _new_id(file: str) -> str:
    """It begins like the file's name, so that people know it again in a list."""
    stem = "-".join(re.findall(r"[A-Za-z0-9]+", Path(file).stem))[:24].rstrip("-")
    return f"{stem or 'send'}-{secrets.token_hex(4)}"


def _refuse_unnamed_outcome(reading: FileContents, kept: list[str]) -> None:
    """A forgotten --outcome would store the verdicts as values, and every part would stay pending."""
    sheets = [(station, sheet) for history in reading.histories.values() for station, sheet in history.sheets.items()]
    if any(sheet.records["result"].notna().any() for _, sheet in sheets):
        return
    for station, sheet in sheets:
        for feature, values in sheet.values.select_dtypes("category").items():
            name = feature.removeprefix(f"{station}.")
            if any(map(is_verdict_word, values.mode())) and not any(matching([name, feature], own) for own in kept):
                raise UsageError(f"{name} holds verdicts: give --outcome '{name}', or --keep it as a value")


def _topic(given: str | None, settings: Settings) -> str:
    """A topic with a mapping is the plant's own: records would be misread there, and upset its other readers."""
    for topic in [given] if given else settings.kafka.parts_topics:
        if topic not in settings.mapping:
            return topic
    raise UsageError(
        f"{topic} has a mapping, so it is for the plant's own messages: "
        "add scrapwatch.parts to `kafka.parts_topics` and send there, or give --url"
    )

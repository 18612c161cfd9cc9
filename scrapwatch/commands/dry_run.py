"""`scrapwatch dry-run`: how a topic's messages would be read."""

import argparse
import json
import re
from collections.abc import Iterator
from typing import Any

from scrapwatch.commands.service_options import add_kafka_options, read_settings
from scrapwatch.errors import UsageError
from scrapwatch.logs import start_logging
from storage.record import OK, Record
from stream.errors import InputError
from stream.mapping.mapping import Mapping
from stream.mapping.messages import MappedReader, message_reader
from stream.mapping.values import unused_settings
from stream.sources.kafka.peek import peek

DEFAULT_COUNT = 5
SHOWN_BYTES = 300
SHOWN_VALUES = 30
UNPADDED_BASE64 = re.compile(r"(?=.+[A-Z+/])([A-Za-z0-9+/]{4}){1,2}")  # which a short name may be too


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Nothing is stored, committed or created. The exit status is 1 if a message would be rejected."
    add_kafka_options(parser)
    parser.add_argument("--topic", help="the topic to read (default: each of kafka.parts_topics)")
    parser.add_argument("--count", type=int, default=DEFAULT_COUNT, metavar="N", help="messages a topic (default: 5)")
    parser.add_argument("--newest", action="store_true", help="show the last messages, not those a new monitor reads")


def run(args: argparse.Namespace) -> None:
    start_logging()
    settings = read_settings(args)
    connection = settings.kafka
    if not connection.brokers:
        raise UsageError("name the brokers with --kafka, or as `kafka.brokers` in --config")
    if args.count < 1:
        raise UsageError("--count must be at least 1")
    rejected = 0
    for topic in [args.topic] if args.topic else connection.parts_topics:
        messages = peek(connection, topic, args.count, newest=args.newest)
        rejected += _show_topic(topic, messages, settings.mapping.get(topic))
    if rejected:
        raise InputError(f"{rejected} of the messages would be rejected")


def _show_topic(topic: str, messages: list[Any], mapping: Mapping | None) -> int:
    """Returns how many would be rejected."""
    outcomes = message_reader(mapping)([message.value or b"" for message in messages])
    accepted: list[tuple[bytes, Record]] = []
    rejected = 0
    for message, (record, reason) in zip(messages, outcomes, strict=True):
        print(f"{topic}, partition {message.partition}, offset {message.offset}")
        _row("message", _excerpt(message.value))
        for label, text in _described(record) if record or not reason else ():
            _row(label, text)
        if reason:
            _row("REJECTED", reason)
            rejected += 1
        elif record:
            accepted.append((message.value, record))
        print()
    skipped = len(messages) - len(accepted) - rejected
    counts = f"{len(accepted)} read, {skipped} skipped, {rejected} rejected" if messages else "no messages yet"
    print(f"{topic}: {counts}" + ("" if mapping else " (it has no mapping, so its messages must be records)"))
    for note in _notes(mapping, accepted) if mapping and accepted else ():
        print(f"  note: {note}")
    return rejected


def _described(record: Record | None) -> Iterator[tuple[str, str]]:
    if record is None:
        yield "skipped", "a tombstone, a deleted row or a tag that is left out: nothing to store"
        return
    yield "part", record.part or "none: these are conditions, which hold for all parts"
    yield "line", record.line
    yield "station", record.station or f"none: the record covers the whole {'part' if record.part else 'line'}"
    yield "time", record.time.isoformat().replace("+00:00", "Z")
    if record.part:
        failed = f"failed: {', '.join(record.codes)}" if record.codes else "pending"
        yield "result", "good" if record.result == OK else failed
    numbers = [f"{name} = {value:.15g}" for name, value in record.values.items() if not isinstance(value, str)]
    categories = [f"{name} = {_quoted(value)}" for name, value in record.values.items() if isinstance(value, str)]
    measured = [f"{name} = {value:.15g}" for name, value in record.measured.items()]
    for label, values in (("numbers", numbers), ("categories", categories), ("measured", measured)):
        if values:
            more = f", and {len(values) - SHOWN_VALUES:,} more" if len(values) > SHOWN_VALUES else ""
            yield label, ", ".join(values[:SHOWN_VALUES]) + more


def _notes(mapping: Mapping, accepted: list[tuple[bytes, Record]]) -> Iterator[str]:
    reader = MappedReader(mapping)
    reader.values.set_aside = {}
    list(reader([payload for payload, _ in accepted]))
    paths = {path for payload, _ in accepted for path in reader.fields(payload) or ()}
    for name, reason in reader.values.set_aside.items():
        yield f"{_quoted(name)} is set aside as {reason}"
    records = [record for _, record in accepted]
    for key, name in [] if mapping.tag else unused_settings(mapping, paths):
        yield f"`{key}` names {_quoted(name)}, which none of these messages has"
    for name in dict.fromkeys(name for record in records for name in record.values) if mapping.envelope else ():
        if all(UNPADDED_BASE64.fullmatch(str(record.values[name])) for record in records if name in record.values):
            yield f"{_quoted(name)} is read as a category; if it is a decimal, have the connector write doubles"
    if not any(record.part for record in records):
        return
    if not any(record.result or record.measured for record in records):
        yield "every part is pending; if these messages hold a verdict, name its field as `result`"
    elif not mapping.bad and all(record.result not in (OK, None) for record in records):
        yield "every part failed; check that `good` holds the plant's word for a good part"


def _excerpt(payload: bytes | None) -> str:
    if not payload:
        return "empty"
    text = " ".join(payload[:SHOWN_BYTES].decode(errors="replace").split())
    return text + (f"… ({len(payload):,} bytes)" if len(payload) > SHOWN_BYTES else "")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _row(label: str, text: str) -> None:
    """A message may be binary, and its control characters must not reach the terminal."""
    print(f"  {label:<11} {''.join(letter if letter.isprintable() else '·' for letter in text)}")

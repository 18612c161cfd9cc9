"""`scrapwatch dry-run`: how a topic's messages would be read."""

import argparse
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from analysis.schedule import Duration
from scrapwatch.commands.service_options import add_kafka_options, duration, read_settings
from scrapwatch.errors import UsageError
from scrapwatch.logs import start_logging
from scrapwatch.settings import Settings
from storage.record import OK, Record
from stream.errors import InputError
from stream.mapping.mapping import Mapping
from stream.mapping.messages import MappedReader, Outcome, message_reader
from stream.mapping.values import unused_settings
from stream.sources.kafka.peek import peek
from stream.sources.mqtt.peek import listen
from stream.sources.mqtt.routes import Origin, Routes
from stream.sources.mqtt.subscriber import Delivery

DEFAULT_COUNT = 5
DEFAULT_WAIT = Duration(seconds=30)
SHOWN_BYTES = 300
SHOWN_VALUES = 30
UNPADDED_BASE64 = re.compile(r"(?=.+[A-Z+/])([A-Za-z0-9+/]{4}){1,2}")  # which a short name may be too


class Tried(NamedTuple):
    place: str
    payload: bytes
    completed: bytes  # as the mapping got it
    outcome: Outcome


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Nothing is stored, committed or created. The exit status is 1 if a message would be rejected."
    add_kafka_options(parser)
    parser.add_argument("--topic", help="the topic to read (default: each of kafka.parts_topics and mqtt.topics)")
    parser.add_argument("--count", type=int, default=DEFAULT_COUNT, metavar="N", help="messages a topic (default: 5)")
    parser.add_argument("--newest", action="store_true", help="show the last messages, not those a new monitor reads")
    parser.add_argument("--wait", type=duration, default=DEFAULT_WAIT, metavar="30s", help="for messages over MQTT")


def run(args: argparse.Namespace) -> None:
    start_logging()
    settings = read_settings(args)
    kafka, mqtt = settings.kafka, settings.mqtt
    if not (kafka.brokers or mqtt.broker):
        raise UsageError("name the brokers with --kafka, or as `kafka.brokers` or `mqtt.broker` in --config")
    if args.count < 1:
        raise UsageError("--count must be at least 1")
    filters = [text for text in mqtt.filters if args.topic in (None, text)]
    if not (filters or kafka.brokers):
        raise UsageError(f"--topic must be one of the filters in the settings: {', '.join(mqtt.filters)}")
    rejected = 0
    if kafka.brokers and not (args.topic and filters):
        for topic in [args.topic] if args.topic else kafka.parts_topics:
            tried = _from_kafka(settings, topic, args.count, newest=args.newest)
            rejected += _show_topic(topic, list(tried), settings.mapping.get(topic))
    if filters:
        print(f"Waiting up to {args.wait.total_seconds():g} seconds for messages from {mqtt.broker}.\n", flush=True)
        routes = Routes(mqtt, settings.mapping)
        for text, heard in listen(mqtt, routes, filters, args.count, args.wait.total_seconds()).items():
            tried = _from_mqtt(routes, text, heard)
            rejected += _show_topic(text, list(tried), settings.mapping.get(text), signals=text in mqtt.signal_topics)
    if rejected:
        raise InputError(f"{rejected} of the messages would be rejected")


def _from_kafka(settings: Settings, topic: str, count: int, *, newest: bool) -> Iterator[Tried]:
    messages = peek(settings.kafka, topic, count, newest=newest)
    payloads = [message.value or b"" for message in messages]
    outcomes = message_reader(settings.mapping.get(topic))(payloads)
    for message, payload, outcome in zip(messages, payloads, outcomes, strict=True):
        yield Tried(f"{topic}, partition {message.partition}, offset {message.offset}", payload, payload, outcome)


def _from_mqtt(routes: Routes, text: str, deliveries: list[Delivery]) -> Iterator[Tried]:
    for own in deliveries:
        origin, place = Origin(own.topic, own.arrived), _printable(own.topic)
        if own.retained:
            place += ", retained" + " (the monitor skips it, as its age is unknown)" * routes.timed_by_arrival(text)
        if not own.packet:
            place += ", QoS 0 (it would be lost while the monitor is away)"
        [(record, reason)] = routes.read([(origin, own.payload)])
        yield Tried(
            place, own.payload, routes.completed(text, origin, own.payload) if record else b"", (record, reason)
        )


def _show_topic(topic: str, messages: list[Tried], mapping: Mapping | None, *, signals: bool = False) -> int:
    """Returns how many would be rejected."""
    accepted: list[tuple[bytes, Record]] = []
    rejected = 0
    for place, payload, completed, (record, reason) in messages:
        print(place)
        _row("message", _excerpt(payload))
        for label, text in _described(record) if record or not reason else ():
            _row(label, text)
        if reason:
            _row("REJECTED", reason)
            rejected += 1
        elif record:
            accepted.append((completed, record))
        print()
    skipped = len(messages) - len(accepted) - rejected
    counts = f"{len(accepted)} read, {skipped} skipped, {rejected} rejected" if messages else "no messages yet"
    print(
        f"{topic}: {counts}" + ("" if mapping or signals else " (it has no mapping, so its messages must be records)")
    )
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
    components = [f"{role} = {own.part} of line {own.line}" for role, own in record.components.items()]
    for label, values in (
        ("numbers", numbers),
        ("categories", categories),
        ("measured", measured),
        ("components", components),
    ):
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
    for key, name in unused_settings(mapping, paths):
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
    print(f"  {label:<11} {_printable(text)}")


def _printable(text: str) -> str:
    """A message may be binary, and its control characters must not reach the terminal."""
    return "".join(letter if letter.isprintable() else "·" for letter in text)

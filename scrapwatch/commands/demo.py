import argparse
import asyncio
import logging
import signal
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory
from threading import Event

from analysis.quality.options import Measure
from scrapwatch.client import Client
from scrapwatch.commands.sending import post_records
from scrapwatch.commands.service_options import add_kafka_options, port, read_settings
from scrapwatch.demo import milling
from scrapwatch.demo.story import Script, play
from scrapwatch.logs import start_logging
from scrapwatch.service.serving import serve
from scrapwatch.settings import Service, Settings
from storage.record import Record
from stream.decode import encode
from stream.sources.kafka.connection import Connection
from stream.sources.kafka.producer import Publisher
from stream.sources.kafka.topics import ensure_topics


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=port, default=0, metavar="N", help="of the monitor (default: any that is free)")
    parser.add_argument("--speed", type=_positive, default=600, help="plant seconds in one of ours (default: 600)")
    parser.add_argument("--fault-after", type=float, default=15, metavar="SECONDS", help="(default: 15)")
    parser.add_argument(
        "--fix-after", type=float, metavar="SECONDS", help="from the fault (default: once it is marked as fixed)"
    )
    parser.add_argument("--seconds", type=_positive, help="stop after this long (default: at Ctrl-C)")
    parser.add_argument("--seed", type=int, default=1)
    alone = parser.add_argument_group("the plant alone, for a monitor that runs elsewhere")
    add_kafka_options(alone)
    alone.add_argument("--url", help="that monitor; without --kafka, the records go straight to it")


def run(args: argparse.Namespace) -> None:
    script = Script(args.speed, args.fault_after, args.fix_after, args.seconds, abs(args.seed))
    kafka, stop = read_settings(args).kafka, Event()
    start_logging(level=logging.WARNING)
    if not (kafka.brokers or args.url):
        _with_own_monitor(script, args.port, stop)
        return
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    if kafka.brokers:
        _through_kafka(script, kafka, Client(args.url) if args.url else None, stop)
    else:
        _over_http(script, Client(args.url), stop)


def _with_own_monitor(script: Script, monitor_port: int, stop: Event) -> None:
    async def plant(url: str) -> None:
        print(f"Open {url} to see what the monitor finds. Ctrl-C stops the demo, and nothing is kept.", flush=True)
        playing = asyncio.ensure_future(asyncio.to_thread(_over_http, script, Client(url), stop))
        try:
            await asyncio.shield(playing)
        finally:
            stop.set()
            with suppress(Exception):  # the monitor must outlast the plant's last request
                await playing

    with TemporaryDirectory(prefix="scrapwatch-demo-") as data:
        measures = {"Ra": Measure(upper=milling.RA_LIMIT_UM)}
        serve(Settings(service=Service(data=data, port=monitor_port), measures=measures), plant, notify=False)


def _over_http(script: Script, monitor: Client, stop: Event) -> None:
    def deliver(records: Sequence[Record], signals: Sequence[bytes]) -> None:
        post_records(monitor, records)
        for cut in signals:
            monitor.post("/api/signals", cut)

    play(script, deliver, monitor, stop)


def _through_kafka(script: Script, kafka: Connection, monitor: Client | None, stop: Event) -> None:
    ensure_topics(kafka, [kafka.parts_topics[0], kafka.signals_topic])
    with Publisher(kafka) as publisher:

        def deliver(records: Sequence[Record], signals: Sequence[bytes]) -> None:
            publisher.publish(kafka.parts_topics[0], ((record.line, encode(record)) for record in records))
            publisher.publish(kafka.signals_topic, ((milling.LINE, cut) for cut in signals))

        play(script, deliver, monitor, stop)


def _positive(text: str) -> float:
    if not 0 < float(text) < 1e9:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)

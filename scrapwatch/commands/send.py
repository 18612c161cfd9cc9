"""`scrapwatch send`: files as records, oldest first, to Kafka or to a monitor."""

import argparse

from tqdm import tqdm

from scrapwatch.client import TOKEN_VARIABLE, Client
from scrapwatch.commands.file_options import add_file_options, read_files
from scrapwatch.commands.service_options import add_kafka_options, read_settings
from scrapwatch.delivery import post_records, publish_records
from scrapwatch.errors import UsageError
from stream.files.records import record_count, records


def configure(parser: argparse.ArgumentParser) -> None:
    add_kafka_options(parser)
    parser.add_argument("--topic", help="(default: the first of the settings' parts topics, or scrapwatch.parts)")
    parser.add_argument("--url", help=f"a monitor, in place of Kafka; its token, if any, comes from {TOKEN_VARIABLE}")
    add_file_options(parser)
    parser.epilog = "Sending a file again is safe: the monitor stores each record once."


def run(args: argparse.Namespace) -> None:
    kafka = read_settings(args).kafka
    if (args.url and args.kafka) or not (args.url or kafka.brokers):
        raise UsageError("give either --kafka HOST:PORT or --url URL")
    reading = read_files(args)
    with tqdm(
        records(reading), total=record_count(reading), unit=" records", delay=2, mininterval=1, leave=False
    ) as sending:
        if args.url:
            stored, duplicates = post_records(Client(args.url), sending)
            print(f"Sent {stored + duplicates:,} records: {stored:,} new, {duplicates:,} stored already.")
        else:
            topic = args.topic or kafka.parts_topics[0]
            print(f"Sent {publish_records(kafka, topic, sending):,} records to {topic}.")

"""What ingest is measured against. None checks a record, knows a duplicate or stores its offsets.

Each reader of Kafka prints the time and its count after every batch.
"""

import sys
import time

import duckdb
import msgspec
import pyarrow as pa
from pyarrow.json import read_json

from storage.database import CONFIG
from stream.sources.kafka.consumer import BATCH_RECORDS


class WideTable:
    def __init__(self, path: str) -> None:
        self._database = duckdb.connect(path, config=CONFIG)
        self.count = 0

    def append(self, records: list[dict]) -> None:
        self._database.register("batch", pa.table(pa.array(records)).flatten())
        self._database.execute(f"{'INSERT INTO parts' if self.count else 'CREATE TABLE parts AS'} FROM batch")
        self.count += len(records)
        print(time.monotonic(), self.count, flush=True)


class ArrowTable:
    """For HTTP: Arrow parses each body, on all cores, with no server before it."""

    def __init__(self, path: str) -> None:
        self._database, self._made = duckdb.connect(path, config=CONFIG), False

    def append(self, body: bytes) -> None:
        self._database.register("batch", read_json(pa.BufferReader(body)).flatten())
        self._database.execute(f"{'INSERT INTO parts' if self._made else 'CREATE TABLE parts AS'} FROM batch")
        self._made = True


def bare_loop(broker: str, topic: str, table: WideTable, total: int) -> None:
    from kafka import KafkaConsumer

    options = {"auto_offset_reset": "earliest", "max_partition_fetch_bytes": 4 * 2**20, "metrics_enabled": False}
    consumer, records = KafkaConsumer(topic, bootstrap_servers=broker, **options), []
    while table.count < total:
        for messages in consumer.poll(timeout_ms=500, max_records=BATCH_RECORDS).values():
            records += [msgspec.json.decode(message.value) for message in messages]
        if len(records) >= min(BATCH_RECORDS, total - table.count):
            table.append(records)
            records = []


def quix_streams(broker: str, topic: str, table: WideTable, total: int) -> None:
    from quixstreams import Application
    from quixstreams.sinks import BatchingSink, SinkBatch

    class Sink(BatchingSink):
        def write(self, batch: SinkBatch) -> None:
            table.append([item.value for item in batch])

    options = {"consumer_group": f"quix-{time.time()}", "auto_offset_reset": "earliest", "commit_every": BATCH_RECORDS}
    app = Application(broker_address=broker, loglevel="ERROR", state_dir=f"{sys.argv[4]}.state", **options)
    app.dataframe(app.topic(topic, value_deserializer="json")).sink(Sink())
    app.run(count=total, collect=False)


PEERS = {"bare loop": bare_loop, "Quix Streams": quix_streams}

if __name__ == "__main__":
    peer, broker, topic, path, total = sys.argv[1:]
    PEERS[peer](broker, topic, WideTable(path), int(total))

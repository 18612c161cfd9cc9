"""A machining cell's topics on a real broker, and summarisers as processes."""

import json
import uuid
from contextlib import ExitStack

from kafka.admin import ConfigResource

from stream.sources.kafka.connection import Connection
from stream.sources.kafka.peek import peek
from stream.sources.kafka.signal_queue import GROUP_PREFIX
from stream.sources.kafka.topics import ensure_topics
from tests.scrapwatch.cuts import signal
from tests.scrapwatch.monitor import SCRAPWATCH
from tests.servers.process import Server, eventually


class Worker(Server):
    def __init__(self, program, config, log, env):
        super().__init__([*program, "summarise", "--config", config], None, log, env)

    def start(self):
        self.launch()
        return self

    def wait_for_log(self, text, after=0):
        def logged():
            assert self.process.poll() is None, self.log.read_text()
            return text in self.log.read_text()[after:]

        eventually(logged, what=f"{text!r} in the log")


class Cell(ExitStack):
    """Topics of its own, and workers on them."""

    def __init__(self, broker, folder, security=None):
        super().__init__()
        self.broker, self.folder = broker, folder
        self.signals, self.summaries, self.parts, self.events = (f"test-{uuid.uuid4().hex}" for _ in range(4))
        topics = {"signals_topic": self.signals, "summaries_topic": self.summaries}
        self.connection = Connection(brokers=(broker.address,), **topics)
        ensure_topics(self.connection, topics.values())
        table = {"brokers": [broker.address], "parts_topics": [self.parts], "events_topic": self.events}
        table |= topics | (security or {})
        self.config = folder / "cell.toml"
        self.config.write_text("[kafka]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))

    def worker(self, env=None, program=SCRAPWATCH):
        return self.enter_context(Worker(program, self.config, self.folder / f"{uuid.uuid4().hex}.log", env))

    def send(self, parts, partition=0):
        self.broker.publish(self.signals, [signal(part) for part in parts], partition=partition)

    def written(self):
        return peek(self.connection, self.summaries, 10_000)

    def wait_for_parts(self, parts):
        def summarised():
            return {json.loads(message.value)["part"] for message in self.written() if not message.headers}

        eventually(lambda: summarised() >= set(parts), what="the summaries")
        assert summarised() == set(parts)

    def committed(self):
        with self.broker.admin() as admin:
            (offsets,) = admin.list_group_offsets(GROUP_PREFIX + self.signals).values()
        return sum(max(0, position.offset) for position in offsets.values())

    def limit_summaries(self, size):
        with self.broker.admin() as admin:
            admin.alter_configs([ConfigResource("TOPIC", self.summaries, {"max.message.bytes": str(size)})])

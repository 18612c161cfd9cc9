"""How fast a backlog is read from Mosquitto, whose window of unacknowledged messages bounds each batch.

    python -m benchmarks.mqtt [MESSAGES [PROGRAM]]

PROGRAM is another Mosquitto than that of the tests: Debian's 2.0.11 ignores the window for a backlog.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from scrapwatch.engine.intake import HTTP, Message
from tests.scrapwatch.lines import CYCLE, START, message
from tests.servers.mosquitto import LONG_QUEUE, Mosquitto
from tests.servers.process import eventually
from tests.stream.sources.mqtt.feed import reading

VALUES = 20
DIRECT_BATCH = 5000
CASES = {
    "MQTT 5": ("5", ""),
    "MQTT 3.1.1, window of 1,000": ("3.1.1", "max_inflight_messages 1000"),
    "MQTT 3.1.1, window of 20": ("3.1.1", "max_inflight_messages 20"),
}


def timed(work) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu, time.perf_counter() - wall


def direct(folder: Path, payloads: list[bytes]) -> tuple[float, float]:
    with Mosquitto(folder) as broker, reading(folder, broker.table("parts")) as feed:
        batches = (payloads[at : at + DIRECT_BATCH] for at in range(0, len(payloads), DIRECT_BATCH))
        return timed(lambda: [feed.intake.take(Message(HTTP, own) for own in batch) for batch in batches])


def backlog(folder: Path, payloads: list[bytes], protocol: str, window: str) -> tuple[float, float]:
    broker = Mosquitto(folder, LONG_QUEUE, window)
    broker.command[0] = sys.argv[2] if sys.argv[2:] else broker.command[0]
    with broker:
        settings = f'{broker.table("parts")}protocol = "{protocol}"'
        with reading(folder, settings):
            pass
        for at in range(0, len(payloads), DIRECT_BATCH):
            broker.publish("parts", *payloads[at : at + DIRECT_BATCH])
        with reading(folder, settings, connected=False) as feed:
            return timed(lambda: eventually(lambda: feed.board.records == len(payloads)))


def main() -> None:
    sys.setswitchinterval(0.001)  # as in the monitor
    count = int(sys.argv[1]) if sys.argv[1:] else 20_000
    rows = np.random.default_rng(0).normal(10, 1, (count, VALUES)).round(3).tolist()
    payloads = [
        message(f"P{number}", START + number * CYCLE, result="OK", values={f"v{at}": x for at, x in enumerate(row)})
        for number, row in enumerate(rows)
    ]
    with TemporaryDirectory() as folder:
        unit, _ = direct(Path(folder), payloads)
    print(f"{'Without a broker':<30} {count / unit:>7,.0f} a CPU second")
    for name, case in CASES.items():
        with TemporaryDirectory() as folder:
            cpu, wall = backlog(Path(folder), payloads, *case)
        cost = f"{count / cpu:>7,.0f} a CPU second, {cpu / unit:.1f} times the CPU"
        print(f"{name:<30} {cost}, {count / wall:,.0f} a second")


if __name__ == "__main__":
    main()

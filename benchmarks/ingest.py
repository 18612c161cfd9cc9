"""Ingest over HTTP and Kafka against its peers, then lag and `/metrics` at half that rate with windows running."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from confluent_kafka import Producer  # so that sending takes little from the two cores

from benchmarks.ingest_peers import PEERS, ArrowTable
from benchmarks.messages import Production
from tests.scrapwatch.monitor import Monitor, kafka_settings
from tests.servers.broker import Broker

RECORDS = 200_000
POSTED_RECORDS = 10_000
ROUNDS = 5
LOAD_SECONDS = 90
LINES = 10


def rate(progress: list[tuple[float, int]]) -> float:
    """From the first batch on, which leaves out each program's start."""
    (began, first), (ended, last) = progress[0], progress[-1]
    return (last - first) / (ended - began)


def peer_rate(peer: str, broker: Broker, topic: str) -> float:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.ingest_peers", peer, broker.address, topic, f"{folder}/db"]
        output = subprocess.run([*command, str(RECORDS)], check=True, stdout=subprocess.PIPE, text=True).stdout
    return rate([(float(at), int(count)) for at, count in map(str.split, output.splitlines())])


def own_rate(settings: str) -> float:
    progress: dict[int, float] = {}
    with TemporaryDirectory() as folder, Monitor(Path(folder), settings) as monitor:
        while RECORDS not in progress:
            progress.setdefault(monitor.get("/api/status")["records"], time.monotonic())
            time.sleep(0.05)
    return rate([(at, count) for count, at in progress.items() if count])


def over_http() -> None:
    messages = list(Production().messages(0, RECORDS))
    bodies = [b"\n".join(messages[first : first + POSTED_RECORDS]) for first in range(0, RECORDS, POSTED_RECORDS)]

    def timed(take: Callable[[bytes], object]) -> float:
        take(bodies[0])
        began = time.monotonic()
        for body in bodies[1:]:
            take(body)
        return (RECORDS - POSTED_RECORDS) / (time.monotonic() - began)

    rounds = []
    for _ in range(ROUNDS):
        with TemporaryDirectory() as folder:
            bare = timed(ArrowTable(f"{folder}/bare").append)
            with Monitor(Path(folder)) as monitor:
                rounds.append({"bare Arrow": bare, "Scrapwatch": timed(partial(monitor.get, "/api/records"))})
    show(rounds, "bare Arrow")
    print("Target over HTTP: 50% of bare Arrow.", flush=True)


def show(rounds: list[dict[str, float]], base: str) -> dict[str, float]:
    rates = {name: median(one[name] for one in rounds) for name in rounds[0]}
    for name, own in rates.items():
        each = ", ".join(f"{one[name]:,.0f}" for one in rounds)
        print(f"{name:<13} {own:>7,.0f} records/s, {own / rates[base]:.0%} of {base} ({each})")
    return rates


def send(broker: Broker, topic: str, messages: list[bytes], per_second: float, sent: list[int]) -> None:
    producer, began = Producer({"bootstrap.servers": broker.address, "linger.ms": 20}), time.monotonic()
    for first in range(0, len(messages), 200):
        time.sleep(max(began + first / per_second - time.monotonic(), 0))
        for message in messages[first : first + 200]:
            producer.produce(topic, message)
        while len(producer) > 20_000:
            producer.poll(0.01)
        producer.poll(0)
        sent[0] = first + 200
    producer.flush()


def under_load(broker: Broker, per_second: float) -> None:
    count = int(per_second * LOAD_SECONDS / LINES)
    lines = [Production(f"line-{n}").messages(0, count) for n in range(LINES)]
    messages, sent = list(chain.from_iterable(zip(*lines, strict=True))), [0]
    settings, topic, _ = kafka_settings(broker)
    lags, answers = [], []
    with TemporaryDirectory() as folder, Monitor(Path(folder), settings) as monitor, ThreadPoolExecutor() as threads:
        sending = threads.submit(send, broker, topic, messages, per_second, sent)
        while not sending.done():
            began = time.monotonic()
            monitor.request("/metrics")
            answers.append(time.monotonic() - began)
            lags.append((sent[0] - monitor.get("/api/status")["records"]) / per_second)
            time.sleep(0.1)
        sending.result()
        windows = sum(sample.value for sample in monitor.metric("scrapwatch_windows_total", outcome="finished"))
    thirds = ", ".join(f"{np.median(third):.1f}" for third in np.array_split(lags, 3))
    print(f"At {per_second:,.0f} records/s for {LOAD_SECONDS} s on {LINES} lines, {windows:.0f} windows finished.")
    print(f"  Median lag in each third of the run: {thirds} s; at most {max(lags):.1f} s (target: flat)")
    p50, p99 = 1000 * np.quantile(answers, [0.5, 0.99])
    print(f"  /metrics, {len(answers)} requests: median {p50:.0f} ms, p99 {p99:.0f} ms (target: p99 under 100)")


def main() -> None:
    over_http()
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        settings, topic, _ = kafka_settings(broker)
        send(broker, topic, list(Production().messages(0, RECORDS)), np.inf, [0])
        rounds = [
            {peer: peer_rate(peer, broker, topic) for peer in PEERS} | {"Scrapwatch": own_rate(settings)}
            for _ in range(ROUNDS)
        ]
        rates = show(rounds, "bare loop")
        print("Target: 70% of the bare loop, and ahead of Quix Streams.", flush=True)
        under_load(broker, rates["Scrapwatch"] / 2)


if __name__ == "__main__":
    main()

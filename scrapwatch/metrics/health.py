"""The monitor's own metrics, read at each scrape."""

import shutil
import time
from collections.abc import Container
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from scrapwatch.engine.board import Board, Line
from scrapwatch.engine.intake import HTTP, HTTP_SIGNALS, MQTT
from scrapwatch.engine.mqtt_status import MqttStatus
from scrapwatch.folders.taking import topic_of
from scrapwatch.metrics import catalogue as metric
from scrapwatch.metrics.catalogue import Samples
from scrapwatch.settings import Settings
from storage.database import FILE_NAME

VERSION = version("scrapwatch")


def health_samples(board: Board, silent: Container[str], settings: Settings, url: str) -> Samples:
    yield metric.INFO(1, VERSION, url)
    yield metric.STARTED(board.started)
    yield metric.DUPLICATES(board.duplicates)
    yield metric.STORAGE_HEALTHY(board.storage_healthy)
    with suppress(OSError):  # DuckDB removes its log at each checkpoint
        folder = Path(settings.service.data)
        yield metric.DISK_FREE(shutil.disk_usage(folder).free)
        yield metric.DATABASE_BYTES(sum(file.stat().st_size for file in folder.glob(f"{FILE_NAME}*")))

    # Counters start at zero, or Prometheus would miss their first step.
    topics = {HTTP, HTTP_SIGNALS, *board.kept_rejections}
    if settings.kafka.brokers:
        topics |= {*settings.kafka.parts_topics, settings.kafka.summaries_topic}
        yield metric.KAFKA_CONNECTED(board.kafka_connected)
    for name, status in board.folders.items():
        topics.add(topic_of(name))
        yield metric.FOLDER_REACHABLE(status.fault is None, name)
        yield metric.FOLDER_WAITING(status.waiting, name)
        yield metric.FOLDER_BAD(len(status.bad_files), name)
    if settings.mqtt.broker:
        topics |= {MQTT + text for text in settings.mqtt.filters}
        yield from _mqtt_samples(board.mqtt)
    for topic in sorted(topics):
        yield metric.REJECTED(board.rejections[topic], topic)
        yield metric.REJECTED_KEPT(board.kept_rejections.get(topic, 0), topic)
    for topic, lag in board.kafka_lag.items():
        yield metric.KAFKA_LAG(lag, topic)
    for topic, fault in board.kafka_faults.copy().items():
        yield metric.KAFKA_TOPIC_FAILING(fault is not None, topic)
    if (stalled := board.signals_stalled_seconds) is not None:
        yield metric.SIGNALS_STALLED(stalled)
    for (topic, kind), when in board.kafka_gaps.items():
        yield metric.KAFKA_GAP(when, topic, kind)

    for name, delivery in board.notifications.items():
        yield metric.NOTIFICATIONS_WAITING(delivery.waiting, name)
        yield metric.NOTIFICATIONS_FAILING(delivery.failure is not None, name)
        yield metric.NOTIFIED(delivery.delivered, name)

    owned = set(board.lines if settings.service.lines is None else settings.service.lines)
    for name in sorted(owned | board.foreign_lines):
        yield metric.LINE_OWNED(name in owned, name)
    for line in board.lines.values():
        if line.name in owned:
            yield metric.LINE_SILENT(line.name in silent, line.name)
            yield from _line_samples(line)


def _mqtt_samples(status: MqttStatus) -> Samples:
    yield metric.MQTT_CONNECTED(status.connected)
    for text, count in status.messages.items():
        yield metric.MQTT_MESSAGES(count, text)
        yield metric.MQTT_TOPIC_FAILING(text in status.faults, text)
    for kind, noticed in status.gaps.items():
        yield metric.MQTT_GAP(noticed.timestamp(), kind)


def _line_samples(line: Line) -> Samples:
    now, report = time.monotonic(), line.report
    yield metric.RECORDS(line.records, line.name)
    yield metric.MISDATED(line.misdated, line.name)
    if line.last_arrival is not None:
        yield metric.RECORD_AGE(now - line.last_arrival, line.name)
    for outcome in ("finished", "failed", "overran"):
        yield metric.WINDOWS(line.windows[outcome], line.name, outcome)
    yield metric.WINDOW_FAILING(line.failure is not None, line.name)
    yield metric.WINDOW_WAIT(now - (line.due_since or now), line.name)
    if report.finished and report.watch.end:
        yield metric.WINDOW_END(report.watch.end.timestamp(), line.name)
        yield metric.WINDOW_AGE(max(time.time() - report.finished.timestamp(), 0), line.name)
        yield metric.RETESTS(report.retests, line.name)
        yield metric.WINDOW_DURATION(report.seconds, line.name)

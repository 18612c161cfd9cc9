"""What keeps the monitor from watching. The limits are those of prometheus/rules/health.yml.

A trouble that was `told` goes on while nothing is known of it, as after a restart, or its end would be a false one.
"""

import time
from collections import Counter, deque
from collections.abc import Container, Iterator
from datetime import datetime
from typing import NamedTuple

from analysis.causes.wording import percent
from analysis.zones import moment
from scrapwatch.engine.board import Board, Line
from scrapwatch.engine.folder_status import FolderStatus
from scrapwatch.engine.intake import HTTP_RECORDS
from scrapwatch.engine.mqtt_status import GAP_SENTENCES, MqttStatus
from scrapwatch.settings import Settings
from stream.names import counted

MINUTE = 60
LOW_DISK_BYTES = 2e9
FEWEST_REJECTIONS, REJECTIONS_SECONDS = 5, 60 * MINUTE
GAP_SECONDS = 60 * MINUTE  # gaps within this time of each other are told as one
MOST_MISDATED, MOST_RETESTS = 0.05, 0.5
LONGEST_WAIT_SECONDS = 30 * MINUTE  # of a window that is due
LONGEST_SIGNAL_WAIT_SECONDS = 15 * MINUTE


class Trouble(NamedTuple):
    key: str
    minutes: float  # that it must last
    title: str
    text: str
    ending: str | None  # the title for its end; None for a thing that happens and has none
    line: str | None = None
    path: str = "/"
    size: int | None = None  # how many things have it, where that is known; it is told again when they become more


def destination_key(name: str) -> str:
    return f"destination {name}"


def monitor_troubles(board: Board, settings: Settings, disk_free: float, told: Container[str]) -> Iterator[Trouble]:
    if not board.storage_healthy:
        text = "No new parts are taken. Is the disk full, or the data folder out of reach?"
        yield Trouble("storage", 10, "The database cannot be written", text, "The database can be written again")
    if disk_free < LOW_DISK_BYTES:
        title = f"The monitor has {disk_free / 1e9:.1f} GB of disk left"
        yield Trouble("disk", 15, title, "It stops when the disk is full.", "The monitor's disk has room again")
    yield from _kafka_troubles(board, settings, told) if settings.kafka.brokers else ()
    yield from _mqtt_troubles(board.mqtt, told) if settings.mqtt.broker else ()
    for name, folder in board.folders.items():
        yield from _folder_troubles(name, folder, told)
    for name, delivery in board.notifications.items():
        if delivery.failure:
            subject, text = f"Notifications to {name}", f"They are kept and tried again, but {delivery.failure}."
            yield Trouble(destination_key(name), 15, f"{subject} are failing", text, f"{subject} are delivered again")


def _kafka_troubles(board: Board, settings: Settings, told: Container[str]) -> Iterator[Trouble]:
    if not board.kafka_connected:
        yield Trouble("kafka", 15, "Kafka is out of reach", "No new parts are coming in.", "Kafka can be read again")
    for topic, fault in (dict.fromkeys(settings.kafka.parts_topics) | board.kafka_faults).items():
        if fault if board.kafka_connected else f"topic {topic}" in told:
            subject = f"The Kafka topic {topic}"
            yield Trouble(
                f"topic {topic}", 15, f"{subject} is failing", _sentence(fault or ""), f"{subject} works again"
            )
    for (topic, kind), when in board.kafka_gaps.copy().items():
        if time.time() - when < GAP_SECONDS:
            text = f"The topic was found {kind} before all of it was read, so parts may be missing for good."
            yield Trouble(f"gap {topic}", 0, f"The Kafka topic {topic} has lost messages", text, None)
    stalled = board.signals_stalled_seconds
    if (stalled or 0) > LONGEST_SIGNAL_WAIT_SECONDS or (stalled is None and "signals" in told):
        text = "Their parts get no prediction. Is `scrapwatch summarise` running?"
        yield Trouble("signals", 0, "No summariser takes the signals", text, "Signals are summarised again")


def _mqtt_troubles(status: MqttStatus, told: Container[str]) -> Iterator[Trouble]:
    if not status.connected:
        text = f"No new parts are coming in from there. {_sentence(status.fault or '')}".strip()
        yield Trouble("mqtt", 15, "MQTT cannot be read", text, "MQTT can be read again")
    for topic in status.messages:
        key, subject, fault = f"mqtt topic {topic}", f"The MQTT topic {topic}", status.faults.get(topic, "")
        if fault if status.connected else key in told:
            yield Trouble(key, 15, f"{subject} is failing", _sentence(fault), f"{subject} works again")
    for kind, when in status.gaps.items():
        if time.time() - when.timestamp() < GAP_SECONDS:
            yield Trouble(f"mqtt gap {kind}", 0, "The MQTT broker has lost messages", GAP_SENTENCES[kind], None)


def _folder_troubles(name: str, folder: FolderStatus, told: Container[str]) -> Iterator[Trouble]:
    key, subject, fault = f"folder {name}", f"The folder {name}", folder.fault
    if fault or (folder.looked is None and key in told):
        text = f"No new parts are coming from it: {fault}."
        yield Trouble(key, 15, f"{subject} is out of reach", text, f"{subject} can be read again", path="/folders")
    key, bad = f"files in {name}", folder.bad_files
    if bad or ((fault or folder.behind) and key in told):
        title, file = f"{counted(len(bad), 'file')} in the folder {name} cannot be read", next(reversed(bad), "")
        text = f"Their parts are not watched. The reason for {file}: {bad.get(file, '').rstrip('.')}."
        ending, size = f"All files in the folder {name} are read again", None if fault or folder.behind else len(bad)
        yield Trouble(key, 30, title, text, ending, path="/folders", size=size)


def line_troubles(
    line: Line, silent_since: datetime | None, zone: str | None, told: Container[str], *, live: bool
) -> Iterator[Trouble]:
    """What is wrong with the records of a line that is not `live` is history too."""

    def trouble(kind: str, minutes: float, title: str, text: str, ending: str) -> Trouble:
        return Trouble(f"{kind} on {name}", minutes, f"{name}: {title}", text, f"{name}: {ending}", name)

    name, stale = line.name, "Its findings are out of date, and no new cause will be told."
    untried = line.due_since is not None and not line.windows  # since the start, which forgot any failure
    if line.failure or (untried and f"windows on {name}" in told):
        text = f"{stale} {_sentence(line.failure or '')}"
        yield trouble("windows", 20, "the analysis keeps failing", text, "the analysis works again")
    elif line.due_since and not line.catching_up and time.monotonic() - line.due_since > LONGEST_WAIT_SECONDS:
        yield trouble("windows", 0, "new parts wait to be analysed", stale, "the analysis works again")
    if silent_since:
        text = (
            f"It should be running, and has sent nothing since {moment(silent_since, zone)}."
            " If it is making parts, nobody is watching them: check its gateway."
        )
        yield trouble("silence", 5, "the line has stopped sending", text, "the line sends again")
    if not live:
        return
    for health in line.report.stations:
        station, blind = f"station {health.station}", "No cause can be found in its values meanwhile."
        if health.silent:
            title = f"{station} sends nothing while the line runs"
            yield trouble(f"silent {station}", 5, title, blind, f"{station} sends again")
        if health.frozen:
            title = f"{station} sends the same numbers for every part"
            yield trouble(f"frozen {station}", 5, title, blind, f"the numbers of {station} change again")
    if line.misdated > MOST_MISDATED or (not line.windows and f"clock on {name}" in told):
        text = f"That is so for {percent(line.misdated)} of the newest records. Set the station's clock."
        yield trouble("clock", 30, "records have a wrong time", text, "the records' times are right again")
    if line.report.retests > MOST_RETESTS:
        text = f"{percent(line.report.retests)} of the verdicts are retests. Does each part have its own serial?"
        yield trouble("serials", 30, "serials repeat", text, "serials no longer repeat")


def _sentence(words: str) -> str:
    return words and f"{words[0].upper()}{words[1:].rstrip('.')}."


class Rejections:
    """A trouble from five in an hour until none in an hour, so that a trickle is told once."""

    def __init__(self) -> None:
        self._counts: deque[tuple[float, Counter[str]]] = deque()

    def troubles(self, board: Board, told: Container[str], now: float) -> Iterator[Trouble]:
        self._counts.append((now, board.rejections))  # the board replaces its counter, and never changes one
        while len(self._counts) > 1 and now - self._counts[1][0] >= REJECTIONS_SECONDS:
            self._counts.popleft()
        then, before = self._counts[0]
        young = now - then < REJECTIONS_SECONDS  # since the start
        # Whoever uploads or sends a file sees its rejections at once.
        for topic in (board.rejections.keys() | board.kept_rejections.keys()) - {HTTP_RECORDS}:
            key, count = f"rejections from {topic}", board.rejections[topic] - (0 if young else before[topic])
            if count >= FEWEST_REJECTIONS or (key in told and (count or young)):
                text = (
                    f"{counted(count, 'message')} in the last hour could not be read, so their parts are not watched."
                    " They are kept, and `scrapwatch rejected` lists the reasons."
                )
                subject = f"Messages from {topic}"
                yield Trouble(key, 5, f"{subject} are being rejected", text, f"{subject} are no longer rejected")

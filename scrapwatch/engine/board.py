"""What the monitor knows right now. Metrics and pages read it, so they never wait for the database."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from analysis.incident import Incident, Mark, standing
from analysis.quality.live_tools import ToolLives
from analysis.quality.trained import Trained
from analysis.watch.marks import with_marks
from scrapwatch.engine.facts import load_report, taken_in
from scrapwatch.engine.folder_status import FolderStatus
from scrapwatch.engine.line_report import LineReport, LiveQuality
from scrapwatch.engine.mqtt_status import MqttStatus
from scrapwatch.engine.rows import marks_from
from scrapwatch.notify.notice import Delivery
from storage.components import MOST_ROLES, lines_behind, list_roles
from storage.database import Database
from storage.findings import StoredMark, load_marks
from storage.readings import count_readings, last_readings
from storage.recomputing import Recompute, waiting_recomputes
from storage.record import Rejection
from storage.records import count_records, list_lines
from storage.rejections import count_rejections
from storage.row import Row
from stream.limits import MAX_LINES

# Past the limit, a line is watched once it shows that its name is no serial. Its records are stored anyway.
PROVING_RECORDS, MOST_PROVEN_LINES = 20, 2 * MAX_LINES

log = logging.getLogger(__name__)


@dataclass
class Line:
    """The intake writes the first group of fields and the scheduler the second."""

    name: str

    records: int = 0  # of parts
    seq: int = 0  # no record that bears on its parts arrived later
    newest: datetime | None = None  # among the records since the last window, plausible or not
    last_arrival: float | None = None  # on the monotonic clock
    reached: datetime | None = None  # the newest time among the parts' records since the start
    late_readings: tuple[datetime, datetime] | None = None  # since the last window: the first and last of their times
    last_late_reading: float | None = None  # on the monotonic clock

    report: LineReport = field(default_factory=LineReport)
    marks: tuple[StoredMark, ...] = ()
    catching_up: bool = False
    recompute: Recompute | None = None  # asked for, and not yet begun
    misdated: float = 0.0  # as a share of the newest records
    due_since: float | None = None  # on the monotonic clock
    failure: str | None = None  # of the last window
    windows: Counter[str] = field(default_factory=Counter)  # by outcome
    trained: dict[str, Trained] = field(default_factory=dict)  # by measure
    untrained: dict[str, str] = field(default_factory=dict)  # why a measure has no predictor
    live: dict[str, LiveQuality] = field(default_factory=dict)
    tools: dict[str, ToolLives] = field(default_factory=dict)

    def window_failed(self, work: str, error: Exception) -> None:
        overran = isinstance(error, TimeoutError)
        self.failure = f"{work} overran `windows.timeout`" if overran else f"{work} failed: {error!r}"
        self.windows["overran" if overran else "failed"] += 1
        log.error("On line %s, %s", self.name, self.failure, exc_info=None if overran else error)

    def read(self, times: Sequence[datetime], seq: int) -> None:
        """Takes new readings or components. Only those from before its parts are news, so a stopped line rests."""
        reached = max(filter(None, (self.reached, self.report.watch.end)), default=None)
        if late := [own for own in times if reached is None or own <= reached]:
            late += self.late_readings or ()
            self.late_readings, self.last_late_reading = (min(late), max(late)), time.monotonic()
            self.seq = seq

    def standing_marks(self) -> list[Mark]:
        return standing(marks_from(self.marks))

    def incidents(self) -> list[Incident]:
        """Marks count at once, before the next window takes them in."""
        marks = self.standing_marks()
        return [with_marks(incident, marks) for incident in self.report.incidents]

    def open_incidents(self) -> list[Incident]:
        return [incident for incident in self.incidents() if incident.closed is None]

    def returning(self) -> set[tuple[str, str]]:
        """The code and feature of each cause that is over, but whose bad values are coming back."""
        incidents = self.incidents()
        shifting = {(own.code, own.feature) for own in incidents if own.shifting}
        return shifting - {(own.code, own.feature) for own in incidents if own.closed is None}


class Board:
    def __init__(self, database: Database, sources: Callable[[str], Sequence[str]] = lambda _: ()) -> None:
        """`sources` gives the halls and other lines whose readings serve a line."""
        self._sources = sources
        self.started = time.time()
        self.revision = 0  # counts changes to findings
        self.foreign_lines: frozenset[str] = frozenset()
        self.duplicates = 0
        self.rejections: Counter[str] = Counter()  # since the start, by topic
        self.kept_rejections = count_rejections(database)
        self.notifications: dict[str, Delivery] = {}  # by destination
        self.storage_healthy = True
        self.folders: dict[str, FolderStatus] = {}
        self.kafka_connected = False
        self.kafka_behind = False
        self.kafka_lag: dict[str, int] = {}
        self.kafka_faults: dict[str, str | None] = {}  # by topic: why it is failing, or None
        self.kafka_gaps: dict[tuple[str, str], float] = {}  # when each topic last had each kind
        self.mqtt = MqttStatus()
        self.signals_stalled_seconds: float | None = None

        self.lines: dict[str, Line] = {}  # those that are watched
        self._known: dict[str, Line] = {}
        self._made_on: dict[str, set[str]] = {}  # by line, those that its records name
        self.component_lines: dict[str, set[str]] = {}  # the same, at any depth
        self.recount(database)
        for name in taken_in(database):
            self.line(name).report = load_report(database, name, "report")
        for mark in load_marks(database):
            self.line(mark.line).marks += (mark,)

    @property
    def behind(self) -> bool:
        """Whether a backlog is being read, from any source."""
        folders = (own.behind and not own.fault for own in self.folders.values())
        return self.kafka_behind or self.mqtt.behind or any(folders)

    def line(self, name: str) -> Line:
        """Watched or not: one whose records were all taken back may get new ones."""
        return self._known.get(name) or self._known.setdefault(name, Line(name))

    def recount(self, database: Database) -> None:
        """After records were taken back. Blocks, and nothing may be stored meanwhile."""
        listed = {name: counts for name, *counts in list_lines(database, MAX_LINES, PROVING_RECORDS, MOST_PROVEN_LINES)}
        waiting, arrivals = waiting_recomputes(database), last_readings(database)
        self._note_components((line, made_on) for line, roles in list_roles(database).items() for _, made_on in roles)
        for line in map(self.line, {*self.lines, *listed, *waiting}):
            line.records, line.seq = listed.get(line.name, (0, line.seq))
            line.seq = max([line.seq, *(arrivals.get(name, 0) for name in self._sources(line.name))])
            components = self.component_lines.get(line.name, ())
            line.seq = max([line.seq, *(listed[name][1] for name in components if name in listed)])
            line.recompute = waiting.get(line.name)
        self.lines = {name: self.line(name) for name in (*listed, *waiting)}
        self.records, self.readings = count_records(database), Counter(count_readings(database))
        self.changed()

    def stored(self, rows: Sequence[Row], totals: Mapping[str, int], duplicates: int, seq: int) -> None:
        """`totals` holds the records of parts that each of the rows' lines now has."""
        self.storage_healthy = True
        self.duplicates += duplicates
        self.records += len(rows)
        times: dict[str, list[datetime]] = {}
        readings: dict[str, list[datetime]] = {}
        for row in rows:
            (times if row.part else readings).setdefault(row.line, []).append(row.dated or row.time)
        if readings:
            self.readings = self.readings + Counter({name: len(own) for name, own in readings.items()})
            for line in self.lines.values():
                line.read([at for name in (line.name, *self._sources(line.name)) for at in readings.get(name, ())], seq)
        self._note_components((row.line, own.line) for row in rows if row.components for own in row.components.values())
        for name, components in self.component_lines.items():
            sources = {*components, *(source for own in components for source in self._sources(own))}
            late = [at for own in components for at in times.get(own, ())] + [
                at for own in sources for at in readings.get(own, ())
            ]
            self.line(name).read(late, seq)
        lines = self.lines.copy()  # others may be iterating
        for name, some in times.items():
            if name not in lines and len(lines) >= (MAX_LINES if totals[name] < PROVING_RECORDS else MOST_PROVEN_LINES):
                continue
            line = lines[name] = self.line(name)
            line.newest = max(*some, line.newest or some[0])
            line.reached = max(*some, line.reached or some[0])
            line.last_arrival = time.monotonic()
            line.records, line.seq = totals[name], seq
        self.lines = lines

    def _note_components(self, named: Iterable[tuple[str, str]]) -> None:
        new = [(line, own) for line, own in set(named) if own not in self._made_on.get(line, ())]
        if new := [(line, own) for line, own in new if len(self._made_on.setdefault(line, set())) < MOST_ROLES]:
            for line, made_on in new:
                self._made_on[line].add(made_on)
            self.component_lines = {line: lines_behind(self._made_on, line) for line in self._made_on}

    def served_by(self, source: str, *, readings: bool = True) -> list[str]:
        """The other lines that build in this one's parts, or take their conditions from its `readings`."""
        served = {source, *(name for name in self.lines if readings and source in self._sources(name))}
        served |= {name for name, components in self.component_lines.items() if components & served}
        return [name for name in self.lines if name != source and name in served]

    def kept_for(self, owned: Iterable[str]) -> set[str]:
        """These lines, and those whose parts are built into theirs."""
        return {name for line in owned for name in (line, *self.component_lines.get(line, ()))}

    def rejected(self, rejections: Sequence[Rejection], kept: dict[str, int]) -> None:
        self.rejections = self.rejections + Counter(rejection.topic for rejection in rejections)
        self.kept_rejections = kept

    def passed_over(self, line: str) -> None:
        if line not in self.foreign_lines and len(self.foreign_lines) < MAX_LINES:
            self.foreign_lines |= {line}

    def changed(self) -> None:
        self.revision += 1

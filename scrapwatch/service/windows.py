"""Runs a line's windows: reads the parts, hands them to a worker, and stores what it found."""

import asyncio
import logging
import time
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from analysis.clock import line_clock, window_ends
from analysis.findings import Event
from analysis.incident import Mark
from analysis.ranking.methods import COSTLY
from analysis.schedule import ENOUGH_FAILURES
from scrapwatch.service.board import Board, Line, watch_marks
from scrapwatch.service.jobs import Window, analyse_window
from scrapwatch.service.report import Report
from scrapwatch.service.workers import Workers
from scrapwatch.settings import Settings
from storage import findings, records
from storage.database import Cursor, Database
from storage.dating import EARLIEST

STORED_RANKS = 20
OLDER_HISTORY_PARTS = 100  # fewer are stragglers or wrong dates
# A backlog moves the line's clock this many times faster than real time; less will do if it is many records.
BACKLOG_PACE, FLOOD_PACE, FLOOD_RECORDS_PER_SECOND = 3600, 10, 1000

log = logging.getLogger(__name__)


class Windows:
    """A line has two stored states. `progress` moves with each window; `report`, which alerts follow, moves only
    once the line has caught up, so that a cause that came and went in a backlog pages nobody."""

    def __init__(self, database: Database, settings: Settings, board: Board, workers: Workers) -> None:
        self._database, self._settings, self._board, self._workers = database, settings, board, workers
        self._schedule = settings.windows
        stored = findings.load_states(database, "progress")
        self._progress = {line: msgspec.json.decode(body, type=Report) for line, (_, body) in stored.items()}
        self.analysed = {line: seq for line, (seq, _) in findings.load_states(database, "report").items()}
        older = findings.load_states(database, "older")
        self._older = {line: msgspec.json.decode(body, type=Report) for line, (_, body) in older.items()}
        self._older_through = {line: seq for line, (seq, _) in older.items()}
        for line, progress in self._progress.items():
            board.lines[line].catching_up = progress.watch.end != board.lines[line].report.watch.end

    def clock(self, line: str) -> datetime | None:
        """Blocks."""
        known = self._progress.get(line, Report()).watch.end
        return line_clock(records.hours(self._database, line, known or EARLIEST), known)

    def misdated(self, line: Line) -> float:
        """Blocks."""
        return records.misdated_share(self._database, line.name, line.seq)

    async def catch_up(self, line: Line, clock: datetime, seq: int) -> None:
        """Brings the line's findings up to `clock`. A window that fails is reported, and the next one runs."""
        report, began, records_before = self._progress.get(line.name, Report()), time.monotonic(), line.records
        hours = await asyncio.to_thread(records.hours, self._database, line.name, report.watch.end or EARLIEST)
        *steps, last = window_ends(hours, clock, self._schedule)
        line.catching_up |= bool(steps)
        for end in steps:
            if found := await self._analyse(line, report, end, self._schedule.lookback / 2):
                await self._keep(line, report, *found, shown=None)
                report = found[0]
        report = await self._with_older_history(line, report)
        costly = self._settings.options(line.name).method in COSTLY
        if found := await self._analyse(line, report, last, self._schedule.costly_ranking_every * costly):
            held = await self._is_racing(line, clock, began, records_before)
            await self._keep(line, report, *found, shown=None if held else seq)
            line.catching_up = held
            if not held:
                line.report, self.analysed[line.name] = found[0], seq
                self._board.changed()

    async def _is_racing(self, line: Line, clock: datetime, began: float, records_before: int) -> bool:
        """Whether a backlog was still pouring in during the window, which then holds only the start of it."""
        if line.records == records_before or line.last_arrival is None:
            return False
        seconds = max(line.last_arrival - began, 1)
        pace = ((await asyncio.to_thread(self.clock, line.name) or clock) - clock).total_seconds() / seconds
        flooding = (line.records - records_before) / seconds > FLOOD_RECORDS_PER_SECOND
        return pace > (FLOOD_PACE if flooding else BACKLOG_PACE)

    async def _with_older_history(self, line: Line, report: Report) -> Report:
        """History that comes after the line went live gets windows of its own, whose incidents are all over."""
        if line.report.start is None:
            return report
        arrived_after, seq = self._older_through.get(line.name, 0), line.seq
        hours = await asyncio.to_thread(
            records.hours,
            self._database,
            line.name,
            before=line.report.start,
            arrived_after=max(arrived_after, self.analysed[line.name]),
        )
        clock = line_clock(hours, None)
        if clock is None or sum(parts for _, parts in hours) < OLDER_HISTORY_PARTS:
            return report
        older, events = self._older.get(line.name, Report()), []
        if older.watch.end and older.watch.end > hours[0][0]:  # else it goes on from the last piece
            older = Report()
        for end in window_ends(hours, clock, self._schedule):
            if found := await self._analyse(line, older, end, self._schedule.lookback / 2):
                older = found[0]
                events += found[1]
        ended = {incident.id: replace(incident, closed=incident.closed or clock) for incident in older.watch.incidents}
        incidents = (*ended.values(), *(incident for incident in report.watch.incidents if incident.id not in ended))
        codes = {code: replace(state, jumped=False) for code, state in older.watch.codes.items()} | report.watch.codes
        merged = replace(report, watch=replace(report.watch, codes=codes, incidents=incidents))
        await asyncio.to_thread(self._save, line.name, report, merged, events, {"older": (seq, older)})
        self._older[line.name], self._older_through[line.name] = older, seq
        return merged

    async def _keep(self, line: Line, before: Report, report: Report, events: list[Event], shown: int | None) -> None:
        further = {} if shown is None else {"report": (shown, report)}
        await asyncio.to_thread(self._save, line.name, before, report, events, further)
        for event in events:
            log.info("%s on line %s, code %s: %s", event.event, line.name, event.code, event.sentence)

    async def _analyse(
        self, line: Line, before: Report, end: datetime, ranking_age: timedelta
    ) -> tuple[Report, list[Event]] | None:
        began = time.monotonic()
        try:
            source = (self._database, self._settings, line.name)
            start, window = await asyncio.to_thread(read_job, *source, end, ranking_age, watch_marks(line.marks))
            seconds = self._schedule.timeout.total_seconds()
            report, events = await self._workers.run(analyse_window, before, window, seconds=seconds)
        except Exception as error:
            line.window_failed(f"the window to {end:%Y-%m-%d %H:%M}", error)
            return None
        line.failure = None
        line.windows["finished"] += 1
        timing = {"finished": datetime.now(UTC), "seconds": time.monotonic() - began}
        return replace(report, start=start, **timing), events

    def _save(
        self, line: str, before: Report, report: Report, events: list[Event], further: dict[str, tuple[int, Report]]
    ) -> None:
        """Events commit with the state that raised them, so a crash neither loses nor repeats an alert."""
        with self._database.writing() as cursor:
            for kind, (seq, state) in {"progress": (0, report), **further}.items():
                findings.save_state(cursor, line, kind, seq, _json(state))
            changed = {
                incident.id: _json(incident) for incident in report.incidents if incident not in before.incidents
            }
            findings.save_incidents(cursor, line, changed)
            findings.add_rankings(cursor, line, _new_rankings(before, report))
            save_events(cursor, line, events)
        self._progress[line] = report


def read_job(
    database: Database,
    settings: Settings,
    line: str,
    end: datetime,
    ranking_age: timedelta = timedelta(),
    marks: tuple[Mark, ...] = (),
) -> tuple[datetime, Window]:
    """The start of the window that ends at `end`, and all that a worker needs for it. Blocks."""
    schedule = settings.windows
    earliest = end - max(schedule.lookback, schedule.longest_lookback)
    start = schedule.start(end, records.failure_times(database, line, earliest, end, ENOUGH_FAILURES))
    span = records.read_window(database, line, start, end, schedule.max_parts)
    delays = records.station_delays(database, line, start)
    limited = {name: measure for name, measure in settings.measures.items() if measure.has_limits}
    return start, Window(span, settings.options(line), schedule.every, ranking_age, marks, delays, limited)


def save_events(cursor: Cursor, line: str, events: list[Event]) -> None:
    findings.add_events(cursor, line, [(event.time, _json(event)) for event in events])


def _new_rankings(before: Report, report: Report) -> list[findings.RankingRow]:
    ranked_before = {code: state.ranked_at for code, state in before.codes.items()}
    return [
        findings.RankingRow(code, state.ranked_at, state.defect.method or "", rank, lead.features, lead.importance)
        for code, state in report.codes.items()
        if state.ranked_at and state.ranked_at != ranked_before.get(code)
        for rank, lead in enumerate(state.defect.leads[:STORED_RANKS], start=1)
    ]


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

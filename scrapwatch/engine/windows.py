"""Runs a line's windows: reads the parts, hands them to a worker, and stores what it found."""

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from msgspec.structs import replace

from analysis.causes.values import names_of
from analysis.clock import line_clock, window_ends
from analysis.incident import Incident, Mark, Watch
from analysis.ranking.methods import COSTLY
from analysis.schedule import ENOUGH_FAILURES
from scrapwatch.engine import facts
from scrapwatch.engine.board import Board, Line
from scrapwatch.engine.hold_lists import hold_list
from scrapwatch.engine.jobs import WindowJob, analyse_window
from scrapwatch.engine.line_report import Found, LineReport
from scrapwatch.engine.rows import marks_from
from scrapwatch.engine.spans import completed, most_parts
from scrapwatch.engine.stock import with_stock
from scrapwatch.engine.workers import Workers
from scrapwatch.settings import Settings
from storage import records
from storage.database import Database
from storage.dating import EARLIEST
from storage.errors import ArchiveError
from storage.holds import count_holds

OLDER_HISTORY_PARTS = 100  # fewer are stragglers or wrong dates
# A backlog moves the line's clock this many times faster than real time; less will do if it is many records,
# or if a source says that it is behind.
BACKLOG_PACE, FLOOD_PACE, FLOOD_RECORDS_PER_SECOND = 3600, 10, 1000

log = logging.getLogger(__name__)


class Windows:
    """A line's report is shown only once it has caught up, so a cause that came and went in a backlog pages nobody."""

    def __init__(self, database: Database, settings: Settings, board: Board, workers: Workers) -> None:
        self._database, self._settings, self._board, self._workers = database, settings, board, workers
        self._schedule = settings.windows
        self._progress = {line: facts.load_report(database, line) for line in facts.taken_in(database, "progress")}
        self._through, self._older_through = facts.taken_in(database), facts.taken_in(database, "older")
        for line, progress in self._progress.items():
            board.line(line).catching_up = progress.watch.end != board.line(line).report.watch.end
        self.analysed = {line: seq for line, seq in self._through.items() if not board.line(line).report.bare}

    def rewind(self, line: Line, time: datetime) -> None:
        """See `facts.rewind`. The caller sees to it that `catch_up` is not running, and runs next. Blocks."""
        report = self._progress[line.name] = facts.rewind(self._database, line.name, time)
        self._older_through = facts.taken_in(self._database, "older")
        self._through[line.name] = self.analysed[line.name] = 0
        line.catching_up = self.clock(line.name) is not None
        if not line.catching_up:  # no record is left, so no window will come
            self._show(line, report, line.seq)

    def clock(self, line: str) -> datetime | None:
        """Blocks."""
        known = self._progress.get(line, LineReport()).watch.end
        return line_clock(records.hours(self._database, line, known or EARLIEST), known)

    def misdated(self, line: Line) -> float:
        """Blocks."""
        return records.misdated_share(self._database, line.name, line.seq)

    async def catch_up(self, line: Line, clock: datetime, seq: int) -> None:
        """Brings the line's findings up to `clock`. A window that fails is reported, and the next one runs."""
        report, began, records_before = self._progress.get(line.name, LineReport()), time.monotonic(), line.records
        current = self._through.get(line.name, 0) >= seq and all(mark.id <= report.last_mark for mark in line.marks)
        if report.bare:
            await asyncio.to_thread(self._draw_up_holds, line, clock)
        if report.bare and current and not line.catching_up:
            await self._rebuild(line, report, seq)
            return
        hours = await asyncio.to_thread(records.hours, self._database, line.name, report.watch.end or EARLIEST)
        *steps, last = window_ends(hours, clock, self._schedule)
        line.catching_up |= bool(steps)
        for end in steps:
            if found := await self._analyse(line, report, end, self._schedule.lookback / 2):
                await self._keep(line, report, found, shown=None)
                report = found.report
        report = await self._with_older_history(line, report)
        costly = self._settings.options(line.name).method in COSTLY
        if found := await self._analyse(line, report, last, self._schedule.costly_ranking_every * costly):
            held = await self._is_racing(line, clock, began, records_before)
            await self._keep(line, report, found, shown=None if held else seq)
            line.catching_up = held
            if not held:
                line.report, self.analysed[line.name], self._through[line.name] = found.report, seq, seq
                self._board.changed()

    def _draw_up_holds(self, line: Line, clock: datetime) -> None:
        """The first release stored no lists. An open one must have its parts before a window can end it early."""
        listed = {group.incident for group in count_holds(self._database, line.name, [])}
        for incident in (own for own in line.open_incidents() if own.id not in listed):
            with suppress(ArchiveError):  # whoever asks for the list is told
                hold_list(self._database, self._settings, line, incident, line.report.watch.end or clock)

    async def _rebuild(self, line: Line, bare: LineReport, seq: int) -> None:
        """Runs the last window again for what the cache held. It adds no fact, so nothing is told twice."""
        assert bare.watch.end is not None
        if found := await self._analyse(line, bare, bare.watch.end, timedelta()):
            fresh = found.report
            tolerances = {name: _filled(own, fresh.tolerances.get(name, own)) for name, own in bare.tolerances.items()}
            report = replace(bare, watch=_filled(bare.watch, fresh.watch), tolerances=tolerances, bare=False)
            await asyncio.to_thread(self._show, line, replace(report, stations=fresh.stations), seq)

    def _show(self, line: Line, report: LineReport, seq: int) -> None:
        facts.show_report(self._database, line.name, report, seq)
        line.report = self._progress[line.name] = report
        self.analysed[line.name] = self._through[line.name] = seq
        self._board.changed()

    async def _is_racing(self, line: Line, clock: datetime, began: float, records_before: int) -> bool:
        """Whether a backlog was still pouring in during the window, which then holds only the start of it."""
        if line.records == records_before or line.last_arrival is None:
            return False
        seconds = max(line.last_arrival - began, 1)
        pace = ((await asyncio.to_thread(self.clock, line.name) or clock) - clock).total_seconds() / seconds
        flooding = (line.records - records_before) / seconds > FLOOD_RECORDS_PER_SECOND
        return pace > (FLOOD_PACE if flooding or self._board.behind else BACKLOG_PACE)

    async def _with_older_history(self, line: Line, report: LineReport) -> LineReport:
        """History that comes after the line went live gets windows of its own, whose incidents are all over."""
        if line.report.start is None or not self._through.get(line.name):  # after a rewind, all is taken in order
            return report
        arrived_after, seq = self._older_through.get(line.name, 0), line.seq
        hours = await asyncio.to_thread(
            records.hours,
            self._database,
            line.name,
            before=line.report.start,
            arrived_after=max(arrived_after, self._through[line.name]),
        )
        clock = line_clock(hours, None)
        if clock is None or sum(parts for _, parts in hours) < OLDER_HISTORY_PARTS:
            return report
        older, windows = await asyncio.to_thread(facts.load_report, self._database, line.name, "older"), []
        if older.watch.end and older.watch.end > hours[0][0]:  # else it goes on from the last piece
            older = LineReport()
        for end in window_ends(hours, clock, self._schedule):
            if found := await self._analyse(line, older, end, self._schedule.lookback / 2):
                windows.append((_all_over(older), found._replace(report=_all_over(found.report))))
                older = found.report
        if not windows:
            return report
        ended = {incident.id: incident for incident in _all_over(older).watch.incidents}
        incidents = (*ended.values(), *(incident for incident in report.watch.incidents if incident.id not in ended))
        codes = {code: replace(state, jumped=False) for code, state in older.watch.codes.items()} | report.watch.codes
        merged = replace(report, watch=replace(report.watch, codes=codes, incidents=incidents))
        await asyncio.to_thread(facts.save_older, self._database, line.name, windows, older, merged, seq)
        self._progress[line.name], self._older_through[line.name] = merged, seq
        return merged

    async def _keep(self, line: Line, before: LineReport, found: Found, shown: int | None) -> None:
        try:
            stock = partial(with_stock, self._database, self._settings, line.name, all_recent=shown is not None)
            found = await asyncio.to_thread(stock, found)
        except Exception:  # the alert must go out all the same, and whoever asks for the list is told
            log.exception("On line %s, the list of held components could not be brought up to date", line.name)
        news = await asyncio.to_thread(facts.save_report, self._database, line.name, before, found, shown)
        self._progress[line.name] = found.report
        for event in news:
            log.info("%s on line %s, code %s: %s", event.event, line.name, event.code, event.sentence)

    async def _analyse(self, line: Line, before: LineReport, end: datetime, ranking_age: timedelta) -> Found | None:
        began = time.monotonic()
        try:
            source = (self._database, self._settings, line.name)
            known = marks_from(line.marks), before.incidents
            start, window = await asyncio.to_thread(read_job, *source, end, ranking_age, *known)
            seconds = self._schedule.timeout.total_seconds()
            found = await self._workers.run(analyse_window, before, window, seconds=seconds)
        except Exception as error:
            line.window_failed(f"the window to {end:%Y-%m-%d %H:%M}", error)
            return None
        line.failure = None
        line.windows["finished"] += 1
        timing = {"finished": datetime.now(UTC), "seconds": time.monotonic() - began}
        return found._replace(report=replace(found.report, start=start, **timing))


def _filled(bare: Watch, fresh: Watch) -> Watch:
    """The facts, with the leads and charts of a window that was run again."""
    codes = {
        code: replace(bare.codes.get(code, own), defect=own.defect, ranked_at=own.ranked_at)
        for code, own in fresh.codes.items()
    }
    causes = {own.id: own.cause for own in fresh.incidents}
    incidents = (
        replace(own, cause=replace(own.cause, profile=drawn.profile, timeline=drawn.timeline))
        for own in bare.incidents
        for drawn in [own.cause if own.cause.profile else causes.get(own.id, own.cause)]
    )
    return replace(bare, codes=bare.codes | codes, incidents=tuple(incidents))


def _all_over(report: LineReport) -> LineReport:
    """Where history stops, so do its incidents."""
    end = report.watch.end

    def ended(incident: Incident) -> Incident:
        # One in a component may have its end already, and run only for the stock.
        stopped = {
            own.number: replace(own, ended=end) if own.absence else replace(own, until=end, hold_until=end, ended=end)
            for own in incident.running
        }
        exposures = tuple(stopped.get(own.number, own) for own in incident.exposures)
        return replace(incident, exposures=exposures, closed=incident.closed or end, shifting=False)

    watches = {name: replace(own, incidents=tuple(map(ended, own.incidents))) for name, own in report.watches.items()}
    return replace(report, watch=watches[None], tolerances={name: own for name, own in watches.items() if name})


def read_job(
    database: Database,
    settings: Settings,
    line: str,
    end: datetime,
    ranking_age: timedelta = timedelta(),
    marks: tuple[Mark, ...] = (),
    incidents: Iterable[Incident] = (),
) -> tuple[datetime, WindowJob]:
    """The start of the window that ends at `end`, and all that a worker needs for it. Blocks."""
    schedule = settings.windows
    earliest = end - schedule.reach
    start = schedule.start(end, records.failure_times(database, line, earliest, end, ENOUGH_FAILURES))
    span = records.read_window(database, line, start, end, most_parts(database, line, schedule.max_parts))
    values = (own.values for incident in incidents for own in incident.exposures)
    span = completed(database, settings, line, span, [name for own in values for name in names_of(own)])
    delays = records.station_delays(database, line, start)
    limited = {name: measure for name, measure in settings.measures.items() if measure.has_limits}
    return start, WindowJob(span, settings.options(line), schedule.every, ranking_age, marks, delays, limited)

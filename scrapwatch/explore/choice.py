"""Which of a line's parts the reader has chosen, and what happened in that time."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from analysis.causes.wording import bad_values
from analysis.clock import LEAP
from analysis.explore.part_rows import PartRows
from analysis.explore.periods import Periods, Step, periods_of, start_of
from analysis.explore.yields import Spans
from analysis.selection import PartTest
from scrapwatch.engine.board import Line
from scrapwatch.engine.ledger import Ledger
from scrapwatch.public import exploring
from storage.database import Database
from storage.dating import EARLIEST, TICK
from storage.notes import list_notes

USUAL_SPAN, USUAL_PARTS = timedelta(days=14), 100_000  # whichever is less
JUST_AFTER = timedelta(hours=8)  # a change that was noted after the newest part is marked too


@dataclass(frozen=True, kw_only=True)
class Asked:
    since: datetime | None = None
    until: datetime | None = None
    last: timedelta | None = None  # in place of `since`
    where: tuple[PartTest, ...] = ()
    by: Step | None = None
    split: str | None = None


def newest_part(line: Line, ledger: Ledger) -> datetime | None:
    """A stray record of today does not count as the end of an old history."""
    if not ledger.slices:
        return None
    last, clock = ledger.slices[-1].last, line.report.watch.end
    return clock if clock and last - clock > LEAP and not line.catching_up else last


def chosen_parts(
    line: Line, ledger: Ledger, asked: Asked, names: Collection[str] = ()
) -> tuple[exploring.Choice, PartRows, Periods]:
    since, until = _span(line, ledger, asked)
    rows = ledger.read(since, until, {*names, *filter(None, [asked.split])}, asked.where)
    periods = periods_of(rows.time, ledger.options, asked.by)
    choice = exploring.Choice(
        line=line.name,
        timezone=ledger.options.timezone or "UTC",
        since=since,
        until=until,
        where=list(map(str, asked.where)),
        by=periods.step,
        split=asked.split,
        faults=ledger.faults,
    )
    return choice, rows, periods


def _span(line: Line, ledger: Ledger, asked: Asked) -> tuple[datetime, datetime]:
    """One that is counted back begins with a whole hour or day, and not before the first part."""
    newest = newest_part(line, ledger) or datetime.now(UTC)
    until = asked.until or max(newest, asked.since or newest) + TICK
    if asked.since:
        return asked.since, until
    since = until - min(asked.last or USUAL_SPAN, until - EARLIEST)
    parts = 0
    for own in reversed(ledger.between(since, until)):
        if (parts := parts + own.parts) > USUAL_PARTS and not asked.last:
            since = max(since, own.first)
            break
    if ledger.slices and ledger.slices[0].first < until:
        since = max(since, ledger.slices[0].first)
    return start_of(since, "day" if until - since > timedelta(days=3) else "hour", ledger.options), until


def troubles(line: Line) -> Spans:
    """The times of the causes that had a beginning."""
    exposures = (own for incident in line.incidents() if not incident.dismissed for own in incident.exposures)
    return [(own.onset, own.until or own.ended) for own in exposures if own.onset]


def time_marks(database: Database, line: Line, since: datetime, until: datetime) -> list[exploring.TimeMark]:
    """The notes, and when each cause began, was fixed and ended; in order."""
    notes = list_notes(database, line.name)
    marks = [exploring.TimeMark(time=own.at, kind="note", sentence=own.text, note=own.id) for own in notes]
    for incident in (own for own in line.incidents() if not own.dismissed):
        for own in incident.exposures:
            name = f"{incident.code}: {bad_values(own.values)}"
            events = [(own.onset, "cause", "began") if own.onset else (own.found, "cause", "was found")]
            events += [(fix.fixed_at, "fix", "was marked fixed") for fix in own.fixes]
            events += [(own.until, "end", "ended")] if own.until and not own.fixes else []
            marks += [
                exploring.TimeMark(time=time, kind=kind, sentence=f"{name} {what}", incident=incident.id)
                for time, kind, what in events
            ]
    return sorted((mark for mark in marks if since <= mark.time < until), key=lambda mark: mark.time)

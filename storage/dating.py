"""The time that a record counts at: its own, unless its station's clock cannot be right.

That is settled on arrival and for good. A date that was a month ahead does not come true by waiting a month.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from storage.database import Cursor
from storage.row import Row

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)  # a controller whose clock was never set gives 1970 or 1980
CLOCK_SKEW = timedelta(minutes=15)
LARGEST_ZONE = timedelta(hours=15)  # a whole line may label its local time as UTC
RECENT_ARRIVALS = 100_000
TICK = timedelta(microseconds=1)  # the least that stored times can differ by


def date_rows(cursor: Cursor, rows: Sequence[Row], arrived: datetime) -> None:
    """Sets `dated` on each misdated row, to the time that its line had reached when it came."""
    latest = arrived + CLOCK_SKEW
    # A historian has a clock of its own, and says nothing about how far the parts' records have come.
    doubtful = {(row.line, not row.part) for row in rows if not row.dated and not EARLIEST <= row.time <= latest}
    by_line = defaultdict(list)
    for row in rows if doubtful else ():
        by_line[row.line, not row.part].append(row)
    for line in doubtful:
        _date_line(cursor, by_line[line], arrived)


def _date_line(cursor: Cursor, rows: list[Row], arrived: datetime) -> None:
    query = """
        SELECT station, arg_max(epoch(time) - epoch(arrived), seq),
               min(epoch(arrived) - epoch(time)) FILTER (time = dated)
        FROM records WHERE line = ? AND (part = '') = ? AND seq > ? GROUP BY station"""
    recent = cursor.execute(query, [rows[0].line, not rows[0].part, rows[0].seq - RECENT_ARRIVALS]).fetchall()
    leads = {station: lead for station, lead, _ in recent}
    leads |= {row.station: (row.time - arrived).total_seconds() for row in rows}
    on_time = {station for station, lead in leads.items() if abs(lead) <= CLOCK_SKEW.total_seconds()}

    def plausible(row: Row) -> bool:
        contradicted = len(on_time) > (row.station in on_time)
        return EARLIEST <= row.time <= arrived + (CLOCK_SKEW if contradicted else LARGEST_ZONE)

    delays = [max(delay, 0) for _, _, delay in recent if delay is not None]
    first = next((min(row.time, arrived) for row in rows if plausible(row)), arrived)
    clock = arrived - timedelta(seconds=min(delays)) if delays else first
    for row in rows:
        if plausible(row):
            clock = max(clock, min(row.time, arrived))
        elif not row.dated:  # one that is put back after a retraction keeps its date
            row.dated = clock = clock + TICK  # which keeps misdated records in their order

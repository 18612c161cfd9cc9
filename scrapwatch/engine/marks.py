"""Takes what an engineer says about an incident: checks it, works out what it is about, and stores it."""

import math
import threading
from datetime import UTC, datetime

import pandas as pd

from analysis.causes.wording import bad_values
from analysis.incident import Exposure, Incident, standing
from analysis.watch.marks import with_marks
from analysis.zones import moment, zone_of
from scrapwatch.engine.board import Line
from scrapwatch.engine.facts import load_incidents
from scrapwatch.engine.hold_lists import hold_list
from scrapwatch.engine.rows import marks_from
from scrapwatch.errors import UsageError
from scrapwatch.public.types import NewMark
from scrapwatch.settings import Settings
from storage.database import Database
from storage.dating import EARLIEST
from storage.findings import StoredMark, add_mark
from storage.holds import list_holds

LONGEST_COMMENT = 2000
SERIALS_NAMED = 5

_turn = threading.Lock()  # so that the second click of two sees the first


def find_incident(database: Database, line: Line, name: str) -> Incident | None:
    """With its marks, however old it is. Blocks."""
    known = [own for own in line.report.incidents if own.id == name] or load_incidents(database, line.name, name)
    return with_marks(known[0], line.standing_marks()) if known else None


def take_mark(
    database: Database, settings: Settings, line: Line, incident: Incident, asked: NewMark, clock: datetime
) -> Incident:
    """Returns the incident with the mark. One that neither changes nor says anything new is not stored.

    Blocks. Raises UsageError.
    """
    comment = asked.comment.replace("\r\n", "\n").strip()
    if len(comment) > LONGEST_COMMENT:
        raise UsageError(f"a comment may have {LONGEST_COMMENT:,} characters, and this one has {len(comment):,}")
    at = asked.at and asked.at.replace(tzinfo=asked.at.tzinfo or zone_of(settings.options(line.name).timezone))
    if at and not EARLIEST <= at <= max(clock, datetime.now(UTC)):
        raise UsageError(f"the time must lie between {EARLIEST.year} and now")
    if unknown := set(asked.exposures) - {own.number for own in incident.exposures}:
        raise UsageError(f"this incident has no exposure {min(unknown)}")
    listed = hold_list(database, settings, line, incident, clock).both if asked.action == "release" else None

    with _turn:
        before, earlier = with_marks(incident, line.standing_marks()), line.marks
        number = max((own.id for own in earlier), default=0) + 1
        mark = StoredMark(
            number, line.name, incident.id, asked.action, comment, datetime.now(UTC), clock, name=asked.name
        )
        mark = _with_details(mark, asked, at and at.astimezone(UTC), before, line)
        released = [] if listed is None else _released(database, line, asked, at, listed)
        undoing = any(own.id == mark.undoes for own in line.standing_marks())
        changes = released or undoing or with_marks(incident, standing(marks_from([*earlier, mark]))) != before
        said = {"", *(own.comment for own in earlier if (own.incident, own.action) == (incident.id, mark.action))}
        if changes or comment not in said:
            line.marks += (add_mark(database, mark, released),)
        incident = with_marks(incident, line.standing_marks())
    if asked.action in ("start", "limit"):  # it may reach further back than windows do
        hold_list(database, settings, line, incident, clock)
    return incident


def _with_details(mark: StoredMark, asked: NewMark, at: datetime | None, incident: Incident, line: Line) -> StoredMark:
    named = [own for own in incident.exposures if own.number in asked.exposures]
    about = named or incident.running or list(incident.exposures)
    if asked.action == "reject":
        return mark._replace(whole_feature=asked.whole_feature)
    if asked.action == "undo":
        if not any((own.id, own.incident) == (asked.undoes, incident.id) for own in line.marks):
            raise UsageError("`undoes` must be the id of one of this incident's marks")
        return mark._replace(undoes=asked.undoes)
    if asked.action == "fixed":
        about, mark = [own for own in about if _can_be_fixed(own, at, named=bool(named))], mark._replace(at=at)
        if early := next((own.onset for own in about if at and own.onset and at < own.onset), None):
            raise UsageError(f"the fix cannot lie before the cause's start, {moment(early)}")
    elif asked.action == "start":
        if at is None:
            raise UsageError("give the time of the start, as `at`")
        if at > (end := min(own.until or mark.line_time for own in about)):
            raise UsageError(f"the start cannot lie after {moment(end)}")
        mark = mark._replace(at=at)
    elif asked.action == "limit":
        _check_limit(about, [limit for limit in (asked.below, asked.above) if limit is not None])
        mark = mark._replace(below=asked.below, above=asked.above)
    else:
        return mark
    return mark._replace(exposures=[own.number for own in about])


def _can_be_fixed(exposure: Exposure, at: datetime | None, *, named: bool) -> bool:
    """A page that has been open for long must not start a check anew, or put one in place of its proof."""
    fix = exposure.fix
    if fix and (fix.state == "verified" or at == fix.fixed_at):
        return False
    if at is None:
        return not exposure.ended and not exposure.fixing
    return named or not exposure.ended


def _check_limit(about: list[Exposure], limits: list[float]) -> None:
    if len(about) > 1:
        raise UsageError("say which of the exposures the limit is for")
    if (first := about[0].conditions[0]).below is None and first.above is None:
        raise UsageError(f"{bad_values([first])} is no range of numbers, so it has no limit")
    if not limits or not all(map(math.isfinite, limits)):
        raise UsageError("give the limit as a number in `below`, `above` or both")


def _released(
    database: Database, line: Line, asked: NewMark, at: datetime | None, listed: pd.DataFrame
) -> list[tuple[str, datetime]]:
    if asked.release == "named":
        if unknown := sorted(set(asked.parts) - set(listed["part"])):
            more = f" and {len(unknown) - SERIALS_NAMED:,} more" * (len(unknown) > SERIALS_NAMED)
            raise UsageError(f"the hold list does not have {', '.join(unknown[:SERIALS_NAMED])}{more}")
        if not asked.parts:
            raise UsageError("name the parts to release")
        listed = listed[listed["part"].isin(asked.parts)]
    elif asked.parts:
        raise UsageError(f"name parts, or release {asked.release} ones, but not both at once")
    elif asked.release == "unexposed":
        listed = listed[~listed["exposed"]]
    if asked.exposures:
        listed = listed[listed["exposure"].isin(asked.exposures)]
    if at:
        listed = listed[listed["added"] <= at]
    # Read again, since another release may have come while the records were read.
    marks = [own.id for own in line.standing_marks()]
    now = pd.concat(
        list_holds(database, line.name, asked.incident, marks, components=own).to_pandas() for own in (False, True)
    )
    still = listed.merge(now.loc[now["mark"].isna(), ["part", "first_seen"]])
    return list(zip(still["part"], still["first_seen"], strict=True))

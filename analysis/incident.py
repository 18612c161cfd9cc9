"""What a line's watch remembers between windows. The monitor stores it as JSON, so a new field needs a default."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from analysis.findings import Cause, Defect, Event, Rate

Action = Literal["acknowledge", "reject", "defining", "fixed", "restore"]  # the last undoes a dismissal
DISMISSALS = frozenset({"reject", "defining"})


class Mark(Struct, frozen=True):
    """What an engineer said about an incident, and the line's own time at that moment."""

    incident: str
    action: Action
    line_time: datetime


def standing(marks: Iterable[Mark]) -> list[Mark]:
    """In order, without the dismissals that were undone and the undoings that were overruled."""
    kept: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: mark.line_time):
        if mark.action == "restore" or mark.action in DISMISSALS:
            overruled = DISMISSALS if mark.action == "restore" else {"restore"}
            kept = [old for old in kept if old.incident != mark.incident or old.action not in overruled]
        kept.append(mark)
    return kept


class FixCheck(Struct, frozen=True, kw_only=True):
    """The failure rate before and after a fix, and what the difference shows so far."""

    fixed_at: datetime
    state: Literal["waiting", "verified", "reopened"]
    before: Rate
    after: Rate
    parts_needed: int  # about how many more, while waiting
    sentence: str


class Incident(Struct, frozen=True, kw_only=True):
    """One cause of one error code, from its first alert until it is gone, however its twins trade places."""

    id: str  # letters and digits, unique in its line
    code: str
    feature: str  # its name in alerts, which stays while the incident is open
    cause: Cause  # as the latest window saw it
    opened: datetime
    closed: datetime | None = None
    shifting: bool = False  # its values are moving into the bad range
    fix: FixCheck | None = None
    alerted: datetime | None = None  # when it last raised `new_cause`
    clearest: Cause | None = None  # as the window with the most evidence saw it: what its end is judged against
    told_levels: tuple[str, ...] = ()  # the bad levels that its alerts have named
    dismissed: bool = False  # closed by an engineer's word or as the check's own, and not by its end


class CodeWatch(Struct, frozen=True, kw_only=True):
    defect: Defect  # with the last ranking that could be made
    ranked_at: datetime | None = None
    recent: Rate | None = None  # of the newest parts
    usual: Rate | None = None  # of the parts before them
    jumped: bool = False  # `recent` is above `usual` by more than chance
    rank_shift_at: datetime | None = None
    seen_defining: tuple[str, ...] | None = None  # lately; None until there were failures enough to tell
    defining_at: dict[str, datetime] = {}  # when each of those last showed itself so
    searched_at: datetime | None = None
    searched_on: str = ""  # changes whenever the search has something new to go on
    rejected: tuple[str, ...] = ()  # features that an engineer said are no cause
    marked_defining: tuple[str, ...] = ()  # features that an engineer said are the check's own


class Watch(Struct, frozen=True, kw_only=True):
    """A line as its latest window left it."""

    end: datetime | None = None
    codes: dict[str, CodeWatch] = {}
    incidents: tuple[Incident, ...] = ()  # the open ones, and a bounded number of those closed lately
    first_pass: Rate | None = None  # the newest finished parts, and those of them that failed any check


class Outcome(Struct, frozen=True):
    watch: Watch
    events: tuple[Event, ...]

"""What a line's watch remembers between windows. scrapwatch/engine/rows.py says how it is stored."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from analysis.findings import Absence, Cause, Condition, Defect, Driver, Effect, Event, Rate

Action = Literal["acknowledge", "fixed", "reject", "defining", "start", "limit", "release", "restore", "undo"]
State = Literal["open", "acknowledged", "checking", "returned", "verified", "gone", "rejected", "defining"]
DISMISSALS = frozenset({"reject", "defining"})
CLOSED_KEPT = 100
Values = tuple[Condition, ...]  # a part has them when all hold


class Mark(Struct, frozen=True, kw_only=True):
    """What an engineer said about an incident."""

    id: int  # later marks have higher ones
    incident: str
    action: Action
    line_time: datetime  # the line's own time at that moment
    exposures: tuple[int, ...] = ()  # the numbers of those that it is about
    at: datetime | None = None  # when the fix was made, if not at `line_time`; or the start
    below: float | None = None  # the limit
    above: float | None = None
    whole_feature: bool = False  # a rejection of all the feature's values
    undoes: int | None = None  # `undo` takes back this mark, and `restore` every dismissal


def standing(marks: Iterable[Mark]) -> list[Mark]:
    """In order, without those that were taken back."""
    kept: list[Mark] = []
    undone, restored = set(), set()
    for mark in sorted(marks, key=lambda mark: -mark.id):
        if mark.id not in undone and not (mark.action in DISMISSALS and mark.incident in restored):
            kept.append(mark)
            undone.add(mark.undoes)
            restored |= {mark.incident} if mark.action == "restore" else set()
    return kept[::-1]


class FixCheck(Struct, frozen=True, kw_only=True):
    """The failure rate before and after a fix, and what the difference shows so far."""

    mark: int
    fixed_at: datetime
    state: Literal["waiting", "verified", "reopened"]
    before: Rate
    after: Rate
    parts_needed: int  # about how many more, while waiting; 0 where more such parts would not tell
    sentence: str


class Exposure(Struct, frozen=True, kw_only=True):
    """One bad carrier, lot or range, from its start to its end. Times are those of the station that recorded it."""

    number: int  # within its incident
    conditions: Values  # as the parts show them
    alerted_as: Values
    held_values: Values  # with a margin for the uncertainty of a limit
    station: str | None  # None where it is dated by any record of a part
    found: datetime
    since: datetime | None  # its first part; None where it was there before the parts that are known
    until: datetime | None = None  # its last
    hold_from: datetime  # the same two with their margins
    hold_until: datetime | None = None
    ended: datetime | None = None  # the window that showed it
    absence: Absence | None = None  # None also where a wider exposure took its place
    effect: Effect
    exposed: Rate
    others: Rate
    sentence: str = ""
    fixes: tuple[FixCheck, ...] = ()
    start: datetime | None = None  # as an engineer set it
    limit: Condition | None = None  # likewise

    @property
    def values(self) -> Values:
        return (self.limit, *self.conditions[1:]) if self.limit else self.conditions

    @property
    def onset(self) -> datetime | None:
        return self.start or self.since

    @property
    def held_from(self) -> datetime:
        return self.start or self.hold_from

    @property
    def fix(self) -> FixCheck | None:
        return self.fixes[-1] if self.fixes else None

    @property
    def fixing(self) -> bool:
        return self.fix is not None and self.fix.state == "waiting"


class Incident(Struct, frozen=True, kw_only=True):
    """The exposures of one feature that cause one error code, however the feature's twins trade places."""

    id: str  # letters and digits, unique in its line
    code: str
    feature: str  # its name in alerts, which stays
    cause: Cause  # its running exposures taken together, or all of them once it is closed
    exposures: tuple[Exposure, ...]
    withdrawn: tuple[Exposure, ...] = ()  # found in windows that were taken back, and not found again
    opened: datetime
    closed: datetime | None = None
    alerted: datetime  # when it last raised `new_cause`
    answered_mark: int = 0  # marks up to this one came before that alert
    acknowledged: bool = False  # by a mark since then
    told_links: tuple[Driver, ...] = ()  # of all the chains that its cause has had, since links come and go
    shifting: bool = False  # its values are moving into the bad range
    # By an engineer's word on its exposures, on the feature or on the check; or as the check's own by its limits.
    dismissed: Literal["values", "feature", "defining", "limits"] | None = None

    @property
    def running(self) -> list[Exposure]:
        return [exposure for exposure in self.exposures if exposure.ended is None]

    @property
    def names(self) -> set[str]:
        """Its feature, with twins."""
        return {self.feature, *self.cause.features}

    @property
    def fix(self) -> FixCheck | None:
        """The check of the latest fix. Where that was of several exposures, the one that fares worst."""
        order = ("verified", "waiting", "reopened")
        fixes = (exposure.fix for exposure in self.exposures if exposure.fix)
        return max(fixes, key=lambda fix: (fix.mark, order.index(fix.state), fix.parts_needed), default=None)

    @property
    def state(self) -> State:
        if self.dismissed:
            return "rejected" if self.dismissed in ("values", "feature") else "defining"
        if self.closed:
            last = max(self.exposures, key=lambda own: (own.until or own.found, own.number), default=None)
            return "verified" if last and last.fix and last.fix.state == "verified" else "gone"
        unfixed = [own for own in self.running if not own.fixing]
        if not unfixed:
            return "checking"
        return "acknowledged" if self.acknowledged else "returned" if any(own.fix for own in unfixed) else "open"


def remembered(incidents: Collection[Incident]) -> tuple[Incident, ...]:
    """The open ones, those closed lately, and the dismissed ones, which are what keeps their causes quiet."""
    closed = sorted((own.closed, own.id) for own in incidents if own.closed and not own.dismissed)
    forgotten = {name for _, name in closed[:-CLOSED_KEPT]}
    kept = (incident for incident in incidents if incident.id not in forgotten)
    return tuple(sorted(kept, key=lambda incident: (incident.opened, incident.code, incident.feature)))


class CodeWatch(Struct, frozen=True, kw_only=True):
    defect: Defect  # with the last ranking that could be made
    ranked_at: datetime | None = None
    ranked_failures: int = 0  # and open causes, at that time
    ranked_causes: int = 0
    importance_shift_at: datetime | None = None
    recent: Rate | None = None  # of the newest parts
    usual: Rate | None = None  # of the parts before them
    jumped: bool = False  # `recent` is significantly above `usual`
    rank_shift_at: datetime | None = None
    seen_defining: tuple[str, ...] | None = None  # lately; None until there were failures enough to tell
    defining_at: dict[str, datetime] = {}  # when each of those last showed itself so
    traced_at: datetime | None = None  # when its chains and observations were last worked out
    searched_on: str = ""  # changes whenever the search has something new to go on


class Watch(Struct, frozen=True, kw_only=True):
    """A line as its latest window left it."""

    end: datetime | None = None
    codes: dict[str, CodeWatch] = {}
    incidents: tuple[Incident, ...] = ()  # see `remembered`
    first_pass: Rate | None = None  # the newest finished parts, and those of them that failed any check


class Outcome(Struct, frozen=True):
    watch: Watch
    events: tuple[Event, ...]

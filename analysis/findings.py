"""What the analysis says."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Evidence = Literal["strong", "time-linked"]
Status = Literal["causes found", "nothing proven", "nothing found", "too few failures", "no data"]
Absence = Literal["harmless", "rare"]  # the bad values no longer hurt, or no longer come more than usual
EventKind = Literal[
    "new_cause",
    "new_root",
    "cause_gone",
    "rank_shift",
    "importance_shift",
    "feature_shift",
    "new_defining",
    "driver_shift",
]


class Condition(Struct, frozen=True, kw_only=True):
    """A feature's bad values: one of `levels`, or else under `below` or over `above`.

    Where `above` is less than `below`, the bad values lie between the two. Where `recorded` is given, all that
    matters is whether the part has a value. With `minus`, the limits are on the feature less `times` that one;
    with `by`, on the feature less its `usual` value for the part's level of that one.
    """

    feature: str
    levels: tuple[str, ...] = ()
    below: float | None = None
    above: float | None = None
    recorded: bool | None = None
    minus: str | None = None
    times: float = 1.0
    by: str | None = None
    usual: tuple[tuple[str, float], ...] = ()

    @property
    def features(self) -> tuple[str, ...]:
        return (self.feature,) if self.minus is None else (self.feature, self.minus)

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it takes to tell whether a part is exposed."""
        return self.features if self.by is None else (*self.features, self.by)


class Rate(Struct, frozen=True):
    """Failures among some parts, with a 95% interval for their share."""

    failed: int
    parts: int
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.failed / self.parts if self.parts else 0.0


class Effect(Struct, frozen=True):
    """What a cause did while it was present, in the parts that no other cause accounts for."""

    exposed: Rate
    others: Rate
    share: float  # of all parts, that had the bad values
    usual: float  # the share that counts as their absence

    @property
    def excess(self) -> float:
        """A cause is first seen at its worst, so it is tested at the least that it has shown."""
        return max(self.exposed.low - self.others.share, self.exposed.share / 10)


class Bin(Struct, frozen=True):
    """The failure rate in one range or category of a feature."""

    label: str
    rate: Rate
    exposed: bool


class Period(Struct, frozen=True):
    """The failure rates of exposed and other parts in one stretch of time."""

    start: datetime
    exposed: Rate
    others: Rate


class Driver(Struct, frozen=True):
    """What brings about the bad values of a cause, or of another driver. Its rates are of parts with those values."""

    features: tuple[str, ...]
    evidence: Evidence
    sentence: str
    conditions: tuple[Condition, ...]
    exposed: Rate
    others: Rate
    upstream: tuple["Driver", ...] = ()


class Cause(Struct, frozen=True, kw_only=True):
    """Counts are from all parts between `since` and `until`, never from a sample."""

    features: tuple[str, ...]  # twins, the most likely first
    evidence: Evidence
    sentence: str
    conditions: tuple[Condition, ...]  # a part is exposed when all of them hold
    exposed: Rate
    others: Rate
    scrap_share: float  # of this code's failures
    since: datetime | None  # None where it held from the first part on, or there are no times
    own_station: bool  # measured at the check itself, so perhaps a consequence of the defect
    profile: tuple[Bin, ...] = ()
    timeline: tuple[Period, ...] = ()
    until: datetime | None = None  # None unless later parts show that it ended
    spells: int = 0  # of a time-linked cause: how often its bad values came. Each is one cluster
    upstream: tuple[Driver, ...] = ()
    overlap: str | None = None  # where most of its failures have a larger cause too: its counts without those


class Observation(Struct, frozen=True):
    """A large difference in plain failure rates that is no proven cause."""

    features: tuple[str, ...]  # the one in the sentence, then those that differ for the same reason
    sentence: str
    reason: str


class Lead(Struct, frozen=True):
    """A group of twins in a ranking. A ranking has a winner even on noise, so a lead proves nothing."""

    features: tuple[str, ...]
    importance: float


class LeftOut(Struct, frozen=True):
    features: tuple[str, ...]
    reason: str


class Defect(Struct, frozen=True, kw_only=True):
    """The answer for one error code."""

    code: str
    status: Status
    station: str | None  # of its check, where that is known
    failed: int
    passed: int
    defining: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    ranking: tuple[str, ...] = ()  # the features of `leads`, in one list
    leads: tuple[Lead, ...] = ()
    method: str | None = None
    left_out: tuple[LeftOut, ...] = ()
    observations: tuple[Observation, ...] = ()
    cluster: str | None = None  # without a cause: the stretch of time that holds most failures, if one does


class Event(Struct, frozen=True, kw_only=True):
    time: datetime  # the end of the window that raised it
    event: EventKind
    code: str  # the error code, or for `driver_shift` the quality measure
    features: tuple[str, ...]
    evidence: Evidence | None = None
    sentence: str = ""
    incident: str | None = None

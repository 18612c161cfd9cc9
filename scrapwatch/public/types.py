"""The JSON that programs get and send. The manual lists every field, and none may be renamed or taken away."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class Rate(Struct, kw_only=True):
    failed: int
    parts: int
    low: float
    high: float


class Condition(Struct, kw_only=True):
    feature: str
    levels: list[str]
    below: float | None
    above: float | None
    recorded: bool | None
    minus: str | None
    times: float
    by: str | None
    usual: list[tuple[str, float]]


class Bin(Struct, kw_only=True):
    label: str
    rate: Rate
    exposed: bool


class Period(Struct, kw_only=True):
    start: datetime
    exposed: Rate
    others: Rate


class Driver(Struct, kw_only=True):
    features: list[str]
    evidence: str
    sentence: str
    conditions: list[Condition]
    exposed: Rate
    others: Rate
    upstream: list["Driver"]


class Cause(Struct, kw_only=True):
    features: list[str]
    evidence: str
    sentence: str
    conditions: list[Condition]
    exposed: Rate
    others: Rate
    scrap_share: float
    since: datetime | None
    until: datetime | None
    own_station: bool
    spells: int
    profile: list[Bin]
    timeline: list[Period]
    upstream: list[Driver]
    overlap: str | None


class Fix(Struct, kw_only=True):
    mark: int
    fixed_at: datetime
    state: str
    before: Rate
    after: Rate
    parts_needed: int
    sentence: str


class OpenCause(Cause, kw_only=True):
    incident: str
    opened: datetime
    fixed: bool
    fix: Fix | None


class Lead(Struct, kw_only=True):
    features: list[str]
    importance: float


class LeftOut(Struct, kw_only=True):
    features: list[str]
    reason: str


class Observation(Struct, kw_only=True):
    features: list[str]
    sentence: str
    reason: str


class Defect(Struct, kw_only=True):
    line: str
    code: str
    status: str
    station: str | None
    failed: int
    passed: int
    defining: list[str]
    causes: list[Cause]
    ranking: list[str]
    leads: list[Lead]
    method: str | None
    ranked_at: datetime | None
    left_out: list[LeftOut]
    observations: list[Observation]
    cluster: str | None


class Exposure(Struct, kw_only=True):
    number: int
    values: str
    conditions: list[Condition]
    station: str | None
    found: datetime
    since: datetime | None
    until: datetime | None
    hold_from: datetime
    hold_until: datetime | None
    exposed: Rate
    others: Rate
    sentence: str
    fixes: list[Fix]


class HoldReason(Struct, kw_only=True):
    reason: str
    held: int
    released: int
    first_added: datetime
    last_added: datetime


class HoldList(Struct, kw_only=True):
    held: int
    released: int
    reasons: list[HoldReason]
    sentence: str
    last_added: datetime | None
    components_held: int
    components_released: int
    components_sentence: str | None


class HeldPart(Struct, kw_only=True):
    part: str
    first_seen: datetime
    passed: datetime
    exposure: int
    added: datetime
    reason: str
    result: str | None
    released_by: int | None


class HeldComponent(HeldPart, kw_only=True):
    line: str
    built_into_line: str | None
    built_into: str | None


class Mark(Struct, kw_only=True):
    id: int
    line: str
    incident: str
    action: str
    name: str
    comment: str
    time: datetime
    line_time: datetime
    exposures: list[int]
    at: datetime | None
    below: float | None
    above: float | None
    whole_feature: bool
    undoes: int | None
    released: int
    undone: bool
    sentence: str


class NewMark(Struct, kw_only=True, forbid_unknown_fields=True):
    line: str
    incident: str
    action: Literal["acknowledge", "fixed", "reject", "defining", "start", "limit", "release", "restore", "undo"]
    name: str = ""
    comment: str = ""
    exposures: list[int] = []
    at: datetime | None = None
    below: float | None = None
    above: float | None = None
    whole_feature: bool = False
    undoes: int | None = None
    release: Literal["named", "unexposed", "all"] = "named"
    parts: list[str] = []


class Incident(Struct, kw_only=True):
    line: str
    id: str
    code: str
    feature: str
    state: str
    opened: datetime
    alerted: datetime
    closed: datetime | None
    dismissed: bool
    shifting: bool
    cause: Cause
    exposures: list[Exposure]
    fix: Fix | None
    hold_list: HoldList
    marks: list[Mark]


class Event(Struct, kw_only=True):
    id: int
    line: str
    time: datetime
    event: str
    code: str
    features: list[str]
    evidence: str | None
    sentence: str
    incident: str | None
    active: bool


class CodeCount(Struct, kw_only=True):
    code: str
    failed: int
    passed: int
    recent: Rate | None
    usual: Rate | None
    jumped: bool


class Window(Struct, kw_only=True):
    line: str
    start: datetime | None
    end: datetime
    records: int
    first_pass: Rate | None
    codes: list[CodeCount]


class Send(Struct, kw_only=True):
    id: str
    line: str
    arrived: datetime
    first: datetime
    last: datetime
    records: int


class Share(Struct, kw_only=True):
    line: str
    records: int
    shared: int
    first: datetime
    last: datetime
    findings: list[str]


class Retraction(Struct, kw_only=True):
    id: str
    time: datetime
    send: str | None
    line: str | None
    since: datetime | None
    until: datetime | None
    records: int
    undone: datetime | None

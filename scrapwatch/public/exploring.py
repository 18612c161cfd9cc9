"""The JSON of the plant, a line, a feature and a part. The pages lay out these same answers."""

from datetime import datetime

from msgspec import Struct

from scrapwatch.public.types import Rate


class Yield(Struct, kw_only=True):
    parts: int
    failed: int
    scrapped: int
    pending: int
    first_pass: float | None
    final: float | None


class YieldPeriod(Struct, kw_only=True):
    start: datetime
    end: datetime
    shift: str | None
    counts: Yield
    settled: bool
    lower_limit: float | None
    upper_limit: float | None
    out: bool


class TimeMark(Struct, kw_only=True):
    time: datetime
    kind: str
    sentence: str
    incident: str | None = None
    note: int | None = None


class PlantLine(Struct, kw_only=True):
    line: str
    timezone: str
    concerns: list[str]
    silent_since: datetime | None
    idle: bool
    newest: datetime | None
    day: YieldPeriod | None
    trend: list[YieldPeriod]
    usual_scrap: float | None
    jumped: dict[str, float]
    cost: float | None
    currency: str
    open_incidents: list[str]
    news: list[TimeMark]


class Choice(Struct, kw_only=True):
    line: str
    timezone: str
    since: datetime
    until: datetime
    where: list[str]
    by: str
    split: str | None
    faults: list[str]


class CodeScrap(Struct, kw_only=True):
    code: str
    failed: int
    scrapped: int
    cost: float | None


class LevelYield(Struct, kw_only=True):
    level: str
    counts: Yield
    rate: Rate


class LineYield(Struct, kw_only=True):
    choice: Choice
    counts: Yield
    usual: float | None
    cost: float | None
    currency: str
    periods: list[YieldPeriod]
    codes: list[CodeScrap]
    levels: list[LevelYield]
    marks: list[TimeMark]


class ValuePeriod(Struct, kw_only=True):
    start: datetime
    end: datetime
    parts: int
    low: float | None
    median: float | None
    high: float | None
    failed_median: float | None
    levels: dict[str, int]
    failed_levels: dict[str, int]


class ValueRate(Struct, kw_only=True):
    label: str
    low: float | None
    high: float | None
    mean: float | None
    rate: Rate


class BestRange(Struct, kw_only=True):
    low: float | None
    high: float | None
    inside: Rate
    outside: Rate
    steady: bool
    sentence: str


class Capability(Struct, kw_only=True):
    lower: float | None
    upper: float | None
    outside: int
    cp: float | None
    cpk: float | None
    pp: float | None
    ppk: float | None


class ValueGroup(Struct, kw_only=True):
    variant: str | None
    readings: int
    mean: float | None
    deviation: float | None
    good_mean: float | None
    failed_mean: float | None
    rate: Rate
    rates: list[ValueRate]
    best: BestRange | None
    capability: Capability | None


class Feature(Struct, kw_only=True):
    choice: Choice
    feature: str
    code: str | None
    numeric: bool
    overall: ValueGroup
    variants: list[ValueGroup]
    histogram: list[ValueRate]
    course: list[ValuePeriod]
    marks: list[TimeMark]


class PartRecord(Struct, kw_only=True):
    station: str | None
    time: datetime
    arrived: datetime
    kind: str
    result: list[str]
    values: dict[str, float | str]
    replaced: dict[str, float | str]


class PartValue(Struct, kw_only=True):
    feature: str
    value: float | str
    usual_low: float | None
    usual_high: float | None
    share: float | None
    unusual: bool
    out_of_tolerance: bool


class PartPrediction(Struct, kw_only=True):
    measure: str
    value: float
    low: float
    high: float
    out_of_tolerance: bool
    measured: float | None


class PartLink(Struct, kw_only=True):
    role: str
    line: str
    part: str
    time: datetime
    replaced: bool


class PartHold(Struct, kw_only=True):
    line: str
    incident: str
    code: str
    reason: str
    added: datetime
    released: bool


class Sighting(Struct, kw_only=True):
    line: str
    timezone: str
    first_seen: datetime
    last_seen: datetime
    state: str


class PartTrace(Struct, kw_only=True):
    part: Sighting
    records: list[PartRecord]
    values: list[PartValue]
    predictions: list[PartPrediction]
    holds: list[PartHold]
    components: list[PartLink]
    built_into: list[PartLink]


class SerialSearch(Struct, kw_only=True):
    serial: str
    parts: list[Sighting]
    trace: PartTrace | None
    similar: list[str]
    faults: list[str]

"""Predictions and tools as programs get them. The manual lists every field, and none may be renamed."""

from datetime import datetime

from msgspec import Struct

from analysis.quality.options import Measure
from analysis.quality.tool_life import PartsLeft
from scrapwatch.engine.board import Line
from scrapwatch.wording.tools import parts_left
from storage.predictions import StoredPrediction


class Prediction(Struct, kw_only=True):
    stopped_fitting: bool
    line: str
    part: str
    measure: str
    time: datetime
    value: float
    low: float
    high: float
    out_of_tolerance: bool | None
    chance_out_of_tolerance: float | None
    unusual: bool
    measured: float | None


class Tool(Struct, kw_only=True):
    line: str | None
    measure: str
    tool: str
    age: int
    parts_left: int
    low: int
    high: int
    due: bool
    limit: float
    settings: dict[str, str]
    sentence: str


def prediction(row: StoredPrediction, line: Line, measure: Measure) -> Prediction:
    trained, live = line.trained.get(row.measure), line.live.get(row.measure)
    stopped, chance = bool(live and live.stopped_fitting), None
    if trained and row.out_of_tolerance is not None and not stopped:
        chance = trained.predictor.chance_outside(row, measure.lower, measure.upper)
    return Prediction(stopped_fitting=stopped, line=line.name, chance_out_of_tolerance=chance, **row._asdict())


def tool(own: PartsLeft, measure: str, line: str | None = None, unit: str | None = None) -> Tool:
    return Tool(
        line=line,
        measure=measure,
        tool=own.tool,
        age=own.age,
        parts_left=own.left,
        low=own.low,
        high=own.high,
        due=own.due,
        limit=own.limit,
        settings=own.settings,
        sentence=parts_left(own, measure, unit),
    )

"""The parts left for the tools that a line is using."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

import numpy as np
from msgspec import Struct, structs

from analysis.errors import AnalysisError
from analysis.parts.assembly import Parts
from analysis.quality.options import Measure
from analysis.quality.tool_changes import tool_feature
from analysis.quality.tool_life import PartsLeft, Wear
from analysis.quality.trained import Trained
from analysis.summary_versions import clashes

MAX_TOOLS = 20  # in use at once
PREDICTED_PARTS = 200  # of each tool
MAE_TO_DEVIATION = np.sqrt(np.pi / 2)


class ToolLives(Struct, frozen=True):
    """By one measure."""

    tools: tuple[PartsLeft, ...] = ()  # the nearest to its end first
    waiting: str | None = None  # why a tool has no forecast
    began: dict[str, datetime] = {}  # by tool, the first part of its present life


def with_tools(measures: Mapping[str, Measure], features: Iterable[str]) -> dict[str, Measure]:
    """The measures that have a limit and a way to tell tools apart."""
    usual = tool_feature(features)
    named = {name: structs.replace(own, tool=own.tool or usual) for name, own in measures.items() if own.has_limits}
    return {name: own for name, own in named.items() if own.tool or own.tool_age}


def tool_lives(parts: Parts, measures: Mapping[str, Measure], trusted: Mapping[str, Trained]) -> dict[str, ToolLives]:
    """The `trusted` predictors stand in for the gauge on parts that were not measured."""
    lives = {}
    for name, measure in with_tools(measures, parts.features).items():
        if name in parts.measured:
            try:
                lives[name] = _lives(parts, name, measure, trusted.get(name))
            except AnalysisError as error:
                lives[name] = ToolLives(waiting=str(error))
    return lives


def _lives(parts: Parts, name: str, measure: Measure, trained: Trained | None) -> ToolLives:
    made = parts.features.notna().any(axis=1).to_numpy()  # a measurement alone is of a part from before the span
    features, measured = parts.features[made], parts.measured[name].to_numpy()[made]
    predicted = np.full(len(measured), np.nan)
    wear = Wear.of(features, measured, measure, predicted)
    if trained:
        usable = np.isnan(measured) & ~clashes(features, trained.predictor.features, trained.summaries)
        for tool in wear.in_use()[-MAX_TOOLS:]:
            rows = tool.rows[usable[tool.rows]]
            rows = rows[:: -(len(rows) // PREDICTED_PARTS + 1)]
            own = trained.predictor.predict(features.iloc[rows].to_dict("records"))
            predicted[rows] = [np.nan if one.unusual else one.value for one in own]
        wear = replace(Wear.of(features, measured, measure, predicted), error=_deviation(trained, wear.limit))
    found, waiting, began, times = [], None, {}, parts.time[made]
    for tool in wear.in_use()[-MAX_TOOLS:]:
        began[tool.name] = times.iloc[tool.rows[0]].to_pydatetime()
        try:
            found.append(wear.parts_left(tool))
        except AnalysisError as error:
            waiting = str(error)
    return ToolLives(tuple(sorted(found, key=lambda one: one.low)), waiting, began)


def _deviation(trained: Trained, limit: float) -> float:
    """Of a prediction near the limit, where a roughness is missed by more than it is on average."""
    error = trained.report.error
    return MAE_TO_DEVIATION * max(error.mae, (error.mape or 0) / 100 * abs(limit))

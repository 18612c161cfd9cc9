"""The work that workers do: Arrow tables in, frozen results out."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from analysis.incident import Mark, Watch
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.when import with_clock
from analysis.quality.advice import Advice, advise
from analysis.quality.live_tools import ToolLives, tool_lives
from analysis.quality.options import Measure
from analysis.quality.predictor import Predictor
from analysis.quality.question import Question
from analysis.quality.tolerance import tolerance_options, tolerance_parts
from analysis.quality.trained import Retraining, Trained
from analysis.selection import counted_parts
from analysis.stations import station_health
from analysis.watch.holds import holds_of
from analysis.zones import times_in
from scrapwatch.engine.line_report import Found, LineReport
from storage.records import Span
from stream.histories import parts_of


@dataclass(frozen=True)
class WindowJob:
    span: Span
    options: Options
    every: timedelta
    ranking_age: timedelta
    marks: tuple[Mark, ...]
    station_delays: dict[str, float]
    limited_measures: dict[str, Measure]


def analyse_window(report: LineReport, window: WindowJob) -> Found:
    from analysis.watch.window import advance  # here, so that only workers load the learning libraries

    made, start, end = parts_of(window.span), window.span.start, window.span.end
    parts = counted_parts(made, window.options.exclude, window.options.timezone)
    step = partial(advance, start=start, end=end, every=window.every, marks=window.marks, again=bool(report.redone))
    step = partial(step, ranking_age=window.ranking_age)
    tolerances = {name: watch for name, watch in report.tolerances.items() if name in window.limited_measures}
    with threadpool_limits(1), times_in(window.options.timezone):
        outcome = step(report.watch, parts, options=window.options)
        events = list(outcome.events)
        for name, measured in tolerance_parts(parts, window.limited_measures).items():
            own = step(tolerances.get(name, Watch()), measured, options=tolerance_options(window.options, name))
            tolerances[name] = own.watch
            events += own.events
    found = LineReport(
        watch=outcome.watch,
        tolerances=tolerances,
        stations=station_health(made, window.station_delays, window.options.station_pattern),
        component_faults=made.components.faults,
        records=len(window.span.records),
        excluded=len(made) - len(parts),
        retests=_retest_share(window.span, made),
        last_mark=max((mark.id for mark in window.marks), default=0),
        redone=report.redone if report.redone and end < report.redone[1] else None,
    )
    return Found(found, events, holds_of(with_clock(parts, window.options), found.incidents))


def _retest_share(span: Span, parts: Parts) -> float:
    records = span.records.select(["part", "station", "time", "dated", "result"])
    judged = records.filter((pc.list_value_length(pc.field("result")) > 0) & (pc.field("dated") >= span.start))
    attempts = len(judged.group_by(["part", "station", "time"]).aggregate([]))
    firsts = len(parts.verdicts[parts.verdicts["time"] >= span.start].drop_duplicates(["row", "station"]))
    return max(1 - firsts / attempts, 0) if attempts else 0.0


def retrain_predictors(
    current: dict[str, Trained], span: Span, measures: dict[str, Measure], options: Options
) -> Retraining:
    from analysis.quality.live import retrain

    with threadpool_limits(1), times_in(options.timezone):
        return retrain(current, counted_parts(parts_of(span), options.exclude, options.timezone), span.end, measures)


def forecast_tools(
    span: Span, measures: dict[str, Measure], trusted: dict[str, Trained], options: Options
) -> dict[str, ToolLives]:
    with threadpool_limits(1):
        return tool_lives(counted_parts(parts_of(span), options.exclude, options.timezone), measures, trusted)


def give_advice(predictors: dict[str, Predictor], question: Question) -> Advice:
    with threadpool_limits(1):
        return advise(predictors, question)

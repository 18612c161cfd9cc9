"""The work that workers do: Arrow tables in, frozen results out."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from analysis.findings import Event
from analysis.incident import Mark, Watch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.quality.options import Measure
from analysis.quality.tolerance import tolerance_options, tolerance_parts
from analysis.quality.trained import Retraining, Trained
from analysis.stations import station_health
from scrapwatch.service.report import Report
from stream.histories import line_history


@dataclass(frozen=True)
class Window:
    records: pa.Table
    end: datetime
    options: Options
    every: timedelta
    ranking_age: timedelta
    marks: tuple[Mark, ...]
    station_delays: dict[str, float]
    limited_measures: dict[str, Measure]


def analyse_window(report: Report, window: Window) -> tuple[Report, list[Event]]:
    from analysis.watch.window import advance  # here, so that only workers load the learning libraries

    parts = assemble(line_history(window.records))
    step = partial(advance, end=window.end, every=window.every, marks=window.marks, ranking_age=window.ranking_age)
    tolerances = {name: watch for name, watch in report.tolerances.items() if name in window.limited_measures}
    with threadpool_limits(1):
        outcome = step(report.watch, parts, options=window.options)
        events = list(outcome.events)
        for name, measured in tolerance_parts(parts, window.limited_measures).items():
            own = step(tolerances.get(name, Watch()), measured, options=tolerance_options(window.options, name))
            tolerances[name] = own.watch
            events += own.events
    stations = station_health(parts, window.station_delays)
    found = replace(report, watch=outcome.watch, tolerances=tolerances, stations=stations)
    return replace(found, records=len(window.records), retests=_retest_share(window.records)), events


def _retest_share(records: pa.Table) -> float:
    """Serial numbers that are used again and again make nearly every verdict a retest, and hide the failures."""
    verdicts = records.select(["part", "station", "time"]).filter(
        pc.list_value_length(records["result"]).cast(pa.bool_())
    )
    attempts, firsts = (len(verdicts.group_by(verdicts.column_names[:keys]).aggregate([])) for keys in (3, 2))
    return 1 - firsts / attempts if attempts else 0.0


def retrain_predictors(
    current: dict[str, Trained], records: pa.Table, end: datetime, measures: dict[str, Measure]
) -> Retraining:
    from analysis.quality.live import retrain

    with threadpool_limits(1):
        return retrain(current, assemble(line_history(records)), end, measures)

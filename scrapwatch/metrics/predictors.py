"""A line's predictors, their newest predictions and its tools as metrics."""

from collections.abc import Mapping
from statistics import fmean

from analysis.quality.options import Measure
from analysis.quality.trained import Trained
from scrapwatch.engine.board import Line
from scrapwatch.engine.line_report import LiveQuality
from scrapwatch.metrics import catalogue as metric
from scrapwatch.metrics.catalogue import Samples
from scrapwatch.metrics.findings import SHOWN_FEATURES

SHOWN_SENSORS = 50


def quality_samples(line: Line, measures: Mapping[str, Measure]) -> Samples:
    for name, trained in line.trained.items():
        labels, measure = (line.name, name), measures.get(name, Measure())
        for side, limit in (("lower", measure.lower), ("upper", measure.upper)):
            if limit is not None:
                yield metric.TOLERANCE(limit, *labels, side)
        yield from _predictor_samples(trained, labels)
        if live := line.live.get(name):
            yield metric.STOPPED_FITTING(live.stopped_fitting, *labels)
            yield from _live_samples(live, trained, labels) if live.newest else ()
    for name, lives in line.tools.items():
        for own in lives.tools:
            yield metric.TOOL_LEFT(own.left, line.name, name, own.tool)
            yield metric.TOOL_LEFT_LOW(own.low, line.name, name, own.tool)
            yield metric.TOOL_LEFT_HIGH(own.high, line.name, name, own.tool)
            yield metric.TOOL_NOTICE(own.notice, line.name, name, own.tool)
            yield metric.TOOL_AGE(own.age, line.name, name, own.tool)


def _predictor_samples(trained: Trained, labels: tuple[str, str]) -> Samples:
    report = trained.report
    yield metric.SKILL(report.skill, *labels)
    yield metric.TRAINED(trained.trained_at.timestamp(), *labels)
    yield metric.KEPT_FEATURES(len(report.kept), *labels)
    for kind, error in (("cross_validated", report.error), ("baseline", report.error_baseline)):
        yield metric.ERROR(error.mae, *labels, kind)
        if error.mape is not None:
            yield metric.MAPE(error.mape, *labels, kind)
    for kept in report.kept[:SHOWN_FEATURES]:
        yield metric.QUALITY_IMPORTANCE(kept.share, *labels, kept.feature)
    for sensor in report.sensors[:SHOWN_SENSORS]:
        yield metric.SENSOR_KEPT(sensor.needed, *labels, sensor.name)


def _live_samples(live: LiveQuality, trained: Trained, labels: tuple[str, str]) -> Samples:
    newest = live.newest[0]
    if newest.out_of_tolerance is not None:  # a constant drawn between the limits would look like good news
        yield metric.PREDICTED(newest.value, *labels)
        yield metric.PREDICTED_LOW(newest.low, *labels)
        yield metric.PREDICTED_HIGH(newest.high, *labels)
        yield metric.OUT_OF_TOLERANCE(fmean(bool(row.out_of_tolerance) for row in live.newest), *labels)
    yield metric.PREDICTED_AT(newest.time.timestamp(), *labels)
    yield metric.TO_MEASURE(live.to_measure, *labels)
    yield metric.UNUSUAL(fmean(row.unusual for row in live.newest), *labels)
    yield metric.LIVE_PARTS(len(live.checked), *labels)
    yield metric.UNMEASURED(live.unmeasured, *labels)
    if live.mae is not None:
        yield metric.MEASURED(live.checked[0].measured or 0.0, *labels)
        yield metric.MEASURED_AT(live.checked[0].time.timestamp(), *labels)
        yield metric.ERROR(live.mae, *labels, "live")
    if live.mape is not None and trained.report.error.mape is not None:
        yield metric.MAPE(live.mape, *labels, "live")

"""What `scrapwatch quality` prints for people."""

import math
from collections.abc import Iterator, Sequence

from analysis.quality.predictor import Prediction
from analysis.quality.report import GOOD_MAPE, Error, Report
from stream.names import counted, listed

FEATURES_SHOWN = 10


def describe(report: Report, unit: str) -> Iterator[str]:
    yield f"{report.measure}: {_verdict(report, unit)}"
    sampled = f" (a sample of {report.available:,})" if report.available > report.parts else ""
    yield f"  Tested on {report.parts:,} rows{sampled} in {report.folds} folds, holding out {report.held_out}."
    yield ""
    errors = [(f"{report.model}, {len(report.kept)} of {report.features} features", report.error)] * report.skill
    errors += [("best model on all features", report.error_all_features), ("always the mean", report.error_baseline)]
    yield from _table(
        [["Predictor", "MAPE", f"MAE {unit}".strip()]]
        + [[name, "-" if own.mape is None else f"{own.mape:.1f}%", _number(own.mae)] for name, own in errors]
    )
    if report.error.mape is None:
        yield f"  {report.measure} comes near or under zero, where a percentage means nothing."
    if report.kept:
        yield ""
        title = f"Kept by {report.ranking}" if report.ranking else "Kept"
        shown = [[item.feature, f"{item.share:.0%}"] for item in report.kept[:FEATURES_SHOWN]]
        yield from _table([[title, "importance"], *shown])
        if len(report.kept) > FEATURES_SHOWN:
            yield f"  and {len(report.kept) - FEATURES_SHOWN:,} more; --json lists them all"
    if report.sensors:
        yield from ("", *_sensors(report, unit))
    if report.left_out:
        yield from ("", *(f"  Left out, {entry.reason}: {listed(entry.features)}" for entry in report.left_out))


def describe_predictions(reports: Sequence[Report], predictions: Sequence[Sequence[Prediction]]) -> Iterator[str]:
    yield "Predictions, with the range that holds nine measurements in ten"
    rows = [["Row", *(title for report in reports for title in (report.measure, "90% range", ""))]]
    for number, own in enumerate(zip(*predictions, strict=True), 1):
        rows.append([str(number), *(cell for one in own for cell in _cells(one))])
    yield from _table(rows)
    if any(one.unusual for own in predictions for one in own):
        yield "  unusual: the part lacks a kept feature or is unlike those in training, so the range may not hold."
    if means := [report.measure for report in reports if not report.skill]:
        yield f"  No skill for {listed(means)}: every part is given the mean."


def _verdict(report: Report, unit: str) -> str:
    if report.only_drifts:
        return "no skill shown. A model follows its drift but not its ups and downs, as an unrelated sensor might."
    if not report.skill:
        return "no skill. On parts they had not seen, no model beat a constant by more than chance."
    ours, mean = _amount(report.error, unit), _amount(report.error_baseline, unit)
    sentence = f"predictions are off by {ours} on average, against {mean} for the mean."
    if report.error.mape is None:
        return sentence
    return f"{sentence} {'Good' if report.good else 'Not good'}: the limit is {GOOD_MAPE:g}%."


def _sensors(report: Report, unit: str) -> Iterator[str]:
    if report.removable:
        ours, whole = _amount(report.error, unit), _amount(report.error_all_features, unit)
        yield f"  Sensors that can be removed: {', '.join(report.removable)}"
        yield f"    The error is {ours} without them, and {whole} with all features."
    else:
        yield "  The predictor uses every sensor."
    for sensor in report.sensors:
        if sensor.needed:
            cost = f"; retrained without it, the error is {_amount(own, unit)}" if (own := sensor.error_without) else ""
            yield f"  Sensor {sensor.name} feeds {counted(len(sensor.kept), 'kept feature')}{cost}."


def _cells(prediction: Prediction) -> tuple[str, str, str]:
    width = prediction.high - prediction.low
    value, low, high = (_number(own, width) for own in (prediction.value, prediction.low, prediction.high))
    return value, f"{low} to {high}", "unusual" * prediction.unusual


def _amount(error: Error, unit: str) -> str:
    return f"{_number(error.mae)} {unit}".strip() if error.mape is None else f"{error.mape:.1f}%"


def _number(value: float, scale: float = 0) -> str:
    """With the decimals that show three digits of `scale`: a diameter of 25.003 must not become 25."""
    scale = abs(scale or value)
    return f"{value:.{min(max(2 - math.floor(math.log10(scale)), 0), 12) if scale else 0}f}"


def _table(rows: list[list[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  " + "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()

"""A predictor's error, what it uses, and its predictions."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from analysis.quality.predictor import Prediction
from analysis.quality.training_report import GOOD_MAPE, Error, TrainingReport
from scrapwatch.plots.predictors import FIGURES
from scrapwatch.wording.blocks import Block, Chart, Section, TableBlock, Text
from scrapwatch.wording.causes import left_out
from storage.predictions import StoredPrediction
from stream.names import counted, listed

FEATURES_SHOWN = 10
UNUSUAL = "unusual: the part lacks a kept feature or is unlike those in training, so the range may not hold."


def predictor_section(report: TrainingReport, unit: str) -> Section:
    return Section(report.measure, verdict(report, unit), [*training(report, unit)])


def verdict(report: TrainingReport, unit: str = "") -> str:
    if report.only_drifts:
        return "no skill shown. A model follows its drift but not its ups and downs, as an unrelated sensor might."
    if not report.skill:
        return "no skill. On parts they had not seen, no model beat a constant by more than chance."
    ours, mean = _amount(report.error, unit), _amount(report.error_baseline, unit)
    sentence = f"predictions are off by {ours} on average, against {mean} for the mean."
    if report.error.mape is None:
        return sentence
    return f"{sentence} {'Good' if report.good else 'Not good'}: the limit is {GOOD_MAPE:g}%."


def training(report: TrainingReport, unit: str = "") -> Iterator[Block]:
    sampled = f" (a sample of {report.available:,})" if report.available > report.parts else ""
    yield Text(
        f"Tested on {report.parts:,} measurements{sampled} in {report.folds} folds, holding out {report.held_out}."
    )
    errors = [(f"{report.model}, {len(report.kept)} of {report.features} features", report.error)] * report.skill
    errors += [("best model on all features", report.error_all_features), ("always the mean", report.error_baseline)]
    rows = [[name, "-" if own.mape is None else f"{own.mape:.1f}%", digits(own.mae)] for name, own in errors]
    yield TableBlock(["Predictor", "MAPE", f"MAE {unit}".strip()], rows, 2)
    if report.error.mape is None:
        yield Text(f"{report.measure} comes near or under zero, where a percentage means nothing.", "note")
    if report.kept:
        rows = [[item.feature, f"{item.share:.0%}"] for item in report.kept[:FEATURES_SHOWN]]
        if rest := report.kept[FEATURES_SHOWN:]:
            rows.append([f"and {len(rest):,} more", f"{sum(item.share for item in rest):.0%}"])
        yield TableBlock([f"Kept by {report.ranking}" if report.ranking else "Kept", "importance"], rows, 1)
    if report.sensors:
        yield from map(Text, _sensors(report, unit))
    yield from map(left_out, report.left_out)
    yield from (Chart(f"{report.measure}: {kind}", partial(draw, report)) for kind, draw in FIGURES.items())


def predictions_section(
    reports: Sequence[TrainingReport],
    predictions: Sequence[list[Prediction]],
    ids: dict[str, list[str]],
    units: Sequence[str],
) -> Section:
    head = ["Row", *ids]
    rows = [[str(at + 1), *(own[at] for own in ids.values())] for at in range(len(predictions[0]))]
    for report, own, unit in zip(reports, predictions, units, strict=True):
        head += [f"{report.measure} {unit}".strip(), "90% range", ""]
        for row, one in zip(rows, own, strict=True):
            row += [*predicted(one), "unusual" * one.unusual]
    blocks: list[Block] = [TableBlock(head, rows, len(head))]
    if any(one.unusual for own in predictions for one in own):
        blocks.append(Text(UNUSUAL, "note warn"))
    if means := [report.measure for report in reports if not report.skill]:
        blocks.append(Text(f"No skill for {listed(means)}: every part is given the mean.", "note warn"))
    return Section("Predictions", "each with the range that holds nine measurements in ten", blocks)


def predicted(prediction: Prediction | StoredPrediction) -> tuple[str, str]:
    """The value, and its range."""
    value, low, high = prediction.value, prediction.low, prediction.high
    return digits(value, high - low), f"{digits(low, high - low)} to {digits(high, high - low)}"


def digits(value: float, scale: float = 0) -> str:
    """With the decimals that show three digits of `scale`: a diameter of 25.003 must not become 25."""
    scale = abs(scale or value)
    return f"{value:.{min(max(2 - math.floor(math.log10(scale)), 0), 12) if scale else 0}f}"


def _sensors(report: TrainingReport, unit: str) -> Iterator[str]:
    if report.removable:
        ours, whole = _amount(report.error, unit), _amount(report.error_all_features, unit)
        yield f"Sensors that can be removed: {', '.join(report.removable)}"
        yield f"The error is {ours} without them, and {whole} with all features."
    else:
        yield "The predictor uses every sensor."
    for sensor in report.sensors:
        if sensor.needed:
            cost = f"; retrained without it, the error is {_amount(own, unit)}" if (own := sensor.error_without) else ""
            yield f"Sensor {sensor.name} feeds {counted(len(sensor.kept), 'kept feature')}{cost}."


def _amount(error: Error, unit: str) -> str:
    return f"{digits(error.mae)} {unit}".strip() if error.mape is None else f"{error.mape:.1f}%"

"""A predictor's error, how well its skill is proven, and what it uses."""

import math
from collections.abc import Iterator

from analysis.quality.options import BLEND, Measure
from analysis.quality.predictor import Interval
from analysis.quality.training_report import GOOD_MAPE, GOOD_SHARE, Dependence, Error, TrainingReport
from analysis.vocabulary import listed
from scrapwatch.pages.training import training_charts
from scrapwatch.wording.blocks import Block, Section, TableBlock, Text
from stream.names import counted

FEATURES_SHOWN = 10
SHOWN_EQUATION = 0.5  # of the predictor's gain over the mean; an equation that gains less would mislead


def predictor_section(report: TrainingReport, unit: str, measure: Measure | None = None) -> Section:
    return Section(report.measure, verdict(report, unit, measure), [*training(report, unit, measure)])


def verdict(report: TrainingReport, unit: str = "", measure: Measure | None = None) -> str:
    if report.evidence == "none":
        return (
            "no skill. On parts that it had not seen, it did no better than a constant, so nothing is claimed about"
            " tolerance."
        )
    ours, mean = _amount(report, report.error, unit), _amount(report, report.error_baseline, unit)
    sentences = [f"predictions are off by {ours} on average, against {mean} for the mean."]
    if (share := report.tolerance_share(measure)) is not None:
        sentences.append(f"That is {_percent(100 * share)} of the tolerance.")
    grade = "Good" if report.good_for(measure) else "Not good"
    if report.only_drifts:
        sentences.append("Skill is not proven: it follows the drift but not the ups and downs, as any sensor might.")
    elif not report.skill:
        sentences.append("Skill is not proven: with so few parts or groups, that gain may be luck.")
    elif share is not None and measure and measure.lower is not None:
        sentences.append(f"{grade}: the aim is under {GOOD_SHARE:.0%} of it.")
    elif _percent_tells(report):
        sentences.append(f"{grade}: the aim is under {GOOD_MAPE:g}% of the measured value.")
    return " ".join(sentences)


def training(report: TrainingReport, unit: str = "", measure: Measure | None = None) -> Iterator[Block]:
    for feature in report.giveaways:
        yield Text(
            f"{feature} alone all but gives {report.measure}. If it is only known after measuring, ignore it and train"
            " again.",
            "note warn",
        )
    sampled = f" (a sample of {report.available:,})" if report.available > report.parts else ""
    yield Text(
        f"Tested on {report.parts:,} measurements{sampled} in {report.folds} folds, holding out {report.held_out}."
    )
    yield _errors(report, unit, measure)
    if report.error.mape is None:
        yield Text(f"{report.measure} comes near or under zero, where a percentage means nothing.", "note")
    gain = report.error_baseline.mae - report.error.mae
    for own in report.candidates:
        if own.equation and report.error_baseline.mae - own.error.mae >= SHOWN_EQUATION * gain:
            name, error = own.model.replace("-", " "), _amount(report, own.error, unit)
            yield Text(f"The {name}, off by {error}: {own.equation}")
    if report.kept and report.evidence != "none":
        yield _kept(report)
    if report.sensors:
        yield from map(Text, _sensors(report, unit))
    for entry in report.left_out:
        yield Text(f"Left out, {entry.reason}: {listed(entry.features, most=FEATURES_SHOWN)}", "faint")
    yield from training_charts(report)


def limits_text(measure: Measure) -> str:
    if measure.lower is None:
        return f"at most {measure.upper:.10g}"
    if measure.upper is None:
        return f"at least {measure.lower:.10g}"
    return f"between {measure.lower:.10g} and {measure.upper:.10g}"


def predicted(prediction: Interval, scale: float = 0) -> tuple[str, str]:
    """The value, and its range. The rows of a table share a `scale`, so that their decimals line up."""
    value, low, high = prediction.value, prediction.low, prediction.high
    scale = scale or high - low
    return digits(value, scale), f"{digits(low, scale)} to {digits(high, scale)}"


def chance_text(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def digits(value: float, scale: float = 0) -> str:
    """With the decimals that show three digits of `scale`: a diameter of 25.003 must not become 25."""
    scale = abs(scale or value)
    return f"{value:.{min(max(2 - math.floor(math.log10(scale)), 0), 12) if scale else 0}f}"


def _errors(report: TrainingReport, unit: str, measure: Measure | None) -> TableBlock:
    """The predictor, then each kind of model alone on the same features, the best first."""
    errors = [(f"{report.model}, {len(report.kept)} of {report.features} features", report.error, 0.0)]
    alone = sorted((own for own in report.candidates if own.model != report.model), key=lambda own: own.error.mae)
    errors += [(f"{own.model} alone", own.error, own.weight) for own in alone]
    if len(report.kept) < report.features:
        errors.append(("the predictor on all features", report.error_all_features, 0.0))
    errors.append(("always the mean", report.error_baseline, 0.0))
    columns = {"Predictor": [name for name, _, _ in errors]}
    columns[f"MAE {unit}".strip()] = [digits(own.mae) for _, own, _ in errors]
    if _percent_tells(report):
        columns["MAPE"] = [_percent(own.mape or 0) for _, own, _ in errors]
    if share := report.tolerance_share(measure):
        columns["Of the tolerance"] = [_percent(100 * share * own.mae / report.error.mae) for _, own, _ in errors]
    if report.model == BLEND:
        columns["Weight in the blend"] = [f"{weight:.0%}" if weight else "" for _, _, weight in errors]
    return TableBlock(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], len(columns) - 1)


def _kept(report: TrainingReport) -> TableBlock:
    effects = {own.feature: _course(own, report) for own in report.effects}
    rows = [[own.feature, f"{own.share:.0%}", effects.get(own.feature, "")] for own in report.kept[:FEATURES_SHOWN]]
    if rest := report.kept[FEATURES_SHOWN:]:
        rows.append([f"and {len(rest):,} more", f"{sum(item.share for item in rest):.0%}", ""])
    head = [f"Kept by {report.ranking}" if report.ranking else "Kept", "Importance", "Dependence" * bool(effects)]
    return TableBlock(head, rows, 1)


def _course(effect: Dependence, report: TrainingReport) -> str:
    """Where the curve is lowest and highest, in the order of the feature's values."""
    ends = sorted({effect.predicted.index(own(effect.predicted)) for own in (min, max)})
    values = [own if isinstance(own, str) else f"{own:.4g}" for own in effect.values]
    if len(set(values)) < len(values):  # a large number that hardly changes
        values = [own if isinstance(own, str) else f"{own:.10g}" for own in effect.values]
    return ", ".join(f"{digits(effect.predicted[at], 10 * report.error.mae)} at {values[at]}" for at in ends)


def _sensors(report: TrainingReport, unit: str) -> Iterator[str]:
    if report.removable:
        ours, whole = _amount(report, report.error, unit), _amount(report, report.error_all_features, unit)
        yield f"Sensors that can be removed: {', '.join(report.removable)}"
        yield f"The error is {ours} without them, and {whole} with all features."
    else:
        yield "The predictor uses every sensor."
    for sensor in report.sensors:
        if sensor.needed:
            own = sensor.error_without
            cost = f"; retrained without it, the error is {_amount(report, own, unit)}" if own else ""
            yield f"Sensor {sensor.name} feeds {counted(len(sensor.kept), 'kept feature')}{cost}."


def _percent_tells(report: TrainingReport) -> bool:
    """Not of a bore, where even the mean is off by a tiny share."""
    return (report.error_baseline.mape or 0) >= GOOD_MAPE


def _amount(report: TrainingReport, error: Error, unit: str) -> str:
    amount = f"{digits(error.mae)} {unit}".strip()
    return f"{amount} ({_percent(error.mape or 0)})" if _percent_tells(report) else amount


def _percent(number: float) -> str:
    return "under 0.1%" if number < 0.1 else f"{number:.1f}%"

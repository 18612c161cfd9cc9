"""The JSON of `quality` and `predict`: each predictor's report, and what it says about new parts."""

from collections.abc import Mapping, Sequence
from typing import Any

from analysis.quality.explain import usual_prediction
from analysis.quality.saved import Target
from scrapwatch.wording.predictions import Predicted


def targets_json(targets: Sequence[Target], results: Sequence[Predicted], ids: Mapping[str, list[str]]) -> object:
    serials: list[str | None] = [*next(iter(ids.values()), [None] * len(results[0].rows))] if results else []
    results = results or [Predicted.of(target, []) for target in targets]
    return {"targets": [_report_json(own.target) | _predictions_json(own, serials) for own in results]}


def _predictions_json(result: Predicted, serials: list[str | None]) -> dict[str, Any]:
    return {
        "serials": serials,
        "predictions": [one.value for one in result.predictions],
        "intervals": [(one.low, one.high) for one in result.predictions],
        "unusual": [one.unusual for one in result.predictions],
        "chances": result.chances,
        "usual": usual_prediction(result.target.predictor),
        "reasons": result.reasons,
    }


def _report_json(target: Target) -> dict[str, Any]:
    report = target.report
    return {
        "target": report.measure,
        "model": report.model,
        "kept": [item.feature for item in report.kept],
        "mape": report.error.mape,
        "mape_all_features": report.error_all_features.mape,
        "mape_baseline": report.error_baseline.mape,
        "good": report.good_for(target.measure),
        "skill": report.skill,
        "evidence": report.evidence,
        "only_drifts": report.only_drifts,
        "mae": report.error.mae,
        "mae_all_features": report.error_all_features.mae,
        "mae_baseline": report.error_baseline.mae,
        "limits": (target.lower, target.upper),
        "tolerance_share": report.tolerance_share(target.measure),
        "parts": report.parts,
        "features": report.features,
        "folds": report.folds,
        "held_out": report.held_out,
        "ranking": report.ranking,
        "importance": {item.feature: item.share for item in report.kept},
        "models": report.candidates,
        "effects": report.effects,
        "giveaways": report.giveaways,
        "removable_sensors": report.removable,
        "sensors": report.sensors,
        "rankings": report.rankings,
        "left_out": report.left_out,
    }

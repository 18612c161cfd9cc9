"""Trains a pruned predictor of one measure, and finds how wrong it will be on parts it has not seen."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import config_context

from analysis.progress import Progress, silent
from analysis.quality.choice import choose
from analysis.quality.inputs import Envelope
from analysis.quality.model_search import ModelSearch, Pieces, Recipe
from analysis.quality.models import ConstantModel, Model
from analysis.quality.predictor import COVERAGE, Predictor
from analysis.quality.rankings import RANKINGS
from analysis.quality.sample import TrainingSample, make_sample
from analysis.quality.sensors import features_by_sensor
from analysis.quality.skill import beats_a_constant, follows_moves
from analysis.quality.training_report import Importance, RankingCurve, Sensor, Step, TrainingReport

NOTHING: Pieces = frozenset()
TOP_FEATURES = 12
IMPORTANCE_ROWS = 200
DRIFT_WIDENING = 1.3  # two stretches are a small sample; this restores the coverage on random walks
SENSORS_COSTED = 8  # each takes a fit for every fold


@dataclass(frozen=True)
class _Fold:
    rows: np.ndarray
    hidden: Pieces
    pruned: Recipe
    whole: Recipe


def train(
    features: pd.DataFrame,
    measured: pd.Series,
    *,
    groups: pd.Series | None = None,
    keep: Collection[str] = (),
    progress: Progress = silent,
) -> tuple[Predictor, TrainingReport]:
    """The rows are in the order of making; those without a measurement are passed over. Raises AnalysisError.

    `features` has float64 and category columns, and `measured` bears the measure's name. Features in `keep`
    are never set aside as ids, counters or readings of the measure.
    """
    sample = make_sample(features, measured, groups, keep)
    # Checking the same arguments again takes a third of the time of a small fit.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return _train(ModelSearch(sample), str(measured.name), progress)


def _train(search: ModelSearch, measure: str, progress: Progress) -> tuple[Predictor, TrainingReport]:
    sample, count = search.sample, search.sample.folds.count
    folds = []
    predicted, unpruned, baseline = np.empty((3, len(sample.measured)))
    for number in range(count):
        progress(f"Predicting {measure}", number, count + 1)
        rows = sample.folds.fold == number
        hidden = frozenset(sample.folds.piece[rows].tolist())
        folds.append(fold := _Fold(rows, hidden, *choose(search, hidden)))
        predicted[rows] = _held_out(search, fold, fold.pruned)
        unpruned[rows] = _held_out(search, fold, fold.whole)
        baseline[rows] = sample.to_model(sample.measured[~rows].mean())
    progress(f"Predicting {measure}", count, count + 1)

    recipe, _ = choose(search, NOTHING)
    closer = beats_a_constant(sample.y, predicted, sample.folds)
    skill = closer and follows_moves(sample.y, predicted, sample.folds)
    if skill:
        kept = search.kept(NOTHING, recipe)
        model = search.fit(NOTHING, recipe.learner, kept)
    else:
        kept, model, predicted = (), ConstantModel(float(sample.to_model(sample.measured.mean()))), baseline
    sample = search.sample = sample.scored_for(predicted)
    ends_only = "" if sample.scored.all() else "; the misses drift, so only the first and the last stretch count"
    predictor = Predictor(
        inputs=tuple(sample.inputs[at] for at in kept),
        model=model,
        logarithmic=sample.logarithmic,
        margin=_margin(sample, predicted),
        bounds=sample.bounds,
        envelope=Envelope.around(sample.x[:, search.columns(kept)]) if kept else None,
    )
    importances = _importances(search, model, kept)
    return predictor, TrainingReport(
        measure=measure,
        parts=len(sample.measured),
        available=sample.available,
        features=len(sample.inputs),
        folds=count,
        held_out=sample.folds.held_out + ends_only,
        skill=skill,
        only_drifts=closer and not skill,
        model=recipe.learner if skill else "mean",
        ranking=recipe.ranking if 0 < len(kept) < len(sample.inputs) else None,
        kept=importances,
        error=sample.error(predicted),
        error_all_features=sample.error(unpruned),
        error_baseline=sample.error(baseline),
        sensors=_sensors(search, folds, importances) if skill else (),
        rankings=tuple(_ranking(search, folds, recipe, method) for method in RANKINGS),
        curve_model=recipe.learner,
        measured=tuple(sample.measured.tolist()),
        predicted=tuple(sample.to_measure(predicted).tolist()),
        left_out=sample.left_out,
    )


def _held_out(search: ModelSearch, fold: _Fold, recipe: Recipe, banned: tuple[int, ...] = ()) -> np.ndarray:
    sample = search.sample
    kept = search.kept(fold.hidden, recipe, banned)
    if not kept:
        return np.full(fold.rows.sum(), sample.to_model(sample.measured[~fold.rows].mean()))
    model = search.fit(fold.hidden, recipe.learner, kept)
    return model.predict(sample.x[fold.rows][:, search.columns(kept)]).clip(*sample.bounds)


def _margin(sample: TrainingSample, predicted: np.ndarray) -> float:
    """The conformal quantile of the held-out misses. Readings of one part count as one part."""
    parts, misses = len(np.unique(sample.folds.repeat[sample.scored])), np.abs(sample.y - predicted)[sample.scored]
    margin = float(np.quantile(misses, min(1, math.ceil((parts + 1) * COVERAGE) / parts)))
    return margin if sample.scored.all() else DRIFT_WIDENING * margin


def _importances(search: ModelSearch, model: Model, kept: tuple[int, ...]) -> tuple[Importance, ...]:
    """How far the predictions move when a feature is shuffled: what this model leans on."""
    random, columns = np.random.default_rng(0), search.columns(kept)
    x = random.permutation(search.sample.x[:, columns])[:IMPORTANCE_ROWS]
    owner, other, usual = search.sample.owner[columns], np.roll(x, 1, axis=0), model.predict(x)
    moves = [np.mean((model.predict(np.where(owner == at, other, x)) - usual) ** 2) for at in kept]
    return _shares([search.sample.inputs[at].feature for at in kept], np.array(moves))


def _shares(features: list[str], scores: np.ndarray) -> tuple[Importance, ...]:
    shares = scores.clip(min=0) / (scores.clip(min=0).sum() or 1)
    return tuple(Importance(features[at], float(shares[at])) for at in np.argsort(-scores, kind="stable"))


def _ranking(search: ModelSearch, folds: list[_Fold], recipe: Recipe, method: str) -> RankingCurve:
    features = [item.feature for item in search.sample.inputs]
    curve = []
    for count in search.counts:
        predicted = np.empty(len(search.sample.measured))
        for fold in folds:
            predicted[fold.rows] = search.sketch(fold.hidden, Recipe(recipe.learner, method, count))[fold.rows]
        curve.append(Step(100 * count / len(features), count, search.sample.error(predicted)))
    return RankingCurve(method, _shares(features, search.scores(NOTHING, method))[:TOP_FEATURES], tuple(curve))


def _sensors(search: ModelSearch, folds: list[_Fold], kept: tuple[Importance, ...]) -> tuple[Sensor, ...]:
    places = {item.feature: at for at, item in enumerate(search.sample.inputs)}
    dead = [feature for entry in search.sample.left_out for feature in entry.features]
    sensors = features_by_sensor([*places, *dead])
    used = {name: tuple(item.feature for item in kept if item.feature in own) for name, own in sensors.items()}
    costed = sum(map(bool, used.values())) <= SENSORS_COSTED
    results = []
    for name, own in sensors.items():
        error = None
        if used[name] and costed:
            banned = tuple(places[feature] for feature in own if feature in places)
            predicted = np.empty(len(search.sample.measured))
            for fold in folds:
                predicted[fold.rows] = _held_out(search, fold, fold.pruned, banned)
            error = search.sample.error(predicted)
        results.append(Sensor(name=name, needed=bool(used[name]), kept=used[name], error_without=error))
    return tuple(results)

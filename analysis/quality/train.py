"""Trains a pruned predictor of one measure, and reports how wrong it is, what it leans on and what it can spare."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn import config_context

from analysis.progress import Progress, silent
from analysis.quality.columns import MANY_VALUES, READ_WITH
from analysis.quality.equations import equation
from analysis.quality.explain import effect
from analysis.quality.fitting import Fitted, fit, held_out, pruner
from analysis.quality.inputs import owners
from analysis.quality.learners import LEARNERS
from analysis.quality.model_search import NOTHING, Kept, ModelSearch, Recipe
from analysis.quality.options import BLEND
from analysis.quality.predictor import Predictor
from analysis.quality.rankings import RANKINGS
from analysis.quality.sample import TrainingSample, make_sample
from analysis.quality.sensors import features_by_sensor
from analysis.quality.skill import beats_a_constant, follows_moves
from analysis.quality.training_report import Candidate, Error, Importance, RankingCurve, Sensor, Step, TrainingReport

TOP_FEATURES = 12
IMPORTANCE_ROWS = 200
EFFECTS = 6
SENSORS_COSTED = 8  # each takes a fit for every fold
MOST_STEPLESS_SETTINGS = 8
GIVEAWAY_CORRELATION = 0.97


def train(
    features: pd.DataFrame,
    measured: pd.Series,
    *,
    groups: pd.Series | None = None,
    in_order: bool = True,
    keep: Collection[str] = (),
    model: str = BLEND,
    sensors: Mapping[str, Sequence[str]] | None = None,
    progress: Progress = silent,
) -> tuple[Predictor, TrainingReport]:
    """Rows without a measurement are passed over; `in_order` says that they are in the order of making.

    `features` has float64 and category columns, and `measured` bears the measure's name. Features in `keep`
    are never set aside as ids, counters or readings of the measure. `sensors` holds the features of those that
    their names do not give away. Raises AnalysisError.
    """
    sample, name = make_sample(features, measured, groups, keep, in_order), str(measured.name)
    search, steps = ModelSearch(sample), sample.folds.count + 2
    dead = [feature for entry in sample.left_out if entry.reason != READ_WITH for feature in entry.features]
    by_sensor = features_by_sensor([*(item.feature for item in sample.inputs), *dead], sensors)
    of_sensors = {feature for own in by_sensor.values() for feature in own}
    sensed = tuple(at for at, item in enumerate(sample.inputs) if item.feature in of_sensors)
    # Checking the same arguments again takes a third of the time of a small fit.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        fitted = fit(search, model, sensed=sensed, step=lambda done: progress(f"Predicting {name}", done, steps))
        progress(f"Predicting {name}", steps - 1, steps)
        report = _report(search, fitted, name, model, by_sensor)
    settings = _settings(sample, fitted.plan.kept, sensed)
    predictor = structs.replace(
        fitted.predictor,
        watched=tuple(sample.inputs[at] for at in settings if at not in fitted.plan.kept),
        trials=sample.trials(features[[sample.inputs[at].feature for at in settings]]),
    )
    return predictor, report


def _report(
    search: ModelSearch, fitted: Fitted, measure: str, model: str, sensors: dict[str, list[str]]
) -> TrainingReport:
    sample, plan, predicted = fitted.sample, fitted.plan, fitted.predicted
    closer = beats_a_constant(sample.y, predicted, sample.folds)
    skill = closer and follows_moves(sample.y, predicted, sample.folds)
    everything = tuple(range(len(sample.inputs)))
    ends_only = "" if sample.scored.all() else "; the misses drift, so only the first and the last stretch count"
    x = np.random.default_rng(0).permutation(sample.x[:, search.columns(plan.kept)])[:IMPORTANCE_ROWS]
    importances = _importances(fitted.predictor, x)
    return TrainingReport(
        measure=measure,
        parts=len(sample.measured),
        available=sample.available,
        features=len(sample.inputs),
        folds=sample.folds.count,
        held_out=sample.folds.held_out + ends_only,
        skill=skill,
        promising=fitted.predictor.informed,
        only_drifts=closer and not skill and sample.folds.in_time,
        model=model,
        ranking=plan.recipe.ranking if plan.recipe and plan.kept != everything else None,
        kept=importances,
        error=sample.error(predicted),
        error_all_features=sample.error(held_out(search, [replace(fold, kept=everything) for fold in fitted.folds])),
        error_baseline=sample.error(held_out(search, [replace(fold, kept=()) for fold in fitted.folds])),
        sensors=_sensors(search, fitted, sensors, importances) if skill else (),
        rankings=tuple(_ranking(search, fitted, pruner(sample, model), method) for method in RANKINGS),
        curve_model=pruner(sample, model),
        measured=tuple(sample.measured.tolist()),
        predicted=tuple(sample.to_measure(predicted).tolist()),
        left_out=sample.left_out,
        candidates=tuple(_candidate(search, fitted, measure, learner) for learner in LEARNERS),
        effects=tuple(effect(fitted.predictor, x, item.feature) for item in importances[:EFFECTS]),
        giveaways=_giveaways(sample, plan.kept),
    )


def _candidate(search: ModelSearch, fitted: Fitted, measure: str, learner: str) -> Candidate:
    sample, predictor = fitted.sample, fitted.predictor
    error = sample.error(held_out(search, [replace(fold, weights={learner: 1}) for fold in fitted.folds]))
    model = search.fit(NOTHING, learner, fitted.plan.kept)
    written = equation(measure, model, predictor.inputs, sample.measured, sample.logarithmic)
    weight = fitted.plan.weights.get(learner, 0.0)
    return Candidate(model=learner, error=error, weight=weight, equation=written if predictor.informed else None)


def _is_stepless(sample: TrainingSample, at: int) -> bool:
    return len(np.unique(sample.x[:, sample.owner == at])) >= MANY_VALUES


def _settings(sample: TrainingSample, kept: Kept, sensed: Kept) -> list[int]:
    """The features that come from no sensor. Where many are stepless, those are sensors whose names do not say so."""
    others = [at for at in range(len(sample.inputs)) if at not in sensed]
    stepless = {at for at in others if _is_stepless(sample, at)}
    return [at for at in others if at not in stepless or at in kept or len(stepless) <= MOST_STEPLESS_SETTINGS]


def _giveaways(sample: TrainingSample, kept: Kept) -> tuple[str, ...]:
    """A setting with a few levels may well decide the measure alone. It was chosen beforehand, so it is no leak."""
    found = []
    for at in (at for at in kept if _is_stepless(sample, at)):
        pair = pd.DataFrame(np.column_stack([sample.x[:, sample.owner == at], sample.measured]))
        if max(abs(own.corr().iloc[0, 1]) for own in (pair, pair.rank())) >= GIVEAWAY_CORRELATION:
            found.append(sample.inputs[at].feature)
    return tuple(found)


def _importances(predictor: Predictor, x: np.ndarray) -> tuple[Importance, ...]:
    """How far the predictions move when a feature is shuffled: what this model leans on. `x` is in random order."""
    predict, owner, other = predictor.model.predict, owners(predictor.inputs), np.roll(x, 1, axis=0)
    usual = predict(x)
    moves = [np.mean((predict(np.where(owner == at, other, x)) - usual) ** 2) for at in range(len(predictor.inputs))]
    return _shares(list(predictor.features), np.array(moves))


def _shares(features: list[str], scores: np.ndarray) -> tuple[Importance, ...]:
    shares = scores.clip(min=0) / (scores.clip(min=0).sum() or 1)
    return tuple(Importance(features[at], float(shares[at])) for at in np.argsort(-scores, kind="stable"))


def _ranking(search: ModelSearch, fitted: Fitted, learner: str, method: str) -> RankingCurve:
    features = [item.feature for item in search.sample.inputs]
    curve = []
    for count in search.counts:
        predicted = np.empty(len(search.sample.measured))
        for fold in fitted.folds:
            rows, kept = search.rows(fold.hidden), search.kept(fold.hidden, Recipe(method, count))
            predicted[rows] = search.sketch(fold.hidden, learner, kept)[rows]
        curve.append(Step(100 * count / len(features), count, fitted.sample.error(predicted)))
    return RankingCurve(method, _shares(features, search.scores(NOTHING, method))[:TOP_FEATURES], tuple(curve))


def _sensors(
    search: ModelSearch, fitted: Fitted, sensors: dict[str, list[str]], kept: tuple[Importance, ...]
) -> tuple[Sensor, ...]:
    places = {item.feature: at for at, item in enumerate(search.sample.inputs)}
    used = {name: tuple(item.feature for item in kept if item.feature in own) for name, own in sensors.items()}
    costed = sum(map(bool, used.values())) <= SENSORS_COSTED

    def without(features: list[str]) -> Error:
        banned = [places[feature] for feature in features if feature in places]
        folds = [replace(own, kept=search.kept(own.hidden, own.recipe, banned)) for own in fitted.folds if own.recipe]
        return fitted.sample.error(held_out(search, folds))

    return tuple(
        Sensor(name=name, needed=bool(own), kept=own, error_without=without(sensors[name]) if own and costed else None)
        for name, own in used.items()
    )

"""The best settings whose intervals stay within the limits, and the trial that would teach most."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from analysis.errors import AnalysisError
from analysis.quality.inputs import Category, encoded_columns
from analysis.quality.options import Measure
from analysis.quality.predictor import Prediction, Predictor
from analysis.quality.question import Question, Setting, held_settings, settings_of, tried
from analysis.quality.region import Points, Region

FIRST_POINTS, ROUND_POINTS, ROUNDS, LEADERS = 2000, 400, 12, 8
SHRINKING = 0.7  # of the reach, in each round
ROUNDING = 1e-9  # of the measure's range; keeps an interval of no width, and one that just touches a limit, sound
DEVIATIONS = 1.645  # in half an interval


@dataclass(frozen=True)
class Suggestion:
    settings: dict[str, Setting]  # the varied, then the held
    predictions: dict[str, Prediction]
    objective: float | None


@dataclass(frozen=True, kw_only=True)
class Advice:
    best: Suggestion | None = None
    closest: Suggestion | None = None  # to the limits, where no setting will do
    next_trial: Suggestion | None = None
    held: dict[str, Setting] = field(default_factory=dict)
    moving: tuple[str, ...] = ()  # features of the predictors that were left to move as they did in the trials
    unpredictable: tuple[str, ...] = ()  # measures that these settings say nothing about


@dataclass(frozen=True)
class _Judged:
    """Each array has a row for each point."""

    settings: dict[str, np.ndarray]
    intervals: dict[str, np.ndarray]
    objective: np.ndarray | None
    room: np.ndarray  # a column for each limited measure: how far its nearer limit is, in half intervals
    excess: np.ndarray  # how far the worst interval passes its limit, as a share of what the measure may be
    doubt: np.ndarray  # for each limited measure, the share of the interval that more trials could take away
    merit: np.ndarray  # the objective with its sign, or else the room

    @property
    def holds(self) -> np.ndarray:
        return (self.room >= 1).all(axis=1) & np.isfinite(self.merit)

    def ranking(self) -> np.ndarray:
        """Those that hold by their merit, then the others by how near they come."""
        return np.lexsort([self.excess, -np.where(self.holds, self.merit, -np.inf)])

    def suggestion(self, at: int) -> Suggestion:
        settings = {name: own[at : at + 1].tolist()[0] for name, own in self.settings.items()}
        numbers = {name: own[at].tolist() for name, own in self.intervals.items()}
        predictions = {name: Prediction(value, low, high, False) for name, (value, low, high) in numbers.items()}
        known = self.objective is not None and np.isfinite(self.objective[at])
        return Suggestion(
            settings, predictions, float(self.objective[at]) if known and self.objective is not None else None
        )


def advise(predictors: Mapping[str, Predictor], question: Question) -> Advice:
    """Takes a second or two for each predictor that must be made again without its sensors. Raises AnalysisError."""
    asked = {name: predictors[name] for name in question.measures(predictors)}
    held = held_settings(asked, question)
    known = {*question.vary, *held}
    moving = tuple(dict.fromkeys(name for own in asked.values() for name in own.features if name not in known))
    models = {name: _of_settings(own, known) for name, own in asked.items()}
    if unpredictable := tuple(name for name, own in models.items() if not own.informed):
        return Advice(held=held, moving=moving, unpredictable=unpredictable)

    region = Region(_runs(asked, question, held))
    points = region.runs + region.around(region.runs, FIRST_POINTS, 1)
    leaders = points
    for number in range(ROUNDS):
        leaders = leaders[_judge(region, leaders, held, models, question).ranking()[:LEADERS]]
        leaders += region.around(leaders, ROUND_POINTS, SHRINKING ** (number + 1))
    judged = _judge(region, points + leaders, held, models, question)
    if not np.isfinite(judged.merit).any():
        if np.isinf(judged.excess).all():
            raise AnalysisError(f"the limits of {' and '.join(question.ranges)} leave nothing of the tested region")
        raise AnalysisError("the objective has no value anywhere in the tested region")
    top = int(judged.ranking()[0])
    return Advice(
        best=judged.suggestion(top) if judged.holds[top] else None,
        closest=None if judged.holds[top] else judged.suggestion(top),
        next_trial=judged.suggestion(_next_trial(judged, top)),
        held=held,
        moving=moving,
    )


def _of_settings(predictor: Predictor, known: set[str]) -> Predictor:
    """A force rises with the feed, so a predictor that leans on it sees no harm in more feed at the same force."""
    if known.issuperset(predictor.features) or predictor.trials is None:
        return predictor
    # scikit-learn is slow to load, and a model of settings alone needs none.
    from analysis.quality.fitting import fit
    from analysis.quality.model_search import ModelSearch
    from analysis.quality.sample import TrainingSample

    inputs = tuple(item for name, item in settings_of(predictor).items() if name in known)
    sample = TrainingSample.of_trials(predictor.trials, inputs, predictor.logarithmic)
    return fit(ModelSearch(sample), prune=False).predictor


def _runs(predictors: Mapping[str, Predictor], question: Question, held: dict[str, Setting]) -> pd.DataFrame:
    """Of the measure that was tried least, within the ranges of the others. A held category picks its own runs."""
    tables = []
    for predictor in predictors.values():
        table = tried(predictor)
        for name, item in settings_of(predictor).items():
            if isinstance(item, Category) and name in (*held, *question.vary):
                table = table[table[name].isin([held[name]] if name in held else item.levels)]
        tables.append(table[list(question.vary)].dropna().drop_duplicates())
    runs = min(tables, key=len)
    for table in tables:
        for name, own in table.items():
            runs = runs[runs[name].between(own.min(), own.max()) if own.dtype == float else runs[name].isin(own)]
    if runs.empty:
        raise AnalysisError("no run has values for all of these settings together, so nothing is known about them")
    return runs


def _judge(
    region: Region, points: Points, held: dict[str, Setting], models: dict[str, Predictor], question: Question
) -> _Judged:
    settings = region.settings(points) | {name: np.full(len(points.run), value) for name, value in held.items()}
    intervals, rooms, excesses, doubts = {}, [], [], []
    for name, predictor in models.items():
        x = encoded_columns(predictor.inputs, settings)
        intervals[name] = predictor.intervals(x)
        if limits := question.limits.get(name):
            distance, half = _distance(predictor, intervals[name], limits)
            rooms.append(distance / half)
            excesses.append((half - distance) / (predictor.bounds[1] - predictor.bounds[0]))
            doubts.append(predictor.spread.doubt(x) if predictor.spread else np.zeros(len(x)))
    room, merit, objective = np.column_stack(rooms), np.min(rooms, axis=0), None
    if question.objective:
        objective = question.objective.of(settings | {name: own[:, 0] for name, own in intervals.items()})
        merit = objective if question.objective.maximise else -objective
    excess = np.max(excesses, axis=0)
    for name, own in question.ranges.items():
        barred = np.vectorize(own.out_of_tolerance)(settings[name])
        merit, excess = np.where(barred, np.nan, merit), np.where(barred, np.inf, excess)
    return _Judged(settings, intervals, objective, room, excess, np.column_stack(doubts).clip(min=1e-3), merit)


def _distance(predictor: Predictor, intervals: np.ndarray, limits: Measure) -> tuple[np.ndarray, np.ndarray]:
    """How far inside its nearer limit each prediction is, and half its interval, on the models' scale."""
    ends = np.array(
        [-np.inf if limits.lower is None else limits.lower, np.inf if limits.upper is None else limits.upper]
    )
    if predictor.logarithmic:
        intervals, ends = np.log(intervals), np.log(ends.clip(min=np.finfo(float).tiny))
    value, _, high = intervals.T
    least = ROUNDING * (predictor.bounds[1] - predictor.bounds[0])
    return np.minimum(value - ends[0], ends[1] - value), high - value + least


def _next_trial(judged: _Judged, top: int) -> int:
    """Constrained expected improvement (Gardner and others, 2014), weighted by how little is known there.

    Where nothing could beat the advice, or there is none, it is the least known point that may turn out to hold.
    """
    scatter = np.sqrt(1 - judged.doubt**2)  # of the interval, what would be left once the point is known
    log_score = log_ndtr(DEVIATIONS * (judged.room - scatter) / judged.doubt).sum(axis=1)
    log_score += np.log(judged.doubt.max(axis=1))
    better = judged.merit > judged.merit[top]
    if judged.holds[top] and judged.objective is not None and better.any():
        gains = np.where(better, judged.merit - judged.merit[top], 1)
        log_score = np.where(better, log_score + np.log(gains), -np.inf)
    return int(np.where(np.isfinite(judged.merit), log_score, -np.inf).argmax())

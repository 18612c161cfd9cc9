"""Picks the features, and weighs the models. On a few dozen parts the lowest of many errors is mostly luck."""

import numpy as np
from scipy.special import stdtrit

from analysis.quality.folds import MIN_DISTINCT
from analysis.quality.model_search import Kept, ModelSearch, Pieces, Recipe
from analysis.quality.rankings import RANKINGS
from analysis.quality.sample import TrainingSample

Weights = dict[str, float]  # by learner

BLENDED = ("gaussian-process", "log-gaussian-process", "power-law", "response-surface", "extra-trees", "boosting")
# Before any error is known: Gaussian processes are seldom far from the best on small tables, and trees on large ones.
SMALL_TABLE_FAVOURITES, LARGE_TABLE_FAVOURITES = (
    ("log-gaussian-process", "gaussian-process"),
    ("boosting", "extra-trees"),
)
SMALL_TABLE_PARTS = 200
FAVOUR = 3
SHARPNESS = 0.6
LEAST_WEIGHT = 0.02  # a lighter member would only cost time
TIE = 0.05  # of the lowest error, which on a hundred parts is itself uncertain by more
HARMLESS, HARM_ALPHA = 0.02, 0.02  # of the error with all features, and the chance that pruning costs more
IDLE = 0.5  # of the error with all features; predictions that move less did not lean on what was pruned
PLENTY, PLENTY_SHARE = 12, 0.2  # so many features, and so large a share, seldom lack one that matters


def favourites(sample: TrainingSample) -> tuple[str, str]:
    return SMALL_TABLE_FAVOURITES if sample.folds.repeat.max() < SMALL_TABLE_PARTS else LARGE_TABLE_FAVOURITES


def choose_features(search: ModelSearch, hidden: Pieces, learner: str, sensed: Kept = ()) -> Recipe:
    """The smallest set that ties with the best, if it has plenty of features, predicts alike or does no harm.

    On a small table, the luckiest of a dozen small sets ties with the best, and then does far worse on new parts.
    `sensed` holds the features that come from sensors.
    """
    sample, rows = search.sample, ~search.rows(hidden)
    recipes = [Recipe(ranking, count) for count in search.counts for ranking in RANKINGS]
    units = np.unique(sample.folds.unit[rows], return_inverse=True)[1]
    predicted = {recipe: search.inner(hidden, learner, recipe) for recipe in recipes}
    losses = {recipe: np.bincount(units, np.abs(own - sample.y[rows])) for recipe, own in predicted.items()}
    whole = recipes[-1]

    def is_safe(recipe: Recipe) -> bool:
        if recipe.count >= min(max(PLENTY, PLENTY_SHARE * whole.count), whole.count):
            return True
        # A sensor costs money to keep, so it may go on less proof. Other features cost nothing.
        only_sensors = len({*search.kept(hidden, recipe), *sensed}) == whole.count
        idle = np.abs(predicted[recipe] - predicted[whole]).sum() <= IDLE * losses[whole].sum()
        # With a handful of groups, the error here is far above the final one, and anything looks idle beside it.
        return bool(only_sensors and idle and units.max() + 1 >= MIN_DISTINCT) or _is_harmless(
            losses[recipe], losses[whole]
        )

    totals = {recipe: own.sum() for recipe, own in losses.items() if is_safe(recipe)}
    tied = [recipe for recipe, total in totals.items() if total <= min(totals.values()) * (1 + TIE)]
    return min(tied, key=lambda recipe: (recipe.count, totals[recipe]))


def _is_harmless(pruned: np.ndarray, whole: np.ndarray) -> bool:
    """A test of non-inferiority, on the losses of independent parts or groups."""
    extra = pruned - whole
    if (count := len(extra)) < 2:
        return False
    margin = stdtrit(count - 1, 1 - HARM_ALPHA) * extra.std(ddof=1) * np.sqrt(count)
    return bool(extra.sum() + margin <= HARMLESS * whole.sum())


def choose_weights(search: ModelSearch, hidden: Pieces, kept: Kept) -> Weights:
    """A lower error counts for more as there are more parts or groups to show it. With a handful, it counts little."""
    sample, rows = search.sample, ~search.rows(hidden)
    predicted = np.array([sample.to_measure(search.inner(hidden, name, kept)) for name in BLENDED])
    errors = np.abs(predicted - sample.measured[rows]).mean(axis=1) + np.finfo(float).tiny
    power = SHARPNESS * np.sqrt(len(np.unique(sample.folds.unit[rows])))
    weights = np.where(np.isin(BLENDED, favourites(sample)), FAVOUR, 1) * (errors.min() / errors) ** power
    weights[weights < LEAST_WEIGHT * weights.sum()] = 0
    return {name: float(own / weights.sum()) for name, own in zip(BLENDED, weights, strict=True) if own}

"""Picks a recipe from the errors of many. On a few dozen parts the lowest of a hundred errors is mostly luck."""

import numpy as np

from analysis.quality.folds import FOLDS
from analysis.quality.learners import LEARNERS
from analysis.quality.model_search import ModelSearch, Pieces, Recipe
from analysis.quality.rankings import RANKINGS
from analysis.quality.skill import p_value_of_gain

USUAL_LEARNER = "boosting"  # seldom far from the best, on steps and on smooth trends
TRIAL_RANKING = "shap"
RIVAL_GAIN, RIVAL_ALPHA = 0.15, 0.02
FEW_GROUPS_SHARE = 0.2
TIE = 0.05  # of the lowest error, which on a hundred parts is itself uncertain by more


def choose(search: ModelSearch, hidden: Pieces) -> tuple[Recipe, Recipe]:
    """The smallest recipe that ties with the best, and the same learner on all features."""
    learner = _learner(search, hidden)
    # That a feature or two carry over from one tool to a second is no proof that they will to a third.
    fewest = FEW_GROUPS_SHARE * search.counts[-1] if search.sample.folds.count < FOLDS else 0
    recipes = [Recipe(learner, ranking, count) for count in search.counts if count >= fewest for ranking in RANKINGS]
    losses = {recipe: search.losses(hidden, recipe).sum() for recipe in recipes}
    limit = min(losses.values()) * (1 + TIE)
    tied = [recipe for recipe in recipes if losses[recipe] <= limit]
    return min(tied, key=lambda recipe: (recipe.count, losses[recipe])), recipes[-1]


def _learner(search: ModelSearch, hidden: Pieces) -> str:
    """Another learner must beat the usual one clearly: always taking the lowest error gives a worse predictor."""
    counts = search.counts[len(search.counts) // 2], search.counts[-1]
    losses = {
        name: np.sum([search.losses(hidden, Recipe(name, TRIAL_RANKING, count)) for count in counts], axis=0)
        for name in LEARNERS
    }
    best = min(losses, key=lambda name: losses[name].sum())
    gains = losses[USUAL_LEARNER] - losses[best]
    clear = gains.sum() > RIVAL_GAIN * losses[USUAL_LEARNER].sum() and p_value_of_gain(gains) < RIVAL_ALPHA
    return best if clear else USUAL_LEARNER

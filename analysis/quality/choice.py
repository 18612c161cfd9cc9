"""Picks a recipe from the errors of many. On a few dozen parts the lowest of a hundred errors is mostly luck."""

import numpy as np

from analysis.quality.learners import LEARNERS
from analysis.quality.rankings import RANKINGS
from analysis.quality.search import Pieces, Recipe, Search

TIE = 0.02


def choose(search: Search, hidden: Pieces) -> tuple[Recipe, Recipe]:
    few, every = search.counts[len(search.counts) // 2], search.counts[-1]
    names = sorted(LEARNERS, key=lambda n: sum(search.loss(hidden, Recipe((n,), "shap", c)) for c in (few, every)))
    recipes = [Recipe((names[0],), r, c) for c in search.counts for r in RANKINGS]
    losses = np.array([search.loss(hidden, r) for r in recipes])
    return recipes[int(np.argmax(losses <= losses.min() * (1 + TIE)))], recipes[-1]

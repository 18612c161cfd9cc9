"""The classifiers, each a function from a fold to its verdicts on the scored parts: True for failed.

With one failure in hundreds of parts, a model left to itself calls everything good. So each is trained with both
classes weighing the same, and its limit is set on training parts that it has not seen.
"""

from collections.abc import Callable

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from analysis.columns import some
from analysis.compare.folds import Fold
from analysis.ranking.bags import GOOD_PER_FAILED
from analysis.ranking.forest import Forest

TREES = 300
SHORTLIST = 40  # a kernel or a network drowns in useless features
FOREST_SHORTLIST = 80  # a forest bears more, but among hundreds most splits are offered nothing useful
COMMITTEE = 3

Scorer = Callable[[np.ndarray], np.ndarray]


def forest(fold: Fold) -> np.ndarray:
    return forest_on(fold, fold.train.shortlist(FOREST_SHORTLIST), TREES)


def forest_on(fold: Fold, kept: np.ndarray, trees: int) -> np.ndarray:
    train = fold.train
    values = np.ascontiguousarray(train.values[:, kept])
    model = Forest.fit(values, train.failed, train.seed, trees)
    return model.risk(fold.values[:, kept]) > _limit(model.unseen_risk(values), train.failed)


def svm(fold: Fold) -> np.ndarray:
    def fit(values: np.ndarray, failed: np.ndarray, seed: int) -> Scorer:
        failures = np.flatnonzero(failed)
        rows = np.concatenate([failures, some(np.flatnonzero(~failed), 2 * GOOD_PER_FAILED * len(failures))])
        return SVC(C=0.5, class_weight="balanced").fit(values[rows], failed[rows]).decision_function

    return _committee(fold, fit)


def tabnet(fold: Fold) -> np.ndarray:
    from analysis.ranking.tabnet import Network  # an extra

    def fit(values: np.ndarray, failed: np.ndarray, seed: int) -> Scorer:
        if values.shape[1] == 1:  # attention needs something to choose between
            score = fit(np.repeat(values, 2, axis=1), failed, seed)
            return lambda scored: score(np.repeat(scored, 2, axis=1))
        return Network(values, failed, seed).risk

    return _committee(fold, fit)


CLASSIFIERS: dict[str, Callable[[Fold], np.ndarray]] = {"forest": forest, "svm": svm, "tabnet": tabnet}


def _committee(fold: Fold, fit: Callable[[np.ndarray, np.ndarray, int], Scorer]) -> np.ndarray:
    """A few models, each trained without a share of the parts, on which the common limit is then set."""
    train = fold.train
    columns = train.shortlist(SHORTLIST)
    values, scored = train.values[:, columns], fold.values[:, columns]
    unseen, scores = np.zeros(len(values)), np.zeros(len(scored))
    splits = StratifiedKFold(COMMITTEE, shuffle=True, random_state=train.seed).split(values, train.failed)
    for member, (seen, held) in enumerate(splits):
        score = fit(values[seen], train.failed[seen], train.seed + member)
        unseen[held] = score(values[held])
        scores += score(scored) / COMMITTEE
    return scores > _limit(unseen, train.failed)


def _limit(scores: np.ndarray, failed: np.ndarray) -> float:
    """Halfway between the classes. The limit that scores best on a few dozen failures is mostly luck."""
    return float(scores[failed].mean() + scores[~failed].mean()) / 2

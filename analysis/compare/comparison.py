"""Runs the classifiers and the ranking methods through the same folds of one error code."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from msgspec.structs import replace

from analysis.compare.classifiers import CLASSIFIERS
from analysis.compare.folds import FOLDS, folds_of
from analysis.compare.ranking_quality import Judge, hit_rates, quality
from analysis.compare.results import ClassifierScore, Comparison, MethodScore
from analysis.options import Method
from analysis.parts.dataset import Dataset
from analysis.progress import Progress, silent
from analysis.ranking.leads import leads_of
from analysis.ranking.methods import METHODS, load, why_unavailable
from analysis.ranking.sample import sample_of, sample_rows
from analysis.twins import twin_groups

FEWEST_PARTS = 2 * FOLDS  # of the failed, and of the good
SURE = 2.5  # standard errors above guessing, for the best of three classifiers


def compare(
    data: Dataset,
    methods: Sequence[Method] = tuple(METHODS),
    classifiers: Sequence[str] = tuple(CLASSIFIERS),
    progress: Progress = silent,
    seed: int = 0,
) -> Comparison:
    """What needs an extra that is not installed is listed as skipped."""
    failed, passed, features = int(data.failed.sum()), int((~data.failed).sum()), data.features.shape[1]
    result = Comparison(
        code=data.code,
        status="compared",
        station=data.station,
        failed=failed,
        passed=passed,
        features=features,
        defining=data.defining,
        left_out=data.left_out,
    )
    if failed < FEWEST_PARTS:
        return replace(result, status="too few failures")
    if passed < FEWEST_PARTS or not features:
        return replace(result, status="no data")

    skipped: dict[str, str] = {name: reason for name in METHODS if (reason := why_unavailable(name))}
    rankers = {method: load(method) for method in methods if method not in skipped}
    rates: dict[str, list[tuple[float, float]]] = {name: [] for name in classifiers if name not in skipped}
    accuracies: dict[str, list[list[float]]] = {method: [] for method in rankers}
    done, total = count(), FOLDS * len(rates) + (FOLDS + 1) * len(rankers)

    twins = twin_groups(data.features)
    runs = _clustering(data.failed)
    variance = 0.0  # of the mean balanced accuracy of a model that guesses
    for fold in folds_of(data, twins, seed):
        variance += (runs / fold.failed.sum() + 1 / (~fold.failed).sum()) / (4 * FOLDS) ** 2
        for name, own in rates.items():
            progress(f"{data.code}: {name} classifier", next(done), total)
            own.append(hit_rates(CLASSIFIERS[name](fold), fold.failed))
        judge = Judge(fold)
        for method, ranker in rankers.items():
            progress(f"{data.code}: {method}", next(done), total)
            accuracies[method].append(judge.accuracies(ranker))

    sample = sample_of(data.features, data.failed, sample_rows(data.failed), twins, seed)
    scores = {}
    for method, ranker in rankers.items():
        progress(f"{data.code}: {method}", next(done), total)
        ranking = tuple(name for lead in leads_of(sample, ranker(sample)) for name in lead.features)
        scores[method] = MethodScore(ranking=ranking, quality=quality(accuracies[method], features))
    return replace(
        result,
        predictable=any(_beats_guessing(own, variance) for own in rates.values()),
        classifiers={n: _score(rates[n]) if n in rates else ClassifierScore(skipped=skipped[n]) for n in classifiers},
        methods={m: scores[m] if m in scores else MethodScore(skipped=skipped[m]) for m in methods},
    )


def _clustering(failed: np.ndarray) -> float:
    """How many failures make one cluster: the length of a failure's run, over that of independent failures."""
    lengths = np.diff(np.flatnonzero(np.diff(np.r_[False, failed, False])))[::2]
    return max(float((lengths**2).sum() / lengths.sum() * (1 - failed.mean()) / (1 + failed.mean())), 1)


def _beats_guessing(rates: list[tuple[float, float]], guessing_variance: float) -> bool:
    """Drift makes folds differ more than their counts suggest, so the larger variance counts."""
    accuracy = np.mean(rates, axis=1)
    return bool(accuracy.mean() - 0.5 > SURE * np.sqrt(max(guessing_variance, accuracy.var(ddof=1) / FOLDS)))


def _score(rates: list[tuple[float, float]]) -> ClassifierScore:
    sensitivity, specificity = np.transpose(rates)
    accuracy = (sensitivity + specificity) / 2
    return ClassifierScore(
        balanced_accuracy=float(accuracy.mean()),
        balanced_accuracy_std=float(accuracy.std(ddof=1)),
        sensitivity=float(sensitivity.mean()),
        sensitivity_std=float(sensitivity.std(ddof=1)),
        specificity=float(specificity.mean()),
        specificity_std=float(specificity.std(ddof=1)),
    )

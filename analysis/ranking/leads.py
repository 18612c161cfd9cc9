"""The ranking of one error code, by any of the methods."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from analysis.findings import Lead
from analysis.options import Method
from analysis.parts.dataset import Dataset
from analysis.ranking.methods import load
from analysis.ranking.sample import RankingSample, sample_of, sample_rows
from analysis.twins import twin_groups

FEWEST_PARTS = 5  # of the failed, and of the good


def rank_leads(data: Dataset, method: Method, seed: int = 0) -> tuple[Lead, ...]:
    """Every feature of the data set, twins together, the best first. Empty where there is too little to rank.

    Raises AnalysisError where the method's extra is not installed.
    """
    sample = ranking_sample(data, seed)
    return leads_of(sample, load(method)(sample)) if sample else ()


def ranking_sample(data: Dataset, seed: int = 0) -> RankingSample | None:
    """Of the rows `sample_rows(data.failed)`. None where there is too little to rank."""
    if data.features.empty or min(data.failed.sum(), (~data.failed).sum()) < FEWEST_PARTS:
        return None
    return sample_of(data.features, data.failed, sample_rows(data.failed), twin_groups(data.features), seed)


def pooled(rankings: Sequence[tuple[Lead, ...]]) -> tuple[Lead, ...]:
    """Several methods' rankings of one data set, by each lead's mean share of their importance."""
    if len(rankings) == 1:
        return rankings[0]
    shares: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for leads in rankings:
        total = sum(lead.importance for lead in leads) or 1
        for lead in leads:
            shares[lead.features] += lead.importance / total / len(rankings)
    return tuple(Lead(features, share) for features, share in sorted(shares.items(), key=lambda pair: -pair[1]))


def leads_of(sample: RankingSample, importances: np.ndarray) -> tuple[Lead, ...]:
    """Importance below 0 is noise and counts as 0. What each feature says alone breaks ties, and orders twins."""
    importances = np.maximum(importances, 0)
    leads = []
    for group in np.lexsort((-sample.by_group(sample.scores, np.max), -importances)):
        columns = sorted(sample.groups[group], key=lambda column: -sample.scores[column])
        leads.append(Lead(tuple(sample.names[column] for column in columns), float(importances[group])))
    return tuple(leads)

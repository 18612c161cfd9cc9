"""A measurement's distance from its own variant's usual value.

Where each variant has a set point of its own, no one limit on the reading marks the parts that strayed.
"""

import numpy as np
import pandas as pd

from analysis.causes.limits import roundest
from analysis.columns import distinct_counts, has_fractions, matrix, some
from analysis.features import Features
from analysis.findings import Condition
from analysis.parts.assembly import as_labels

ROWS = 1500
MOST_VARIANTS = 40
MOST_GROUPINGS = 30
MOST_DEVIATIONS = 60
FEWEST_VALUES = 10
RETURNS = 2  # how often a variant comes round, on average; a lot comes once
BETWEEN = 0.6  # the share of the variance of a measurement's ranks that must lie between the variants
NEAR_MEDIAN = (0.48, 0.52)


def deviations_of(features: Features) -> dict[str, Condition]:
    """By a name that no feature has: a condition without limits. Verdicts play no part in the choice."""
    values = matrix(features, some(np.arange(len(features)), ROWS))
    sample, named = pd.DataFrame(values, columns=features.columns, copy=False), features.dtypes == "category"
    distinct = pd.Series(distinct_counts(values), features.columns)
    few = distinct.between(2, MOST_VARIANTS) & (named | ((distinct < FEWEST_VALUES) & ~has_fractions(values)))
    few &= ((values[1:] > values[:-1]) | (values[1:] < values[:-1])).sum(axis=0) >= RETURNS * distinct
    # Names first: a variant's whole-numbered settings go with it, and say less to an engineer.
    groupings = sorted(few.index[few], key=lambda name: (not named[name], distinct[name]))[:MOST_GROUPINGS]
    ranks = sample.loc[:, ~named & (distinct >= FEWEST_VALUES)].rank()
    if not groupings or ranks.empty:
        return {}
    between = _between(ranks, sample[groupings])
    best = between.max(axis=1)
    found = {}
    for name in best[best > BETWEEN].nlargest(MOST_DEVIATIONS).index:
        by = between.loc[name].ge(0.98 * best[name]).idxmax()
        found[f"{name}\n\n{by}"] = Condition(feature=name, by=by, usual=_medians(features[name], features[by]))
    return found


def _between(ranks: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """For each measurement and grouping, the share of the variance that lies between the variants."""
    known, values = ranks.notna().to_numpy(dtype=float), ranks.to_numpy(na_value=0)
    squared, total, shares = values**2, ranks.var().to_numpy(), {}
    for by, variant in variants.items():
        members = (variant.to_numpy() == variant.dropna().unique()[:, None]).astype(float)
        counts = members @ known
        scatter = (members @ squared - (members @ values) ** 2 / np.maximum(counts, 1)).sum(axis=0)
        within = scatter / np.maximum((counts - 1).clip(min=0).sum(axis=0), 1)
        shares[by] = np.where(within > 1e-6, 1 - within / total, 0)
    return pd.DataFrame(shares, ranks.columns)


def _medians(values: pd.Series, variant: pd.Series) -> tuple[tuple[str, float], ...]:
    spans = values.groupby(variant, observed=True).quantile(list(NEAR_MEDIAN)).unstack().dropna()
    labels = as_labels(spans.index.to_series())
    return tuple((label, roundest(*span)) for label, span in zip(labels, spans.to_numpy(), strict=True))

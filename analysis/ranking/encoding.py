"""Turns features into numbers that every model takes: measurements into ranks, categories into failure rates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtrc

from analysis.columns import has_fractions, numbers_by_column
from analysis.features import Tabular

BINS = 128
FOLDS = 10
PRIOR_FAILURES = 2  # a category's rate starts at the average, with the weight of so many failures
MOST_NUMBERED = 200  # whole numbers with more levels are taken for measurements
COARSE_BINS = 8
NUMBERED_ALPHA = 1e-3
CATEGORY_ALPHA = 0.02


@dataclass(frozen=True)
class _Ranks:
    ordered: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> tuple["_Ranks", np.ndarray]:
        """With the ranks of these values themselves, which their order gives without a search."""
        ranks, known = np.zeros(len(values)), ~np.isnan(values)
        levels, level, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        fitted = cls(np.repeat(levels, counts))
        ranks[known] = fitted._binned(2 * np.cumsum(counts) - counts)[level]
        return fitted, ranks

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """A gap becomes the middle rank. Features whose gaps tell the verdict never get here."""
        ranks = np.zeros(len(values))
        if len(self.ordered):
            known = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]  # in order, they are found much sooner
            below, up_to = (self.ordered.searchsorted(values[known], side) for side in ("left", "right"))
            ranks[known] = self._binned(below + up_to)
        return ranks

    def _binned(self, twice_below: np.ndarray) -> np.ndarray:
        return np.round((twice_below / len(self.ordered) - 1) * BINS / 2) / (BINS / 2)


@dataclass(frozen=True)
class _Rates:
    levels: np.ndarray
    rates: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, failed: np.ndarray) -> "_Rates":
        levels, level = np.unique(values, return_inverse=True)
        seen = np.bincount(level, failed) + PRIOR_FAILURES
        expected = np.bincount(level) * failed.mean() + PRIOR_FAILURES
        return cls(levels, (seen - expected) / (seen + expected))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        at = np.minimum(np.searchsorted(self.levels, values), len(self.levels) - 1)
        return np.where(self.levels[at] == values, self.rates[at], 0)


@dataclass(frozen=True)
class Encoding:
    columns: dict[str, _Ranks | _Rates]

    def apply(self, features: Tabular, rows: np.ndarray) -> np.ndarray:
        columns = numbers_by_column(features[list(self.columns)], rows)
        encoded = [code(values) for code, values in zip(self.columns.values(), columns, strict=True)]
        return np.column_stack(encoded).astype(np.float32)


def encode(features: Tabular, rows: np.ndarray, failed: np.ndarray) -> tuple[np.ndarray, Encoding]:
    """The values of these rows, whose verdicts are `failed`, and the encoding learnt from them."""
    table = np.empty((len(rows), features.shape[1]), dtype=np.float32, order="F")
    fold = np.empty(len(rows), dtype=int)
    fold[np.lexsort((np.random.default_rng(0).random(len(rows)), failed))] = np.arange(len(rows)) % FOLDS
    columns: dict[str, _Ranks | _Rates] = {}
    named = zip(features, features.dtypes, numbers_by_column(features, rows), strict=True)
    for at, (name, kind, values) in enumerate(named):
        if _levels_differ(values, failed) if isinstance(kind, pd.CategoricalDtype) else _is_numbered(values, failed):
            columns[name] = _Rates.fit(values, failed)
            # A part's own verdict must not enter its category's rate, or every lot would predict well.
            for held in (fold == number for number in range(FOLDS)):
                table[held, at] = _Rates.fit(values[~held], failed[~held])(values[held])
        else:
            columns[name], table[:, at] = _Ranks.fit(values)
    return table, Encoding(columns)


def _levels_differ(values: np.ndarray, failed: np.ndarray) -> bool:
    """Whether a category's rates say anything. Rates that are only luck would still carry a trace of the verdicts."""
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) <= 2:
        return False
    worst = bdtrc(np.bincount(level[failed], minlength=len(levels)) - 1, np.bincount(level), failed.mean()).min()
    return bool(min(worst * len(levels), chdtrc(len(levels) - 1, _chi_square(level, failed))) < CATEGORY_ALPHA)


def _is_numbered(values: np.ndarray, failed: np.ndarray) -> bool:
    """Whether whole numbers act as names: carrier 17 fails, and carriers 16 and 18 do not."""
    known = ~np.isnan(values)
    values, failed = values[known], failed[known]
    if has_fractions(values) or failed.all() or not failed.any():
        return False
    levels, level = np.unique(values, return_inverse=True)
    if not COARSE_BINS < len(levels) <= MOST_NUMBERED:
        return False
    coarse = (np.cumsum(np.bincount(level)) - 1) * COARSE_BINS // len(level)
    beyond_ranges = _chi_square(level, failed) - _chi_square(coarse[level], failed)
    return bool(chdtrc(len(levels) - len(set(coarse)), max(beyond_ranges, 0)) < NUMBERED_ALPHA)


def _chi_square(level: np.ndarray, failed: np.ndarray) -> float:
    expected = np.bincount(level) * failed.mean()
    # The half keeps one failure in a rare level from counting as a discovery.
    return float(((np.bincount(level, failed) - expected) ** 2 / (expected * (1 - failed.mean()) + 0.5)).sum())

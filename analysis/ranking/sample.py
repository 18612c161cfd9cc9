"""What every ranking method works on: the failed parts and a sample of good ones, as binned numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.columns import some
from analysis.features import Tabular
from analysis.ranking.encoding import Encoding, encode
from analysis.ranking.screening import pair_scores, single_scores

MOST_FAILED = 3000
GOOD_PER_FAILED = 4  # more good parts add little: the failures limit what can be learnt
FEWEST_GOOD, MOST_GOOD = 1500, 6000


@dataclass(frozen=True)
class RankingSample:
    names: tuple[str, ...]
    values: np.ndarray  # float32 between -1 and 1, without gaps; a column for each name
    failed: np.ndarray
    groups: tuple[np.ndarray, ...]  # the columns of each group of twins
    encoding: Encoding  # turns other parts into such values
    seed: int = 0

    @cached_property
    def scores(self) -> np.ndarray:
        """How much each column says by itself."""
        return single_scores(self.values, self.failed)

    @cached_property
    def screening_scores(self) -> np.ndarray:
        """How much each column says by itself or with one partner."""
        return np.maximum(self.scores, pair_scores(self.values, self.failed, self.scores))

    def shortlist(self, most: int) -> np.ndarray:
        return np.sort(np.argsort(-self.screening_scores, kind="stable")[:most])

    def by_group(self, per_column: np.ndarray, combine: Callable[[np.ndarray], float]) -> np.ndarray:
        return np.array([combine(per_column[columns]) for columns in self.groups])

    def balanced(self, most: int) -> np.ndarray:
        """The rows of equally many failed and good parts, at most `most` of each."""
        classes = np.flatnonzero(self.failed), np.flatnonzero(~self.failed)
        size = min(most, *map(len, classes))
        return np.concatenate([some(rows, size) for rows in classes])


def sample_rows(failed: np.ndarray, most_failed: int = MOST_FAILED) -> np.ndarray:
    failures = some(np.flatnonzero(failed), most_failed)
    good = some(np.flatnonzero(~failed), min(max(GOOD_PER_FAILED * len(failures), FEWEST_GOOD), MOST_GOOD))
    return np.sort(np.concatenate([failures, good]))


def sample_of(
    features: Tabular, failed: np.ndarray, rows: np.ndarray, twins: Sequence[Sequence[str]], seed: int = 0
) -> RankingSample:
    """Looks at these rows and no others."""
    names = tuple(sorted(features.columns))
    place = {name: at for at, name in enumerate(names)}
    values, encoding = encode(features[list(names)], rows, failed[rows])
    groups = tuple(np.array([place[name] for name in group]) for group in twins)
    return RankingSample(names, values, failed[rows], groups, encoding, seed)

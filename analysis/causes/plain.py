"""What a plain table of rates shows: each feature's worst values over all parts, with no regard to time."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.causes.limits import contrast, rounded, sharpened
from analysis.causes.views import View, views_of
from analysis.columns import some
from analysis.findings import Condition
from analysis.parts.dataset import Dataset

FAILED_ROWS, GOOD_ROWS = 2000, 8000


@dataclass(frozen=True)
class Entry:
    view: View
    shape: int
    contrast: float  # a log-likelihood ratio, were failures independent

    @property
    def cost(self) -> float:
        """What makes up for the feature's other shapes."""
        return float(-np.log(self.view.priors[self.shape]))

    @property
    def condition(self) -> Condition:
        shape = self.view.shape(self.shape)
        assert isinstance(shape, Condition)
        return shape


class PlainTable:
    """On a sample of the parts, which keeps their order."""

    def __init__(
        self, data: Dataset, counted: np.ndarray, probability: np.ndarray | None = None, without: Collection[str] = ()
    ):
        """`probability` is each part's, by the causes that are known."""
        all_failures, all_good = np.flatnonzero(data.failed & counted), np.flatnonzero(~data.failed & counted)
        failures, good = some(all_failures, FAILED_ROWS), some(all_good, GOOD_ROWS)
        rows = np.sort(np.r_[failures, good])
        self.features: pd.DataFrame = data.features.without(without).take(rows)
        self.failed = data.failed[rows]
        self.probability = np.full(len(rows), self.failed.mean())
        if probability is not None:
            odds = probability[rows] * len(failures) / len(all_failures)
            self.probability = odds / (odds + (1 - probability[rows]) * len(good) / len(all_good))
        self.views = views_of(self.features, self.failed, self.probability)

    def entries(self, view: View, most: int) -> list[Entry]:
        """The view's best ranges or sets of levels."""
        sums = (np.bincount(view.bins, x, len(view.shapes)) for x in (self.failed, self.probability, None))
        first = 2 * view.ordered
        failures, expected, parts = (own @ view.shapes[:, first:] for own in sums)
        contrasts = contrast(failures, expected, parts, self.failed, self.probability)
        best = np.argsort(-contrasts - np.log(view.priors[first:]), kind="stable")[:most]
        return [Entry(view, first + int(at), float(contrasts[at])) for at in best]

    def condition(self, entry: Entry, *, sharp: bool) -> Condition:
        shape = entry.condition
        if shape.levels:
            return shape
        column = self.features[shape.feature]
        return sharpened(shape, column, self.failed, self.probability) if sharp else rounded(shape, column)

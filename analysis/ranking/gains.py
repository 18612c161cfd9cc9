"""What each lead adds to the prediction of each part: the terms whose mean is its drop-column importance."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Gains:
    groups: np.ndarray  # of the sample, that were scored
    values: np.ndarray  # a row for each of them, and a column for each part: the squared error that the group saves
    failed: np.ndarray

    def means(self) -> np.ndarray:
        """With both classes counting equally."""
        return (self.values[:, self.failed].mean(axis=1) + self.values[:, ~self.failed].mean(axis=1)) / 2

    def importances(self, groups: int) -> np.ndarray:
        """Of all groups, with 0 for those that were not scored."""
        result = np.zeros(groups)
        result[self.groups] = self.means()
        return result

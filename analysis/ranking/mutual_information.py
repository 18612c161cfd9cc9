"""Mutual information between each binned feature and the verdict, in nats."""

import numpy as np
from scipy.special import rel_entr

from analysis.ranking.sample import RankingSample

FAILURES_PER_BIN = 10
FEWEST_BINS, MOST_BINS = 4, 12


def importances(sample: RankingSample) -> np.ndarray:
    bins = int(np.clip(sample.failed.sum() // FAILURES_PER_BIN, FEWEST_BINS, MOST_BINS))
    return sample.by_group(np.array([_information(column, sample.failed, bins) for column in sample.values.T]), np.max)


def _information(values: np.ndarray, failed: np.ndarray, bins: int) -> float:
    if not np.ptp(values):
        return 0.0
    binned = np.minimum((values - values.min()) / np.ptp(values) * bins, bins - 1).astype(int)
    joint = np.array([np.bincount(binned[rows], minlength=bins) for rows in (failed, ~failed)]) / len(values)
    # Miller and Madow's correction: more bins seem to say more, even of noise.
    bias = (np.count_nonzero(joint.sum(axis=0)) - 1) / (2 * len(values))
    return float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum() - bias)

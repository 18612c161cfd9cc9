import numpy as np
import pytest
from scipy.stats import binom

from analysis.causes.sliding import LENGTH_SHARES, sliding_evidence


def test_lone_failures_give_the_binomial_tail():
    """One failure in each block, and an eighth of each block exposed."""
    blocks, hits = 60, 25
    values = np.tile(np.arange(256) % 8 == 0, blocks).astype(float)
    failed = np.zeros(len(values))
    failed[256 * np.arange(blocks) + (np.arange(blocks) >= hits)] = 1
    exact = -binom.logsf(hits - 1, blocks, 1 / 8) + np.log(max(LENGTH_SHARES.values()))
    assert sliding_evidence(failed - failed.mean(), values, None, whole=True) == pytest.approx(exact, abs=0.2)


def test_one_jam_is_one_cluster():
    values = np.zeros(2560)
    values[1030:1060] = 1
    assert sliding_evidence(values - values.mean(), values, None, whole=True) < np.log(256)


def test_a_shot_says_no_more_than_a_single_part():
    rng = np.random.default_rng(1)
    values = (rng.random(4096) < 0.1).astype(float)
    failed = rng.random(4096) < 0.01 + 0.05 * values
    residual, shots = failed - failed.mean(), np.repeat(np.arange(4096), 4)
    single = sliding_evidence(residual, values, None, whole=True)
    assert single > 8
    assert single / 2 < sliding_evidence(residual[shots], values[shots], shots, whole=False) < single + 1.5

"""The test of skill over many seeds, with one cheap model in place of the whole search."""

import numpy as np

from analysis.quality.folds import make_folds
from analysis.quality.skill import beats_a_constant, follows_moves

PARTS = 60


def verdicts(make, seeds):
    """The shares of the seeds in which a ridge regression beats a constant, and in which it has skill."""
    results = []
    for seed in range(seeds):
        x, y = make(np.random.default_rng(seed))
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        folds, predicted = make_folds(x, None), np.empty(PARTS)
        for rows in (folds.fold == fold for fold in range(folds.count)):
            known, mean = x[~rows] - x[~rows].mean(axis=0), y[~rows].mean()
            slopes = np.linalg.solve(known.T @ known + 3 * np.eye(x.shape[1]), known.T @ y[~rows])
            predicted[rows] = mean + (x[rows] - x[~rows].mean(axis=0)) @ slopes
        closer = beats_a_constant(y, predicted, folds)
        results.append((closer, closer and follows_moves(y, predicted, folds)))
    return np.mean(results, axis=0)


def test_skewed_noise_has_no_skill():
    assert verdicts(lambda rng: (rng.normal(size=(PARTS, 3)), rng.lognormal(size=PARTS)), 300)[1] < 0.01


def test_unrelated_drifts_often_beat_a_constant_and_seldom_have_skill():
    closer, skill = verdicts(lambda rng: (rng.normal(size=(PARTS, 8)).cumsum(0), rng.normal(size=PARTS).cumsum()), 300)
    assert closer > 0.1
    assert skill < 0.04


def test_a_sensor_that_does_follow_a_drifting_measure_has_skill():
    def follows(rng):
        x = rng.normal(size=(PARTS, 4)).cumsum(axis=0)
        return x, x[:, 0] + rng.normal(0, 0.5, PARTS)

    assert verdicts(follows, 50)[1] > 0.9

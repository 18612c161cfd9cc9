"""A failure rate that drifts and jumps for reasons of its own: what a slow cause has to beat.

The rate is the state of a hidden Markov chain (Rabiner, Proc. IEEE 77, 1989). The chain can follow any bad spell, but
pays for each move. So bad values gain only by the moves that they save: the scrap must change just when they do.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from analysis.causes.rates import run_size

CELLS = 256  # the chain moves between cells, half of which are dealt out by parts and half by failures
STATES = 24
RANGE = (1 / 30, 20)  # of most states, as multiples of the mean rate
FLOORS = (0, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85)  # below which the rate never falls, as shares of the mean
JAMS = 4  # states from there up to a rate of 1
# In all the data; each pace is as likely as the others. Of the last two, one only drifts and one only jams.
MOVES = (1, 6, 24, 80, 80, 80)
STEP = 0.5  # of a drift, in the logarithm of the rate; every other move is a jump to anywhere
MOST_FAILURES = 400  # more are weighed down to this, or the distance between two states would count as evidence
SHOT = 4  # parts; failures that come this close together, like a shot's cavities, are too quick for the chain
ADDED, MULTIPLIED = (0.4, 0.7, 1.1), (2.5, 6.0)  # the effects that are tried; the former as shares of the plain one


class Drift:
    def __init__(self, failed: np.ndarray, probability: np.ndarray, counted: np.ndarray):
        """`probability` is each part's, by the known causes. Parts that are not `counted` only keep others apart."""
        self._failed = failed = failed & counted
        self._risk, mean = probability * counted / probability[counted].mean(), failed[counted].mean()
        mass = failed / failed.sum() + 1 / len(failed)
        self._firsts = np.flatnonzero(np.diff(((np.cumsum(mass) - mass / 2) * CELLS / 2).astype(int), prepend=-1))
        self._weight = min(MOST_FAILURES / failed.sum(), 1 / run_size(failed, SHOT))
        self._all = self._counts(np.ones(len(failed), dtype=bool))
        top = min(RANGE[1] * mean, 0.3)
        usual = np.geomspace(RANGE[0] * mean, top, STATES - JAMS, endpoint=False)
        self._rates = np.r_[usual, np.geomspace(top, 1, JAMS)]
        self._start = np.r_[4, np.ones(STATES - 1)] / (STATES + 3)  # the lowest state stands for all below it
        near = np.exp(-((np.log(self._rates[:, None] / self._rates) / STEP) ** 2) / 2)
        near /= near.sum(axis=1, keepdims=True)
        jam = np.tile(np.r_[JAMS, np.zeros(STATES - JAMS - 1), np.ones(JAMS)] / (2 * JAMS), (STATES, 1))
        move = np.array([*[(self._start + near) / 2] * (len(MOVES) - 2), near, jam])
        chances = np.minimum(np.array(MOVES) / len(self._firsts), 0.9)[:, None, None]
        self._moves = ((1 - chances) * np.eye(STATES) + chances * move).astype(np.float32)
        # Upsets end at the usual scrap. Without that floor, any bad values that are nearly everywhere would supply it.
        floored = np.minimum(self._rates + mean * np.array(FLOORS)[:, None], 1)
        by_floor = self._likelihoods(_poisson(self._all, floored.ravel()).reshape(len(self._all), -1, STATES))
        best = logsumexp(by_floor, axis=0).argmax()
        self._rates, by_pace = floored[best], by_floor[:, best]
        self._alone = logsumexp(by_pace)
        self.moves = float(np.exp(softmax(by_pace) @ np.log(MOVES)))  # about how many it takes, were there no cause

    def gains(self, exposures: Sequence[np.ndarray]) -> np.ndarray:
        """For each set of exposed parts, the log-likelihood gained if they fail more, whatever the drift."""
        tables = []
        for inside in exposures:
            own = self._counts(inside)
            (failures, parts), (other_failures, other_parts) = own.sum(axis=0), (self._all - own).sum(axis=0)
            excess = max(failures / max(parts, 1e-9) - other_failures / max(other_parts, 1e-9), 0)
            raised = [self._rates + share * excess for share in ADDED] + [self._rates * by for by in MULTIPLIED]
            table = _poisson(own, np.minimum(np.concatenate(raised), 1)).reshape(len(own), -1, STATES)
            tables.append(table + _poisson(self._all - own, self._rates)[:, None])
        likelihoods = logsumexp(self._likelihoods(np.concatenate(tables, axis=1)), axis=0)
        return likelihoods.reshape(len(tables), -1).max(axis=1) - self._alone

    def _counts(self, inside: np.ndarray) -> np.ndarray:
        """A row for each cell: its failures, and its parts weighed by their risk."""
        own = [np.add.reduceat(x, self._firsts, dtype=float) for x in (inside & self._failed, inside * self._risk)]
        return self._weight * np.column_stack(own)

    def _likelihoods(self, table: np.ndarray) -> np.ndarray:
        """The forward algorithm, for each pace. `table` has log-likelihoods by cell, hypothesis and state."""
        top = table.max(axis=2, keepdims=True)
        belief = np.broadcast_to(self._start.astype(np.float32), (len(MOVES), *table.shape[1:]))
        ones, totals = np.ones((STATES, 1), dtype=np.float32), []
        for cell in np.exp(np.maximum(table - top, -25)):
            belief = (belief * cell) @ self._moves
            totals.append(belief @ ones)
            belief /= totals[-1]
        return (np.log(totals).sum(axis=0, dtype=float) + top.sum(axis=0, dtype=float))[..., 0]


def _poisson(counts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    return (counts @ np.array([np.log(rates), -rates])).astype(np.float32)

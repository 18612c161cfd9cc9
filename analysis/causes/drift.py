"""The failure rate of successive stretches, as a drift of its own plus noise: what a slow cause has to beat.

Any two drifts may look alike, so what counts is mostly that their changes coincide.
"""

import numpy as np
from scipy import fft
from scipy.special import log_ndtr

SPIKE = 2.0  # a stretch counts as at most this many standard deviations above both of its neighbours
RAMP = 100.0  # how much more the slowest wave may vary than the drift would have it
MEMORIES = (0.02, 0.1, 0.4, 1.0)  # one minus the drift's correlation from stretch to stretch
DRIFTS = (0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)  # its variance, over that of the noise


class Drift:
    """The cosine transform makes such a drift's covariance nearly diagonal (Whittle's approximation)."""

    def __init__(self, failed: np.ndarray, probability: np.ndarray, stretches: int):
        self.stretches = stretches
        self._stretch = np.arange(len(failed)) * stretches // len(failed)
        self._surplus = self._surplus_of(failed, probability)
        wave = 2 - 2 * np.cos(np.pi * np.arange(1, stretches) / stretches)
        self._spectra = np.array(
            [1 + drift * m * (2 - m) / (m**2 + (1 - m) * wave) for m in MEMORIES for drift in DRIFTS]
        )
        self._spectra[:, 0] *= RAMP  # any two things that only ever rise look alike
        self._outcome = fft.dct(self._surplus, norm="ortho")[1:]
        self._scatter = (self._outcome**2 / self._spectra).sum(axis=1, keepdims=True)
        self._spread = np.log(self._spectra).sum(axis=1, keepdims=True)

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._stretch, values) / np.bincount(self._stretch)

    def uneven(self, alpha: float) -> bool:
        """Whether any run of stretches stands out enough for a feature to have something to explain."""
        surplus = self._surplus
        sums = np.r_[0, np.cumsum(surplus - surplus.mean())]
        widths = 2 ** np.arange(1, int(np.log2(len(surplus))))
        highest = max(np.abs(sums[width:] - sums[:-width]).max() / np.sqrt(width) for width in widths)
        alike = np.corrcoef(surplus[1:], surplus[:-1])[0, 1] * np.sqrt(len(surplus)) if np.ptp(surplus[1:-1]) else 0
        return bool(max(highest / max(min(surplus.std(), 1), 0.5) - 1, alike) ** 2 > -np.log(alpha))

    def evidence(self, means: np.ndarray) -> np.ndarray:
        """For each column of stretch means, from the likelihood ratio; the drift is fitted with and without it."""
        shapes = fft.dct(means, norm="ortho", axis=0)[1:]
        products, sizes = (self._outcome / self._spectra) @ shapes, (1 / self._spectra) @ shapes**2
        explained = np.maximum(products, 0) ** 2 / np.maximum(sizes, 1e-12)
        gain = np.maximum(self._likelihood(self._scatter - explained) - self._likelihood(self._scatter), 0)
        return -log_ndtr(-np.sqrt(2 * gain))

    def _likelihood(self, scatter: np.ndarray) -> np.ndarray:
        return (-((self.stretches - 2) * np.log(np.maximum(scatter, 1e-9)) + self._spread) / 2).max(axis=0)

    def _surplus_of(self, failed: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """Each stretch's failures beyond those expected, on a scale where their noise is about 1."""
        parts = np.bincount(self._stretch)
        seen, due = (
            np.arcsin(np.sqrt((np.bincount(self._stretch, x) + 3 / 8) / (parts + 3 / 4))) for x in (failed, probability)
        )
        surplus = 2 * np.sqrt(parts) * (seen - due)
        # One jam is one cluster, whatever the features were at the time.
        return np.minimum(surplus, np.maximum(np.r_[surplus[1:], 0], np.r_[0, surplus[:-1]]).clip(0) + SPIKE)

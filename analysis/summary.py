"""A cut's signals as box-plot values, in time and in frequency."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.errors import AnalysisError

BOX_PLOT = {"min": 0.0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1.0}
MIN_SAMPLES = 2
MAX_MAGNITUDE = float(np.finfo(np.float32).max)  # what a packed sample can hold; its square is still finite

SEGMENT_SECONDS = 0.25
MIN_SEGMENT_SAMPLES = 256  # or a slow sensor's spectrum would have hardly any lines
STEPS_PER_SEGMENT = 4  # the window is narrow, so segments overlap by three quarters
FLAT_TOP = (0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368)
BATCH_SAMPLES = 2**20  # transformed at once, to bound memory


def summarise(channels: Mapping[str, np.ndarray], rate_hz: float) -> dict[str, float]:
    """Ten values a channel, named like `fa_ts_max` and `fz_fd_median`. Raises AnalysisError for unusable samples."""
    for name, samples in channels.items():
        _check(name, samples)
    summary = {}
    for name, samples in sorted(_with_active_force(channels).items()):
        samples = samples.astype(np.float64, copy=False)
        for domain, series in (("ts", samples), ("fd", amplitude_spectrum(samples, rate_hz))):
            for label, value in zip(BOX_PLOT, np.quantile(series, list(BOX_PLOT.values())), strict=True):
                summary[f"{name}_{domain}_{label}"] = float(value)
    return summary


def amplitude_spectrum(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    """Peak amplitudes above 0 Hz, in the samples' unit, averaged over segments (Welch, 1967).

    One transform of the whole cut would sink the noise floor as cuts get longer, and its quartiles would measure
    the cut's length. The flat-top window gives a tone its full height wherever it falls between two lines.
    """
    length = min(len(samples), max(MIN_SEGMENT_SAMPLES, round(rate_hz * SEGMENT_SECONDS)))
    phase = np.arange(length) * (2 * np.pi / length)
    window = np.sum([weight * np.cos(order * phase) for order, weight in enumerate(FLAT_TOP)], axis=0)
    segments = sliding_window_view(samples, length)[:: max(1, length // STEPS_PER_SEGMENT)]
    per_batch = max(1, BATCH_SAMPLES // length)
    power = np.zeros(length // 2)
    for start in range(0, len(segments), per_batch):
        batch = segments[start : start + per_batch]
        lines = np.fft.rfft((batch - batch.mean(axis=1, keepdims=True)) * window)[:, 1:]
        power += (lines.real**2 + lines.imag**2).sum(axis=0)
    amplitudes = 2 * np.sqrt(power / len(segments)) / window.sum()
    if length % 2 == 0:
        amplitudes[-1] /= 2  # the line at half the rate has no mirror image
    return amplitudes


def _with_active_force(channels: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """The active force is the resultant in the working plane."""
    if "fa" in channels or "fx" not in channels or "fy" not in channels:
        return channels
    fx, fy = channels["fx"], channels["fy"]
    if len(fx) != len(fy):
        raise AnalysisError(f"`fx` has {len(fx):,} samples and `fy` {len(fy):,}, so `fa` cannot be derived from them")
    return {**channels, "fa": np.hypot(fx, fy, dtype=np.float64)}


def _check(name: str, samples: np.ndarray) -> None:
    if len(samples) < MIN_SAMPLES:
        raise AnalysisError(f"channel `{name}` needs at least {MIN_SAMPLES} samples, and has {len(samples)}")
    usable = np.abs(samples) <= MAX_MAGNITUDE
    if not usable.all():
        first = int(usable.argmin())
        raise AnalysisError(f"sample {first + 1:,} of channel `{name}` is {samples[first]}, which is no reading")

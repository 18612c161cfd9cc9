"""A cut's signals as a few values in time and in frequency."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.cuts import find_cut
from analysis.errors import AnalysisError
from analysis.summary_versions import AIR_NAME, VERSION, VERSION_NAME

BOX_PLOT = {"min": 0.0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1.0}
MIN_SAMPLES = 2
MAX_MAGNITUDE = float(np.finfo(np.float32).max)  # what a packed sample can hold; its square is still finite

SEGMENT_SECONDS = 0.25
MIN_SEGMENT_SAMPLES = 256  # or a slow sensor's spectrum would have hardly any lines
STEPS_PER_SEGMENT = 4  # the window is narrow, so segments overlap by three quarters
FLAT_TOP = (0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368)
NOISE_LINES = 1 + sum(weight**2 for weight in FLAT_TOP[1:]) / 2 / FLAT_TOP[0] ** 2  # its equivalent noise bandwidth
TONE_LINES = 5  # the window spreads a tone over so many lines to either side
# The standard octaves' centres. Their edges are at no round frequency, where teeth would pass.
BANDS_HZ = 1000 * 2.0 ** np.arange(-4, 9)
BATCH_SAMPLES = 2**20  # transformed at once, to bound memory


def summarise(channels: Mapping[str, np.ndarray], rate_hz: float, *, whole: bool = False) -> dict[str, float]:
    """Values named like `fa_ts_max` and `fz_fd_median`, of the cut alone unless the `whole` recording is asked for.

    Raises AnalysisError for unusable samples. Whatever changes a value's meaning needs a new VERSION.
    """
    for name, samples in channels.items():
        _check(name, samples)
    passes = [slice(None)] if whole else find_cut(channels, rate_hz)
    summary: dict[str, float] = {}
    for name, samples in sorted(_with_active_force(channels).items()):
        cut = [samples[one].astype(np.float64, copy=False) for one in passes]
        summary |= {f"{name}_{label}": float(value) for label, value in _values(cut, rate_hz).items()}
    first = next(iter(channels.values()))
    air = len(first) - sum(len(first[one]) for one in passes)
    return summary | {VERSION_NAME: VERSION, AIR_NAME: air / rate_hz}


def _values(passes: Sequence[np.ndarray], rate_hz: float) -> dict[str, float]:
    samples, (hz, amplitudes) = np.concatenate(passes), amplitude_spectrum(passes, rate_hz)
    values = {
        f"{domain}_{label}": value
        for domain, series in (("ts", samples), ("fd", amplitudes))
        for label, value in zip(BOX_PLOT, np.quantile(series, list(BOX_PLOT.values())), strict=True)
    }
    values["ts_rms"] = np.sqrt(np.mean(samples**2))
    power, top = amplitudes**2, int(amplitudes.argmax())
    tone = slice(max(top - TONE_LINES, 0), top + TONE_LINES + 1)
    values["fd_dominant_hz"] = np.average(hz[tone], weights=power[tone]) if np.ptp(samples) and power[top] else 0
    edges = BANDS_HZ[:-1] * np.sqrt(2)
    bands = np.bincount(np.searchsorted(edges, hz), power, minlength=np.searchsorted(edges, rate_hz / 2) + 1)
    for centre, band in zip(BANDS_HZ, bands, strict=False):
        values[f"fd_band_{np.ceil(centre):.0f}"] = np.sqrt(band / 2 / NOISE_LINES)
    return values


def amplitude_spectrum(passes: Sequence[np.ndarray], rate_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies above 0 Hz, and their peak amplitudes in the samples' unit, averaged over segments (Welch, 1967).

    One transform of the whole cut would sink the noise floor as cuts get longer, and its quartiles would measure
    the cut's length. The flat-top window gives a tone its full height wherever it falls between two lines.
    """
    length = min(max(map(len, passes)), max(MIN_SEGMENT_SAMPLES, round(rate_hz * SEGMENT_SECONDS)))
    phase = np.arange(length) * (2 * np.pi / length)
    window = np.sum([weight * np.cos(order * phase) for order, weight in enumerate(FLAT_TOP)], axis=0)
    per_batch = max(1, BATCH_SAMPLES // length)
    power, count = np.zeros(length // 2), 0
    for samples in (one for one in passes if len(one) >= length):
        segments = sliding_window_view(samples, length)[:: max(1, length // STEPS_PER_SEGMENT)]
        count += len(segments)
        for start in range(0, len(segments), per_batch):
            batch = segments[start : start + per_batch]
            lines = np.fft.rfft((batch - batch.mean(axis=1, keepdims=True)) * window)[:, 1:]
            power += (lines.real**2 + lines.imag**2).sum(axis=0)
    amplitudes = 2 * np.sqrt(power / count) / window.sum()
    if length % 2 == 0:
        amplitudes[-1] /= 2  # the line at half the rate has no mirror image
    return np.fft.rfftfreq(length, 1 / rate_hz)[1:], amplitudes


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

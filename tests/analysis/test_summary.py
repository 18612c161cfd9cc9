import numpy as np
import pytest
from scipy.signal import welch

from analysis.errors import AnalysisError
from analysis.summary import amplitude_spectrum, summarise

RATE_HZ = 10_000


def cut(seconds, tone_hz=100.0, noise=0.0):
    time = np.arange(int(seconds * RATE_HZ)) / RATE_HZ
    return 300 + 40 * np.sin(2 * np.pi * tone_hz * time) + np.random.default_rng(1).normal(0, noise, len(time))


def test_time_values_are_the_box_plot():
    summary = summarise({"fz": np.array([5.0, 1, 4, 2, 3])}, RATE_HZ)
    assert [summary[f"fz_ts_{name}"] for name in ("min", "q1", "median", "q3", "max")] == [1, 2, 3, 4, 5]
    assert summary["fz_ts_rms"] == pytest.approx(11**0.5)


@pytest.mark.parametrize("tone_hz", [25, 100, 101.3, 102, 4_321])
def test_a_tone_has_its_amplitude_wherever_it_lies_and_the_mean_is_left_out(tone_hz):
    assert summarise({"fz": cut(1, tone_hz)}, RATE_HZ)["fz_fd_max"] == pytest.approx(40, rel=0.005)


@pytest.mark.parametrize(("tone_hz", "band"), [(30, 63), (400, 500), (1_732, 2000), (4_321.5, 4000)])
def test_chatter_and_tooth_passing_differ_in_frequency_and_band(tone_hz, band):
    summary = summarise({"fz": cut(1, tone_hz, noise=1)}, RATE_HZ)
    assert summary["fz_fd_dominant_hz"] == pytest.approx(tone_hz, abs=0.2)
    bands = {name: value for name, value in summary.items() if "_band_" in name}
    assert bands.pop(f"fz_fd_band_{band}") == pytest.approx(40 / 2**0.5, rel=0.01)
    assert max(bands.values()) < 1


def test_the_bands_add_up_to_the_variance():
    summary = summarise({"fz": cut(10, noise=30)}, RATE_HZ)
    energy = sum(value**2 for name, value in summary.items() if "_band_" in name)
    assert energy == pytest.approx(30**2 + 40**2 / 2, rel=0.02)


def test_a_long_cut_and_a_short_one_compare():
    short, long = (summarise({"fz": cut(seconds, noise=5)}, RATE_HZ) for seconds in (1, 60))
    assert short["fz_fd_median"] == pytest.approx(long["fz_fd_median"], rel=0.05)
    assert short["fz_fd_max"] == pytest.approx(long["fz_fd_max"], rel=0.01)


@pytest.mark.parametrize(("count", "rate_hz", "length"), [(600_000, 10_000, 2_500), (999, 10_000, 999), (999, 10, 256)])
def test_the_spectrum_is_welchs(count, rate_hz, length):
    samples = np.random.default_rng(2).normal(7, 3, count)
    _, power = welch(samples, window="flattop", nperseg=length, noverlap=length - length // 4, scaling="spectrum")
    if length % 2 == 0:
        power[-1] /= 2
    np.testing.assert_allclose(amplitude_spectrum([samples], rate_hz)[1], np.sqrt(2 * power[1:]), rtol=1e-9)


def test_the_active_force_is_derived_unless_it_was_recorded():
    forces = {"fx": np.array([3.0, -5]), "fy": np.array([4.0, 12])}
    assert [summarise(forces, RATE_HZ)[name] for name in ("fa_ts_min", "fa_ts_max")] == [5, 13]
    assert summarise(forces | {"fa": np.array([1.0, 2])}, RATE_HZ)["fa_ts_max"] == 2


@pytest.mark.parametrize(
    ("channels", "reason"),
    [
        ({"fz": [1]}, "`fz` needs at least 2 samples"),
        ({"fz": [1, np.nan, 2]}, "sample 2 of channel `fz` is nan"),
        ({"fz": [1, 1e300]}, "sample 2 of channel `fz`"),
        ({"fx": [1, 2], "fy": [1, 2, 3]}, "`fa` cannot be derived"),
    ],
)
def test_unusable_samples_are_named(channels, reason):
    with pytest.raises(AnalysisError, match=reason):
        summarise({name: np.array(samples, float) for name, samples in channels.items()}, RATE_HZ)

import numpy as np
import pandas as pd
import pytest

from analysis.summary import summarise
from analysis.summary_versions import clashes, one_meaning, versions_of

RATE_HZ = 5_000


def tone(seconds, level=0.0, swing=0.0, hz=400):
    time = np.arange(int(seconds * RATE_HZ)) / RATE_HZ
    return level + swing * np.sin(2 * np.pi * hz * time) + np.random.default_rng(1).normal(0, 3, len(time))


MILLING, TURNING, AIR = tone(2, 800, 130), tone(2, 800), tone(3)
ONE_SLOW_TOOTH = tone(4) + 500 * (np.arange(4 * RATE_HZ) % 1500 > 1100)
WITH_AIR = {
    "milling": (MILLING, [AIR, MILLING, AIR]),
    "turning": (TURNING, [AIR, TURNING, AIR + 20]),
    "pulling": (-TURNING, [-TURNING, AIR]),
    "a short cut in a long recording": (MILLING, [tone(30), MILLING, tone(20)]),
    "three passes": (MILLING, [MILLING, AIR] * 3),
    "not zeroed": (MILLING + 300, [AIR + 300, MILLING + 300, AIR + 300]),
}
ALL_CUT = {
    "steady": {"fz": TURNING},
    "chatter sets in": {"fz": np.r_[TURNING, tone(1, 800, 700, 1732)]},
    "chatter sets in, heard only": {"mic": np.r_[tone(2), tone(1, 0, 700, 1732)]},
    "a lighter pass": {"fz": np.r_[MILLING, MILLING / 4]},
    "a knock": {"fz": np.r_[MILLING, tone(0.03, 20_000), MILLING]},
    "one slow tooth": {"fz": ONE_SLOW_TOOTH},
    "a valve among other sensors": {"valve": np.r_[AIR, TURNING, AIR], "a": tone(8, 50), "b": tone(8)},
    "a dead sensor": {"fz": np.zeros(RATE_HZ)},
}


@pytest.mark.parametrize("case", WITH_AIR)
def test_air_does_not_change_the_summary(case):
    cut, pieces = WITH_AIR[case]
    alone, found = (summarise({"fz": samples}, RATE_HZ) for samples in (cut, np.concatenate(pieces)))
    for name in ("ts_min", "ts_q1", "ts_median", "ts_max", "ts_rms", "fd_median", "fd_band_500"):
        assert found[f"fz_{name}"] == pytest.approx(alone[f"fz_{name}"], rel=0.05)
    assert found["air_seconds"] >= 3


def test_other_sensors_follow_the_forces_or_find_the_cut_themselves():
    shaking = np.r_[AIR, tone(2, 0, 90), AIR]
    for others in ({"fz": np.r_[AIR, TURNING, AIR]}, {"coolant": tone(8, 20)}):
        assert summarise({"vib": shaking} | others, RATE_HZ)["vib_ts_rms"] == pytest.approx(90 / 2**0.5, rel=0.01)


@pytest.mark.parametrize("case", ALL_CUT)
def test_a_recording_without_air_is_left_whole(case):
    assert summarise(ALL_CUT[case], RATE_HZ) == summarise(ALL_CUT[case], RATE_HZ, whole=True)


SUMMARIES = pd.DataFrame(
    {
        "op.fz_ts_q1": [12, 700, 708],
        "op.summary_version": [None, 2, 2],
        "op.air_seconds": [None, 0, 3],
        "op.feed": 0.1,
        "edge.fz_ts_q1": 5.0,
    }
)


def test_older_summaries_give_way_only_where_the_meaning_changed():
    assert one_meaning(SUMMARIES[:2]).equals(SUMMARIES[:2])
    assert one_meaning(SUMMARIES).equals(SUMMARIES.assign(**{"op.fz_ts_q1": [None, 700, 708]}))


@pytest.mark.parametrize(
    ("learned", "refused"), [([0], [2]), ([0, 1], [2]), ([1], []), ([2], [0]), ([0, 1, 2], [0])], ids=str
)
def test_a_predictor_meets_only_summaries_that_mean_what_it_learned(learned, refused):
    versions = versions_of(SUMMARIES.iloc[learned].dropna(axis=1, how="all"))
    assert np.flatnonzero(clashes(SUMMARIES, ["op.fz_ts_q1"], versions)).tolist() == refused
    assert not clashes(SUMMARIES, ["op.feed", "edge.fz_ts_q1"], versions).any()

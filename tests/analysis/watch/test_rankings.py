from datetime import timedelta

import numpy as np
import pytest

from analysis.ranking.gains import Gains
from analysis.ranking.importance_shift import comes_in_spells, shifts_of
from tests.analysis.watch.lines import Watched, at, during, shop

NOW = {"ranking_age": timedelta()}


def test_a_code_is_ranked_only_when_it_has_something_new():
    own = shop(72)
    line = Watched(own.table(own.draw(0.02 * (during(own, 0, 20) | during(own, 60))) | (own.row == 30 * 180)))
    ranked = {}
    for hour in (24, 28, 32, 36, 56, 66):
        line.window(hour, **NOW)
        ranked[hour] = line.code.ranked_at
    # The lone failure of hour 30 waits, and a day without any changes nothing.
    assert ranked == {24: at(24), 28: at(24), 32: at(24), 36: at(36), 56: at(36), 66: at(66)}


@pytest.mark.slow
@pytest.mark.parametrize("stronger", [1, 2])
def test_a_lead_that_comes_to_matter_more_is_told_once(stronger):
    own = shop(144)
    size = np.where(during(own, 72), 0.7 * stronger, 0.7)
    line = Watched(own.table(own.draw(0.03 * np.exp(size * own.force - size**2 / 2))))
    events = [event for hour in range(48, 145, 24) for event in line.window(hour, **NOW)]
    shifts = [event for event in events if event.event == "importance_shift"]
    assert [event.features for event in shifts] == [("force",)] * (stronger > 1)
    for event in shifts:
        assert at(72) < event.time == line.code.importance_shift_at
        assert "the importance of force rose from" in event.sentence


@pytest.mark.parametrize("run", [1, 40])
def test_skewed_gains_that_come_in_runs_keep_to_alpha(run):
    found = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        failed = rng.random(2000) < 0.2
        values = np.repeat(rng.exponential(size=(5, 2000 // run)) ** 2, run, axis=1) / 50 - 0.02
        found += bool(shifts_of(Gains(np.arange(5), values, failed), 0, alpha=0.03))
    assert found <= 7


def test_a_lot_comes_in_spells_and_a_rare_flag_does_not():
    assert comes_in_spells(np.arange(2000.0) // 50)
    assert not comes_in_spells((np.random.default_rng(0).random(2000) < 0.02).astype(float))

"""Causes that change too slowly to differ between neighbouring parts."""

import numpy as np
import pandas as pd
import pytest

from analysis.causes.limits import rounded
from analysis.findings import Condition
from benchmarks import cases
from tests.analysis.causes.test_defects import defect_of


def excursion(seed, *, hurts):
    """A heater runs hot for a tenth of the time, on a line whose scrap drifts and jams by itself."""
    shop = cases.Shop(seed, 4000, sensors=20, drift=1.5)
    hot, elsewhere = ((shop.row >= first) & (shop.row < first + 400) for first in (1200, 2900))
    shop.columns = {"heater": (200 + shop.wander(300) + 5 * hot).round(1)}
    risk = 0.01 * np.exp(0.8 * shop.wander(300)) + 0.15 * (hot if hurts else elsewhere)
    return [cause.features[0] for cause in defect_of(shop.table(shop.draw(risk) | shop.jams(2))).causes]


@pytest.mark.slow
def test_a_reading_that_steps_up_and_back_with_the_scrap_is_named():
    assert sum(excursion(seed, hurts=True) == ["heater"] for seed in range(10)) >= 9


@pytest.mark.slow
def test_the_same_steps_at_another_time_are_not():
    assert not any("heater" in excursion(seed, hurts=False) for seed in range(10))


@pytest.mark.parametrize("bystander", [False, True])
def test_neither_the_weekday_nor_a_variant_replaces_a_reading_that_fits_far_better(bystander):
    shop = cases.Shop(1, 5 * cases.PARTS_PER_DAY, sensors=3)
    late = shop.row >= 3 * cases.PARTS_PER_DAY
    cold = late & (shop.row // 400 % 4 > 0)
    shop.columns = {"melt": (690 - 40 * cold + shop.wander(50)).round(1)}
    if bystander:
        shop.columns["product"] = np.where(late, "B", "A")
    (cause,) = defect_of(shop.table(shop.draw(0.002 + 0.1 * cold))).causes
    assert cause.features[0] == "melt"


def test_a_limit_between_two_readings_is_a_round_number():
    readings = pd.Series(np.float32([24.9, 25.0, 25.1, 26.3, 26.6]), dtype=float)
    assert rounded(Condition(feature="x", above=26.450000762), readings).above == 26.4
    assert rounded(Condition(feature="x", below=25.700000191), readings).below == 26


def test_a_cause_that_most_parts_have_does_not_hide_a_slow_one_among_them():
    shop = cases.Shop(0, 12_000, sensors=3)
    rough, humid = shop.draw(0.7), shop.row // 1500 % 4 == 1
    shop.columns = {"blank": np.where(rough, "rough", "smooth"), "lot": np.where(humid, "wet", "dry")}
    causes = defect_of(shop.table(shop.draw(0.025 + rough * (0.02 + 0.06 * humid)))).causes
    assert {cause.features[0] for cause in causes} == {"blank", "lot"}


@pytest.mark.slow
def test_sound_lots_in_bad_spells_do_not_ride_along_with_bad_lots():
    named = []
    for seed in range(1, 40, 2):
        shop = cases.Shop(seed, sensors=6)
        risk = 0.01 * np.exp(0.6 * shop.wander(1500)) + 0.08 * (shop.lot == 7) + 0.03 * (shop.lot == 15)
        named += [
            level for cause in defect_of(shop.table(shop.draw(risk))).causes for level in cause.conditions[0].levels
        ]
    assert named.count("L107") >= 15
    assert sum(level not in ("L107", "L115") for level in named) <= 3

"""What follows from a verdict is set apart, and the cause behind it is found."""

import numpy as np
import pytest

from benchmarks import cases
from scrapwatch.wording.causes import causes_report
from scrapwatch.wording.terminal import plain_text
from tests.analysis.causes.test_defects import defect_of


def line():
    shop = cases.Shop(1, 3000, sensors=3)
    return shop, shop.draw(0.01 + 0.25 * (shop.columns["spindle"] == "rear"))


def heads(defect):
    return [cause.features[0] for cause in defect.causes]


CONSEQUENCES = {
    "elapsed": lambda shop, failed: shop.rng.normal(96, 1, shop.parts) * (1 - failed * shop.rng.random(shop.parts)),
    "Test duration": lambda shop, failed: shop.rng.normal(30 + 4 * failed, 2),
    "bench minutes": lambda shop, failed: shop.rng.uniform(1, 60, shop.parts) * (failed & shop.draw(0.6)),
    "Disposition": lambda shop, failed: np.where(failed & shop.draw(0.7), "sort", "ship"),
    "Next action": lambda shop, failed: np.where(failed & shop.draw(0.7) | shop.draw(0.002), "hold", "ship"),
    "Weg": lambda shop, failed: np.where(failed & shop.draw(0.8), shop.rng.choice(["R", "S"], shop.parts), "V"),
    "Sort bin": lambda shop, failed: np.where(failed, "red", shop.rng.choice(["A", "B"], shop.parts)),
    "Risse": lambda shop, failed: shop.draw(0.02 + 0.5 * failed).astype(int),
    "dents": lambda shop, failed: shop.draw(0.02 + 0.5 * failed).astype(int),
}


@pytest.mark.parametrize("name", CONSEQUENCES)
def test_what_is_written_after_the_verdict_is_set_apart(name):
    shop, failed = line()
    shop.columns[name] = CONSEQUENCES[name](shop, failed)
    defect = defect_of(shop.table(failed))
    assert (heads(defect), defect.defining) == (["spindle"], (name,))


def test_flags_of_which_a_part_has_one_at_most_are_other_defects():
    shop, failed = line()
    kind = np.where(failed, 0, shop.rng.integers(1, 4, shop.parts))
    shop.columns |= {name: (kind == at).astype(int) for at, name in enumerate(["K", "Z", "P"], start=1)}
    defect = defect_of(shop.table(failed))
    assert (heads(defect), defect.defining) == (["spindle"], ("K", "P", "Z"))


@pytest.mark.parametrize(("name", "noise"), [("Gap min", 1.0), ("second gauge", 0.2)])
def test_another_statistic_of_the_same_dimension_is_set_apart(name, noise):
    shop, _ = line()
    gap = shop.rng.normal(1.5 * (shop.columns["spindle"] == "rear"))
    shop.columns |= {"Gap max": gap, name: shop.rng.normal(gap, noise)}
    defect = defect_of(shop.table(gap > 2.2))
    assert (heads(defect), set(defect.defining)) == (["spindle"], {"Gap max", name})


def test_a_surface_parameter_is_no_cause_of_another_but_the_blanks_is():
    shop, _ = line()
    blank = shop.rng.normal(size=shop.parts)
    roughness = shop.rng.normal(blank)
    shop.columns |= {"Ra": roughness, "Sm": shop.rng.normal(roughness, 1.5), "Ra before": blank}
    defect = defect_of(shop.table(roughness > 2.8))
    assert (heads(defect), defect.defining) == (["Ra before"], ("Ra", "Sm"))


def test_a_roundness_follows_from_the_largest_and_the_smallest_diameter():
    shop, _ = line()
    readings = shop.rng.normal(1.0 * (shop.columns["spindle"] == "rear"), size=(5, shop.parts))
    shop.columns |= {"Dmax": readings.max(axis=0), "Dmin": readings.min(axis=0), "oval": np.ptp(readings, axis=0)}
    defect = defect_of(shop.table(readings.max(axis=0) > 2.8))
    assert (heads(defect), defect.defining) == (["spindle"], ("Dmax", "Dmin", "oval"))


def test_a_wait_before_the_test_is_no_test_time():
    shop = cases.Shop(1, 3000, sensors=3)
    shop.columns["wait_before_test_time"] = wait = shop.rng.uniform(0, 60, shop.parts)
    assert heads(defect_of(shop.table(shop.draw(0.02 + 0.2 * (wait > 50))))) == ["wait_before_test_time"]


def test_a_hard_limit_at_an_earlier_station_stays_a_cause_and_without_stations_the_doubt_is_told():
    shop = cases.Shop(1, 3000, sensors=2)
    force = shop.rng.normal(1.5 * (shop.columns["spindle"] == "rear"))
    shop.columns = {"spindle": shop.columns["spindle"], "force": force}
    table = shop.table(shop.draw(0.002 + 0.95 * (force > 2.2)))
    unplaced = defect_of(table)
    assert (heads(unplaced), unplaced.defining) == (["spindle"], ("force",))
    assert "cannot tell for certain that force comes" in plain_text(causes_report({"line": [unplaced]}, judged=True))
    placed = table.rename(columns={"spindle": "st1.spindle", "force": "st1.force", "s00": "st2.a", "s01": "st2.b"})
    assert heads(defect_of(placed)) == ["st1.force"]
    assert heads(defect_of(table, upstream=("force",))) == ["force"]

"""Causes in components that a stock has shuffled."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from analysis.causes.components import findings_in_own_time
from analysis.causes.defects import ONE_LOOK, find_causes
from analysis.options import Options
from analysis.parts.dataset import dataset
from benchmarks import components
from benchmarks.motors import CODE, START, Motors


def answer(plant):
    [defect] = find_causes(plant.motors(), Options(method="select-k-best"))
    return defect


def test_a_carrier_two_levels_down_is_dated_in_its_own_lines_time():
    plant = Motors(1)
    plant.harm("cores", (plant.values["cores"]["carrier"] == "3") & (np.arange(plant.parts) >= 4000), 0.3)
    [cause] = answer(plant).causes
    assert (cause.features, cause.evidence, cause.conditions[0].levels) == (("stator/core/carrier",), "strong", ("3",))
    assert abs(cause.since - START - timedelta(minutes=4000)) < timedelta(minutes=150)


def test_a_bad_lot_is_time_linked_though_it_looks_strong_in_the_order_of_assembly():
    components.bad_lot(plant := Motors(2))
    [cause] = answer(plant).causes
    assert (cause.features[0], cause.evidence, cause.spells) == ("stator/lot", "time-linked", 1)
    shuffled = replace(dataset(plant.motors(), CODE, Options()), assemblies=None)
    assert "strong" in {own.evidence for own in findings_in_own_time(shuffled, ONE_LOOK)}


@pytest.mark.parametrize("seed", [3, 4])
def test_a_batch_that_no_value_marks_blames_no_drift_and_is_told_by_its_time(seed):
    plant = Motors(seed)
    plant.harm("stators", np.arange(plant.parts) // 400 == 9, 0.15)  # made from 21:21 on the 5th
    defect = answer(plant)
    assert defect.causes == ()
    assert "with a stator that was made from 2026-03-05 21:" in defect.cluster


def test_a_chain_leads_from_the_parts_own_reading_into_its_component():
    plant = Motors(5, parts=4000, stock=500)
    plant.values["stators"]["steady0"] += (
        2.5 * (plant.values["cores"]["carrier"] == "3").to_numpy()[plant.taken["stators"]]
    )
    plant.values["motors"]["steady1"] += 1.5 * plant.values["stators"]["steady0"].to_numpy()[plant.taken["motors"]]
    plant.harm("motors", plant.values["motors"]["steady1"] > 3.5, 0.2)
    [cause] = answer(plant).causes
    [driver] = cause.upstream
    chain = [own.features[0] for own in (cause, driver, *driver.upstream)]
    assert chain == ["steady1", "stator/steady0", "stator/core/carrier"]


def test_a_nest_that_merely_keeps_meeting_a_bad_carrier_is_not_blamed():
    plant = Motors(6, parts=4000, stock=1)
    carrier = plant.values["stators"]["carrier"]
    plant.values["motors"]["carrier"] = carrier.where(
        plant.rng.random(plant.parts) < 0.6, carrier.sample(frac=1, random_state=0).array
    )
    plant.harm("stators", carrier == "3", 0.2)
    assert [cause.features for cause in answer(plant).causes] == [("stator/carrier",)]


def test_values_of_a_part_and_of_its_component_may_hurt_only_together():
    plant = Motors(7, parts=6000)
    stators = (plant.values["stators"]["carrier"] == "3").to_numpy()[plant.taken["motors"]]
    plant.harm("motors", stators & (plant.values["motors"]["carrier"] == "5"), 0.6)
    pairs = [{own.feature for own in cause.conditions} for cause in answer(plant).causes]
    assert pairs == [{"carrier", "stator/carrier"}] * 2

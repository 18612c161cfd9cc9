import numpy as np
import pandas as pd
import pytest

from analysis.twins import twin_groups

PARTS = 4000


def twins(**columns):
    frame = pd.DataFrame(columns)
    frame = frame.astype({name: float if frame[name].dtype.kind in "if" else "category" for name in frame})
    groups = twin_groups(frame)
    assert sorted(name for group in groups for name in group) == sorted(frame)
    assert groups == twin_groups(frame.iloc[:, ::-1])
    return [group for group in groups if len(group) > 1]


def test_near_copies_are_twins_whatever_their_sign_or_scale():
    force, noise, other = np.random.default_rng(0).normal(size=(3, PARTS))
    found = twins(force=force, travel=np.exp(-force + 0.2 * noise), related=force + other, other=other)
    assert found == [("force", "travel")]


def test_twins_are_found_where_few_parts_have_values():
    force, noise, other = np.random.default_rng(0).normal(size=(3, PARTS))
    force[other < 1.3] = np.nan
    assert twins(force=force, travel=force + 0.2 * noise, other=other) == [("force", "travel")]


@pytest.mark.parametrize("kind", [str, float])
def test_a_carrier_is_the_twin_of_the_track_that_it_rides_on(kind):
    carrier, nest = np.arange(PARTS) % 48, np.random.default_rng(0).integers(8, size=PARTS)
    found = twins(carrier=carrier.astype(kind), track=(carrier % 2).astype(kind), nest=nest.astype(kind))
    assert found == [("carrier", "track")]


def test_unrelated_drifts_and_a_lot_are_no_twins():
    ramp, noise = np.linspace(0, 1, PARTS), np.random.default_rng(0).normal(0, 0.03, (2, PARTS))
    lot = (ramp * 25).astype(int).astype(str)
    assert twins(wear=ramp + noise[0], heat=ramp + noise[1], lot=lot, setting=(ramp * 2.5).astype(int)) == []


def test_a_chain_of_likenesses_does_not_join_its_ends():
    steps = np.random.default_rng(0).normal(size=(12, PARTS))
    steps[1:] *= 0.3
    chain = {f"m{at:02d}": values for at, values in enumerate(steps.cumsum(axis=0))}
    found = twins(**chain)
    assert found
    assert all(np.corrcoef([chain[name] for name in group]).min() > 0.88 for group in found)


@pytest.mark.parametrize("parts", [0, 1, 25, PARTS])
def test_noise_constants_and_empty_columns_stay_alone(parts):
    noise = {f"m{at}": values for at, values in enumerate(np.random.default_rng(0).normal(size=(30, parts)))}
    assert twins(**noise, one=np.ones(parts), two=np.full(parts, 2.0), empty=np.full(parts, np.nan)) == []

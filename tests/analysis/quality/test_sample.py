"""What is decided before any model is fitted: the features, the folds and the kind of error."""

import numpy as np
import pandas as pd
import pytest

from analysis.gauges import read_with
from analysis.quality.folds import joint_groups
from analysis.quality.sample import make_sample
from analysis.quality.sensors import features_by_sensor
from tests.analysis.quality import cell, lathe

ROWS = np.arange(120.0)
TABLE, RA = cell.planted(np.random.default_rng(0), len(ROWS), 12)
WOBBLE = np.random.default_rng(1).normal(size=len(ROWS))


def reasons(sample):
    return {feature: entry.reason for entry in sample.left_out for feature in entry.features}


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("cut", ROWS, "a counter"),
        ("newest first", -ROWS, "a counter"),
        ("epoch", 1.7e9 + 300 * ROWS + ROWS % 7, "a counter"),
        ("Tool_ID", ROWS // 40, "an id"),
        ("label", pd.Categorical([f"P{row}" for row in ROWS]), "an id"),
        ("Rz [µm]", WOBBLE, "measured together with the target"),
        ("Ra 2", WOBBLE, "measured together with the target"),
        ("depth", 0 * ROWS, "never changes"),
        ("rare", np.where(ROWS < 3, ROWS, np.nan), "too few values"),
        ("Exp. No.", ROWS % 17, "a counter"),
        ("Number", ROWS % 17, "a counter"),
        ("Replicate", ROWS // 17 % 3, "a counter"),
        ("run", ROWS % 17, None),
        ("tool age", ROWS % 30, None),
        ("swept speed", 1000 + 250 * (ROWS // 8), None),
        ("cavity", ROWS % 4, None),
        ("Ra_before", WOBBLE, None),
        ("grid", WOBBLE, None),
    ],
)
def test_columns_that_would_mislead_are_left_out_and_real_ones_stay(name, values, reason):
    assert reasons(make_sample(TABLE.assign(**{name: values}), RA, None)).get(name) == reason


def test_the_order_of_the_columns_does_not_matter():
    assert make_sample(TABLE.iloc[:, ::-1], RA, None).x.tolist() == make_sample(TABLE, RA, None).x.tolist()


def test_a_suspected_column_can_be_kept():
    assert reasons(make_sample(TABLE.assign(cut=ROWS, Rz=WOBBLE), RA, None, ["cut"])).keys() == {"Rz"}


def test_columns_that_are_all_numbered_alike_are_no_readings_of_the_target():
    table = TABLE.set_axis([f"column{number}" for number in range(12)], axis=1)
    assert make_sample(table, RA.rename("column12"), None).left_out == ()


@pytest.mark.parametrize("parts", [6, 20])
@pytest.mark.parametrize("jitter", [0, 0.05])
def test_readings_of_one_part_share_a_fold_wherever_they_stand(parts, jitter):
    rng = np.random.default_rng(0)
    part = rng.permutation(np.arange(parts).repeat(6))
    table = TABLE.iloc[part] + rng.normal(0, jitter, (len(part), 12))
    folds = make_sample(table, RA.iloc[part], None).folds
    assert (folds.count, pd.Series(folds.fold).groupby(part).nunique().max()) == (5, 1)


def test_the_number_of_a_reading_is_no_feature():
    table = TABLE.iloc[ROWS // 6].reset_index(drop=True).assign(reading=ROWS % 6)
    assert reasons(make_sample(table, RA, None)) == {"reading": "a counter"}


def test_neighbours_in_time_share_a_fold_as_do_many_parts_of_a_few_recipes():
    for table in (TABLE, TABLE.iloc[ROWS % 3]):
        assert make_sample(table, RA, None).folds.fold.tolist() == (ROWS // 24).tolist()


@pytest.mark.parametrize(("tools", "count"), [(2, 2), (3, 3), (12, 5)])
def test_groups_are_held_out_whole(tools, count):
    groups = pd.Series(ROWS % tools, name="tool")
    folds = make_sample(TABLE, RA, groups).folds
    assert (folds.count, pd.Series(folds.fold).groupby(groups).nunique().max()) == (count, 1)


@pytest.mark.parametrize(
    ("name", "lowest", "has_percentage"),
    [("Ra", 0.2, True), ("Ra", 0.01, False), ("wear", 0, False), ("offset", -0.3, False), ("Rsk", 0.2, False)],
)
def test_only_a_measure_that_stays_clear_of_zero_has_a_percentage(name, lowest, has_percentage):
    sample = make_sample(TABLE, RA.mask(RA.index == 0, lowest).rename(name), None)
    error = sample.error(sample.to_model(sample.measured + 0.1))
    assert error.mae == pytest.approx(0.1)
    assert error.mape == (pytest.approx(np.mean(10 / sample.measured)) if has_percentage else None)


def test_the_error_of_a_drifting_measure_is_that_of_the_parts_still_to_come():
    reported, true = np.zeros(2)
    for seed in range(100):
        walk = pd.Series(np.random.default_rng(seed).normal(size=75).cumsum(), name="offset")
        sample = make_sample(TABLE.iloc[:60, :2], walk[:60] - walk[0], None)
        means = np.array([sample.y[sample.folds.fold != fold].mean() for fold in sample.folds.fold])
        reported += sample.scored_for(means).error(means).mae
        true += np.abs(walk[60:72] - walk[:60].mean()).mean()
    assert reported / true == pytest.approx(1, abs=0.17)


def test_features_belong_to_their_sensors_and_the_active_force_to_two():
    names = ["feed", "op1.fx_ts_max", "op1.fy_fd_q1", "op1.fa_ts_min", "vib_x__kurtosis", "vib_x_rms", "fa_ts_max"]
    assert features_by_sensor(names) == {
        "op1.fx": ["op1.fx_ts_max", "op1.fa_ts_min"],
        "op1.fy": ["op1.fy_fd_q1", "op1.fa_ts_min"],
        "vib_x": ["vib_x__kurtosis", "vib_x_rms"],
        "fa": ["fa_ts_max"],
    }


def test_a_slipped_decimal_point_is_left_out_and_said_to_be():
    sample = make_sample(TABLE, RA.mask(RA.index < 2, 100 * RA), None)
    assert reasons(sample)["Ra"].startswith("2 measurements far from all others")
    assert sample.measured.tolist() == RA[2:].tolist()


@pytest.mark.parametrize(
    ("target", "barred", "allowed"),
    [
        ("measured.Ra", ["measured.Rz", "measured.bore", "values.Rq"], ["values.feed", "values.ra_ts_max"]),
        (
            "Ra_mean",
            ["Rz_mean", "Rz [µm]", "op20.Rt", "SurfaceRz", "Sm", "Ra_max"],
            ["Ra_before", "temp_SP", "oven_RT"],
        ),
        ("surface_ra", ["surface_rt", "rz_um", "roughness"], ["surface_speed", "initial_rz"]),
        ("R_a [µm]", ["R_z", "R q", "R_t", "RzJIS", "Rzmax", "Rautiefe"], ["R_nose", "radius", "rake"]),
        ("SR", ["Rz", "Rq", "Rt"], ["MRR", "surface speed"]),
        ("Surface finish", ["Rz"], ["finish pass"]),
        ("Oberflächenrauheit", ["Rz", "Rmax"], ["Raumtemperatur"]),
        ("VB", ["VB_max", "VB 2", "VB (mm)"], ["VB_previous", "KB", "Rz"]),
    ],
)
def test_what_is_only_known_after_measuring_is_barred_whatever_its_prefix_or_suffix(target, barred, allowed):
    assert read_with([*barred, *allowed, *TABLE], target) == set(barred)


@pytest.mark.parametrize("grouped", [False, True])
def test_the_order_of_rows_without_times_does_not_matter(grouped):
    table, ra = lathe.measured(np.random.default_rng(0), lathe.runs(48), lambda at: at["f"], force=True)
    orders = (table.index, ra.sort_values().index, np.random.default_rng(1).permutation(48))
    samples = [make_sample(table.loc[own], ra[own], table["vc"][own] if grouped else None, (), False) for own in orders]
    for sample in samples:
        assert (sample.measured.tolist(), sample.folds.in_time) == (samples[0].measured.tolist(), False)
        assert sample.folds.fold.tolist() == samples[0].folds.fold.tolist()


def test_a_log_of_drifting_sensors_is_known_without_its_times_and_a_sorted_table_is_not():
    assert make_sample(*cell.drift(np.random.default_rng(0), 40, 4), None, (), False).folds.in_time
    following = (TABLE * 0.1).add(RA, axis=0).loc[RA.sort_values().index]
    assert not make_sample(following, RA[following.index], None, (), False).folds.in_time


def test_the_settings_of_a_central_composite_design_make_a_group_of_each_run():
    runs = [(-1, -1), (-1, 1), (1, -1), (1, 1), (0, 0), (-2, 0), (2, 0), (0, -2), (0, 2)]
    assert joint_groups(pd.DataFrame(runs * 2, columns=["vc", "f"])).nunique() == 9

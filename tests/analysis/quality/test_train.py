"""Training as a whole, against planted truths and against noise. `benchmarks.quality` repeats these over many seeds."""

import msgspec
import numpy as np
import pandas as pd
import pytest

from analysis.errors import AnalysisError
from analysis.quality.explain import reasons, usual_prediction
from analysis.quality.predictor import Predictor
from analysis.quality.train import train
from analysis.quality.training_report import TrainingReport
from tests.analysis.quality import cell


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def trained():
    return train(*cell.planted(np.random.default_rng(0), 120, 12))


def test_the_planted_features_are_kept_and_the_other_sensors_can_go(trained):
    _, report = trained
    assert [item.feature for item in report.kept] == ["fz_ts_max", "feed"]
    assert report.removable == ("ax", "ay", "coolant", "mic", "spindle")
    (needed,) = (sensor for sensor in report.sensors if sensor.needed)
    assert needed.error_without.mape > 3 * report.error.mape
    assert report.error.mape < 7 < 25 < report.error_baseline.mape
    assert report.error.mape < report.error_all_features.mape + 0.5


def test_each_ranking_finds_them_and_has_a_curve(trained):
    _, report = trained
    assert [ranking.method for ranking in report.rankings] == ["permutation", "shap", "select-k-best"]
    for ranking in report.rankings:
        assert {item.feature for item in ranking.top[:2]} == {"fz_ts_max", "feed"}
        assert [step.features for step in ranking.curve] == [1, 2, 3, 5, 6, 9, 12]
        assert ranking.curve[0].error.mape > 2 * ranking.curve[1].error.mape


def test_the_reported_error_and_the_intervals_hold_on_parts_it_was_never_given(trained):
    predictor, report = trained
    mae, coverage = cell.on_new_parts(predictor, *cell.planted(np.random.default_rng(1), 3000, 12))
    assert mae == pytest.approx(report.error.mae, rel=0.2)
    assert 0.85 < coverage < 0.96


def test_the_blend_is_close_to_the_best_of_the_models_shown_beside_it(trained):
    _, report = trained
    errors = {own.model: own.error.mae for own in report.candidates}
    assert errors.keys() >= {"tree", "boosting", "forest", "power-law", "response-surface"}
    assert report.error.mae < 1.1 * min(errors.values()) < errors["tree"]
    assert sum(own.weight for own in report.candidates) == pytest.approx(1)


def test_an_interval_widens_away_from_the_training_parts(trained):
    near, edge, far = (p.high / p.low for p in trained[0].predict([{"feed": f, "fz_ts_max": -f} for f in (0, 2.5, 5)]))
    assert near < edge < far
    assert np.log(far) > 1.5 * np.log(near)


def test_the_reasons_are_signed_and_add_up_to_the_prediction(trained):
    predictor, row = trained[0], {"feed": -1.0, "fz_ts_max": 2.0}
    (adds,) = reasons(predictor, [row])
    assert adds == pytest.approx({"fz_ts_max": 0.35, "feed": -0.18}, abs=0.07)
    assert usual_prediction(predictor) + sum(adds.values()) == pytest.approx(predictor.predict([row])[0].value)


def test_an_effect_curve_is_the_planted_one(trained):
    (curve,) = (own for own in trained[1].effects if own.feature == "feed")
    assert np.polyfit(curve.values, np.log(curve.predicted), 1)[0] == pytest.approx(0.2, abs=0.03)


@pytest.mark.slow
def test_a_pruned_setting_still_makes_a_part_unusual_and_a_giveaway_is_named(rng):
    table = pd.DataFrame({"speed": rng.choice([100.0, 200.0], 200), "probe": rng.uniform(1, 2, 200)})
    predictor, report = train(table, (table["probe"] + rng.normal(0, 0.01, 200)).rename("Ra"), model="power-law")
    assert (predictor.features, report.giveaways, report.model) == (("probe",), ("probe",), "power-law")
    parts = predictor.predict([{"probe": 1.5, "speed": speed} for speed in (150.0, None, 900.0)])
    assert [part.unusual for part in parts] == [False, False, True]


def test_stored_as_json_it_predicts_the_same(trained, rng):
    predictor, report = msgspec.json.decode(msgspec.json.encode(trained), type=tuple[Predictor, TrainingReport])
    rows = cell.features(rng, 50, 12).to_dict("records")
    assert (predictor.predict(rows), report) == (trained[0].predict(rows), trained[1])


@pytest.mark.parametrize("force", [40.0, -1e308, float("nan"), None, "broken"])
def test_a_wild_or_missing_reading_is_flagged_and_still_gets_a_sane_prediction(trained, force):
    usual, odd = trained[0].predict([{"feed": 0.0, "fz_ts_max": 0.0}, {"feed": 0.0, "fz_ts_max": force}])
    assert (usual.value, usual.unusual) == (pytest.approx(0.8, rel=0.05), False)
    assert odd.unusual
    assert 0.03 < odd.low < odd.value < odd.high < 15


@pytest.mark.parametrize("case", [cell.noise, cell.repeated_noise, cell.drift])
@pytest.mark.slow
def test_noise_has_no_skill_and_nothing_is_said_of_its_tolerance(case, rng):
    table, measured = case(rng, 40, 8)
    predictor, report = train(table, measured)
    assert (report.skill, report.evidence, report.good, report.removable) == (False, "none", False, ())
    (part,) = predictor.predict([{}])
    assert part.low < measured.median() < part.high
    assert predictor.chance_outside(part, None, 1.0) is None


def test_a_measure_around_zero_has_an_error_in_its_unit_and_no_percentage(rng):
    predictor, report = train(*cell.skewness(rng, 60, 3))
    assert (report.skill, report.error.mape, report.good) == (True, None, False)
    assert report.error.mae < 0.1 < 0.2 < report.error_baseline.mae
    assert predictor.predict([{"feed": -1.0, "fz_ts_max": -1.0}])[0].value == pytest.approx(-0.73, abs=0.15)


def test_a_diameter_is_learned_to_the_micrometre_from_a_category_and_two_groups(rng):
    table = cell.features(rng, 60, 2).assign(fixture=pd.Categorical(rng.choice(["A", "B", "C"], 60)))
    diameter = (25 + 0.004 * (table["fixture"] == "B") + rng.normal(0, 0.0003, 60)).rename("diameter")
    predictor, report = train(table, diameter, groups=pd.Series(np.arange(60) // 30, name="tool"))
    assert (report.folds, report.held_out, report.good) == (2, "whole groups of tool", True)
    a, b, new = predictor.predict([{"feed": 0.0, "fz_ts_max": 0.0, "fixture": fixture} for fixture in "ABD"])
    assert (a.value, b.value) == pytest.approx((25, 25.004), abs=0.0005)
    assert (a.unusual, new.unusual) == (False, True)


def test_the_smallest_sample_trains_even_where_a_group_is_one_part(rng):
    _, report = train(*cell.noise(rng, 12, 2), groups=pd.Series([*"AB", *"C" * 10], name="tool"))
    assert (report.folds, report.skill) == (3, False)


REFUSALS = {
    "has 11 measurements": lambda table, ra: (table, ra.where(ra.index < 11), None),
    "is 0.4 for every part": lambda table, ra: (table, 0 * ra + 0.4, None),
    "cannot be a measurement": lambda table, ra: (table, ra.mask(ra.index < 9, 3.4e38), None),
    "no feature is left.*never changes": lambda table, ra: (0 * table, ra, None),
    "'tool' has only one value": lambda table, ra: (table, ra, pd.Series("T1", ra.index, name="tool")),
    "too few different parts": lambda table, ra: (table, ra, pd.Series(ra.index < 2, name="tool")),
    "repeat the same 4 sets of values": lambda table, ra: (table.iloc[ra.index // 6], ra, None),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_what_cannot_be_learned_is_refused_with_its_cause(rng, reason):
    table, ra, groups = REFUSALS[reason](*cell.planted(rng, 24, 3))
    with pytest.raises(AnalysisError, match=reason):
        train(table, ra, groups=groups)

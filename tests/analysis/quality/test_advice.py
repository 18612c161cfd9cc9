"""Advice against planted laws. `benchmarks.quality advice` repeats the first tests over many seeds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

from analysis.errors import AnalysisError
from analysis.quality.advice import advise
from analysis.quality.objective import Objective
from analysis.quality.options import Measure
from analysis.quality.region import Region
from analysis.quality.train import train
from tests.analysis.quality import lathe

pytestmark = pytest.mark.slow
TRUTH, LIMIT = lathe.power_law(np.random.default_rng(1)), 1.0


@pytest.fixture(scope="module")
def trained():
    return train(*lathe.measured(np.random.default_rng(0), lathe.runs(36), TRUTH), in_order=False)


@pytest.fixture
def ra(trained):
    return {"Ra": trained[0]}


def test_the_advice_holds_near_the_best_rate_and_is_what_the_predictor_says(ra):
    advice = advise(ra, lathe.question(LIMIT))
    holds, share = lathe.judged(advice.best.settings, TRUTH, LIMIT)
    assert holds
    assert share > 0.8
    assert structs.astuple(advice.best.predictions["Ra"]) == pytest.approx(
        structs.astuple(ra["Ra"].predict([advice.best.settings])[0])
    )
    assert 0.97 * LIMIT < advice.best.predictions["Ra"].high <= LIMIT
    assert advice.next_trial.objective > advice.best.objective


def test_a_force_is_not_held_fixed_while_the_feed_rises():
    predictor, _ = train(*lathe.measured(np.random.default_rng(0), lathe.runs(27), TRUTH, force=True), in_order=False)
    advice = advise({"Ra": predictor}, lathe.question(LIMIT))
    holds, share = lathe.judged(advice.best.settings, TRUTH, LIMIT)
    assert (advice.moving, advice.held, holds, share > 0.75) == (("fz_ts_max",), {}, True, True)


def test_other_settings_are_held_as_usual_or_as_told(ra):
    usual, shallow = (advise(ra, lathe.question(LIMIT, ("vc", "f"), given=own)) for own in ({}, {"ap": 0.5}))
    assert (usual.held, shallow.best.settings["ap"]) == ({"ap": 1.5}, 0.5)
    with pytest.raises(AnalysisError, match=r"ap was tried from 0\.5 to 2\.5, and not at 4"):
        advise(ra, lathe.question(LIMIT, ("vc", "f"), given={"ap": 4.0}))


def test_where_no_setting_will_do_it_says_so_and_shows_the_nearest(ra):
    advice = advise(ra, lathe.question(0.05))
    assert (advice.best, advice.closest.settings["f"]) == (None, 0.05)


def test_the_tightest_of_several_limits_decides(ra):
    limits = {"Ra": Measure(upper=2.0), "Rq": Measure(upper=LIMIT)}
    both = advise(ra | {"Rq": ra["Ra"]}, replace(lathe.question(0), limits=limits))
    assert both.best.settings == advise(ra, lathe.question(LIMIT)).best.settings


def test_without_an_objective_it_aims_between_the_limits(ra):
    question = replace(lathe.question(0), limits={"Ra": Measure(lower=0.8, upper=1.25)}, objective=None)
    assert TRUTH(advise(ra, question).best.settings) == pytest.approx(1.0, rel=0.08)


def test_a_predictor_without_skill_gives_no_advice(ra):
    advice = advise({"Ra": structs.replace(ra["Ra"], no_skill=True)}, lathe.question(9.0))
    assert (advice.best, advice.closest, advice.unpredictable) == (None, None, ("Ra",))


def test_the_equations_as_printed_give_the_planted_law(trained):
    at = {"vc": 180, "f": 0.12, "ap": 1.2}
    equations = {own.model: own.equation for own in trained[1].candidates if own.equation}
    assert equations.keys() == {"power-law", "response-surface"}
    for equation in equations.values():
        assert Objective.parse(equation.removeprefix("Ra = "), str).of(at) == pytest.approx(TRUTH(at), rel=0.06)


def test_no_point_lies_in_an_untried_corner_or_mixes_categories():
    runs = pd.DataFrame({"a": [0.0, 1.5, 0, 5, 7], "b": [0.0, 0, 1.5, 5, 9], "insert": [*"AAABB"]})
    region = Region(runs)
    points = pd.DataFrame(region.settings(region.around(region.runs, 2000, 1)))
    first, second = (own for _, own in points.groupby("insert"))
    assert (first["a"] + first["b"]).max() <= 1.6
    assert (second["a"].min(), set(second["b"])) == (5, set(second["b"].round(2)))

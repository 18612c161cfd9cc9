"""What a predictor says about one part, and when it has stopped fitting."""

import pytest
from msgspec.structs import replace
from scipy.stats import t

from analysis.quality.inputs import Category, Number
from analysis.quality.misfit import misfit_parts
from analysis.quality.models import ConstantModel, Polynomial
from analysis.quality.predictor import Prediction, Predictor

FEED = Number(feature="feed", median=0, spread=1, lowest=-1, highest=1)
PLAIN = Predictor(inputs=(FEED,), model=ConstantModel(0), logarithmic=False, margin=1, bounds=(-9, 9))


@pytest.mark.parametrize(
    ("lower", "upper", "chance"),
    [(None, 11, 0.05), (9, 11, 0.1), (10, None, 0.5), (None, 9, 0.95), (None, 12, t.sf(2 * t.ppf(0.95, 4), 4))],
)
def test_the_chance_of_being_out_agrees_with_the_interval(lower, upper, chance):
    assert PLAIN.chance_outside(Prediction(10, 9, 11, False), lower, upper) == pytest.approx(chance, abs=1e-6)


def test_a_measure_with_relative_errors_never_falls_under_zero():
    relative = replace(PLAIN, logarithmic=True)
    assert relative.chance_outside(Prediction(1, 0.5, 2, False), 0, 2) == pytest.approx(0.05, abs=1e-6)


def test_nothing_is_claimed_without_limits_or_without_skill():
    part = Prediction(10, 9, 11, False)
    assert PLAIN.chance_outside(part, None, None) is None
    assert replace(PLAIN, inputs=()).chance_outside(part, None, 20) is None


def test_what_is_missing_or_new_widens_the_interval_by_its_effect():
    inputs = (FEED, Category(feature="insert", levels=("A", "B")))
    predictor = replace(PLAIN, inputs=inputs, model=Polynomial(offset=0, slopes=(3, 0, 2), products=()))
    rows = [{"feed": 0, "insert": "A"}, {"insert": "A"}, {"feed": 0, "insert": "C"}, {}]
    halves = [own.high - own.value for own in predictor.predict(rows)]
    assert halves == pytest.approx([1, 10**0.5, 17**0.5, 26**0.5])


@pytest.mark.parametrize(
    ("story", "misfit"), [("..xxxx", 0), ("..xxxxx", 5), ("x" * 40 + "...", 43), ("x" * 40 + "." * 7, 0)]
)
def test_a_predictor_stops_fitting_after_five_misses_and_fits_again_after_seven_hits(story, misfit):
    assert misfit_parts([letter == "x" for letter in story]) == misfit

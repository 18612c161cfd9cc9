import msgspec
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern
from sklearn.tree import DecisionTreeRegressor

from analysis.quality.gaussian import fit_process, negative_log_likelihood
from analysis.quality.inputs import Envelope
from analysis.quality.learners import LEARNERS, as_trees
from analysis.quality.lesson import Lesson
from analysis.quality.models import Blend, Model, Polynomial, Process, Rescaled
from analysis.quality.options import BLEND, MODELS
from analysis.quality.spread import Ground, Kernel

X, NEW = np.random.default_rng(0).normal(size=(2, 100, 3))
Y, NEW_Y = (x[:, 0] + np.sin(2 * x[:, 1]) for x in (X, NEW))


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_learns_and_outlives_its_library_as_json(name):
    model = LEARNERS[name](Lesson(X, Y, False, np.zeros(3)), False)
    stored = msgspec.json.decode(msgspec.json.encode(model), type=Model)
    assert stored.predict(NEW).tolist() == model.predict(NEW).tolist()
    assert (
        np.abs(model.predict(NEW) - NEW_Y).mean()
        < (0.7 if name in ("power-law", "response-surface") else 0.45) * np.abs(NEW_Y).mean()
    )


@pytest.mark.parametrize(
    "kind", [DecisionTreeRegressor, GradientBoostingRegressor, RandomForestRegressor, ExtraTreesRegressor]
)
def test_stored_trees_predict_as_scikit_learn_does(kind):
    fitted = kind(random_state=0).fit(X, Y)
    assert as_trees(fitted).predict(NEW) == pytest.approx(fitted.predict(NEW), abs=1e-12)


def test_the_gaussian_process_predicts_as_scikit_learn_does():
    lengths, centre = np.array([1.0, 0.5, 3.0]), X.mean(axis=0)
    reference = GaussianProcessRegressor(
        0.7 * Matern(lengths, nu=2.5) + 0.2 * DotProduct(1e-9), alpha=0.1, optimizer=None
    )
    expected = reference.fit(X - centre, Y - Y.mean()).predict(NEW - centre) + Y.mean()
    kernel = Kernel(0.7, 0.2, 0.1, tuple(lengths))
    assert fit_process(X, Y, kernel).predict(NEW) == pytest.approx(expected, abs=1e-4)
    ground = Ground(logs=Lesson(X, Y, False, np.zeros(3)).logs, kernel=kernel, centres=X.tolist())
    assert ground.unknown(NEW) == pytest.approx(reference.predict(NEW - centre, return_std=True)[1] ** 2, abs=1e-6)


def test_a_process_stored_without_a_kernel_has_the_squared_exponential_one():
    stored = b'{"type":"process","offset":1,"slopes":[0],"lengths":[2],"centres":[[0]],"weights":[3]}'
    assert msgspec.json.decode(stored, type=Process).predict(np.array([[2.0]])) == pytest.approx(1 + 3 * np.exp(-0.5))


def test_one_wild_member_does_not_move_a_blend():
    members = tuple(Rescaled(model=Polynomial(offset=value, slopes=(0,))) for value in (2, 1e6, 1, 3))
    assert Blend(members=members, weights=(0.25,) * 4).predict(np.zeros((1, 1))) == pytest.approx(2.5)


def test_the_user_can_pick_every_learner():
    assert (BLEND, *LEARNERS) == MODELS


def test_a_kernel_is_tuned_along_the_true_gradient():
    logs = np.array([-0.5, -1, -2, 0.3, -0.2, 1])
    numeric = approx_fprime(logs, lambda at: negative_log_likelihood(at, X, Y)[0], 1e-6)
    assert negative_log_likelihood(logs, X, Y)[1] == pytest.approx(numeric, rel=1e-3)


def test_values_that_are_each_usual_can_be_unusual_together():
    envelope = Envelope.around(np.column_stack([X[:, 0], X[:, 0] + 0.1 * X[:, 1]]))
    assert envelope.outside(np.array([[1.5, 1.5], [1.5, -1.5]])).tolist() == [False, True]

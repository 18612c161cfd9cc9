import msgspec
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct
from sklearn.tree import DecisionTreeRegressor

from analysis.quality.gaussian import Kernel, fit_process, misfit
from analysis.quality.inputs import Envelope
from analysis.quality.learners import LEARNERS, as_trees
from analysis.quality.models import Model

X, NEW = np.random.default_rng(0).normal(size=(2, 100, 3))
Y, NEW_Y = (x[:, 0] + np.sin(2 * x[:, 1]) for x in (X, NEW))


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_learns_and_outlives_its_library_as_json(name):
    model = LEARNERS[name](X, Y, False)
    stored = msgspec.json.decode(msgspec.json.encode(model), type=Model)
    assert stored.predict(NEW).tolist() == model.predict(NEW).tolist()
    assert np.abs(model.predict(NEW) - NEW_Y).mean() < 0.45 * np.abs(NEW_Y).mean()


@pytest.mark.parametrize(
    "kind", [DecisionTreeRegressor, GradientBoostingRegressor, RandomForestRegressor, ExtraTreesRegressor]
)
def test_stored_trees_predict_as_scikit_learn_does(kind):
    fitted = kind(random_state=0).fit(X, Y)
    assert as_trees(fitted).predict(NEW) == pytest.approx(fitted.predict(NEW), abs=1e-12)


def test_the_gaussian_process_predicts_as_scikit_learn_does():
    lengths, centre = np.array([1.0, 0.5, 3.0]), X.mean(axis=0)
    reference = GaussianProcessRegressor(0.7 * RBF(lengths) + 0.2 * DotProduct(1e-9), alpha=0.1, optimizer=None)
    expected = reference.fit(X - centre, Y - Y.mean()).predict(NEW - centre) + Y.mean()
    assert fit_process(X, Y, Kernel(0.7, 0.2, 0.1, lengths)).predict(NEW) == pytest.approx(expected, abs=1e-4)


def test_its_gradient_is_that_of_its_misfit():
    logs = np.array([-0.5, -1, -2, 0.3, -0.2, 1])
    numeric = approx_fprime(logs, lambda at: misfit(at, X, Y)[0], 1e-6)
    assert misfit(logs, X, Y)[1] == pytest.approx(numeric, rel=1e-3)


def test_values_that_are_each_usual_can_be_unusual_together():
    envelope = Envelope.around(np.column_stack([X[:, 0], X[:, 0] + 0.1 * X[:, 1]]))
    assert envelope.outside(np.array([[1.5, 1.5], [1.5, -1.5]])).tolist() == [False, True]

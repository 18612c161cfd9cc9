import numpy as np
import pytest

from analysis.compare.comparison import compare
from analysis.compare.folds import FOLDS, assign_folds
from analysis.ranking import methods
from tests.analysis.ranking.cases import data_of, fails, noise

QUICK = {"methods": ["select-k-best"], "classifiers": ["forest", "svm"]}


@pytest.mark.slow
def test_every_classifier_finds_rare_failures():
    frame = noise(0, parts=4000, features=3)
    steps = []
    data = data_of(frame, fails(np.where(frame["m01"] > 1.2, 0.12, 0.001), frame))
    result = compare(data, ["gini"], progress=lambda _, done, total: steps.append((done, total)))
    assert result.predictable
    assert list(result.classifiers) == ["forest", "svm", "tabnet"]
    for score in result.classifiers.values():
        assert min(score.sensitivity, score.specificity) > 0.75
        assert score.balanced_accuracy == pytest.approx((score.sensitivity + score.specificity) / 2)
        assert 0 < score.balanced_accuracy_std < 0.15
    assert result.methods["gini"].ranking[0] == "m01"
    assert result.methods["gini"].quality[-1] == (3, 1)
    assert steps == [(done, len(steps)) for done in range(len(steps))]


@pytest.mark.slow
def test_quality_tells_a_method_that_sees_the_cause_from_one_that_cannot():
    frame = noise(0, features=20)
    data = data_of(frame, fails(np.where(frame["m09"].abs() > 1.5, 0.3, 0.005), frame))
    found = compare(data, ["mutual-information", "select-k-best"], ["svm"]).methods
    assert dict(found["mutual-information"].quality)[1] > 0.95
    assert dict(found["select-k-best"].quality)[1] < 0.85


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_many_features_of_pure_noise_predict_nothing(seed):
    """Features chosen on the scored parts would reach about 75% here."""
    frame = noise(seed, parts=500, features=400)
    result = compare(data_of(frame, fails(0.15, frame, seed)), [], ["forest", "svm"])
    assert not result.predictable
    assert all(score.balanced_accuracy < 0.59 for score in result.classifiers.values())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_remembering_a_jam_is_no_prediction(seed):
    alike = noise(seed, parts=200, features=10).loc[np.arange(2000) // 10].reset_index(drop=True)
    jams = np.repeat(fails(0.1, range(200), seed), 10)
    assert not compare(data_of(alike + 0.1 * noise(9, 2000, 10), jams), [], ["forest", "svm"]).predictable


@pytest.mark.parametrize("failures", [np.arange(10), np.arange(0, 1000, 100), np.arange(990)])
def test_every_fold_has_both_classes(failures):
    failed = np.isin(np.arange(1000), failures)
    fold = assign_folds(failed, seed=0)
    assert min(np.bincount(fold[own], minlength=FOLDS).min() for own in (failed, ~failed)) >= 2


@pytest.mark.parametrize(
    ("failures", "features", "status"),
    [(9, 2, "too few failures"), (15, 2, "no data"), (10, 0, "no data"), (10, 1, "compared")],
)
def test_too_little_data_is_said_so(failures, features, status):
    result = compare(data_of(noise(0, 20, features), np.arange(20) < failures), **QUICK)
    assert result.status == status
    assert bool(result.classifiers) == (status == "compared")


def test_a_missing_extra_skips_tabnet_alone(monkeypatch):
    monkeypatch.setitem(methods.METHODS, "tabnet", methods.Entry("tabnet", needs="a_package_that_is_absent"))
    frame = noise(0, 200, 2)
    result = compare(data_of(frame, frame["m00"] > 1), ["tabnet"], ["svm", "tabnet"])
    assert "tool install" in result.methods["tabnet"].skipped
    assert "tool install" in result.classifiers["tabnet"].skipped
    assert result.classifiers["svm"].balanced_accuracy > 0.85

"""The suite that every ranking method passes."""

from functools import cache
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from analysis.errors import AnalysisError
from analysis.options import Method
from analysis.ranking import methods
from analysis.ranking.leads import rank_leads
from tests.analysis.ranking.cases import data_of, fails, names, noise

every_method = pytest.mark.parametrize("method", methods.METHODS)


def planted(gaps=0.0):
    """A measurement with a twin, and one nest of six."""
    frame = noise(0, parts=1500)
    frame["twin"] = frame["m05"] + 0.2 * noise(1, parts=1500)["m00"]
    frame["nest"] = pd.Categorical(np.resize(list("ABCDEF"), len(frame)))
    failed = fails(0.01 + 0.3 * (frame["m05"] > 0.8) + 0.3 * (frame["nest"] == "C"), frame)
    return data_of(frame.mask(np.random.default_rng(2).random(frame.shape) < gaps), failed)


@cache
def planted_leads(method):
    return rank_leads(planted(), method)


def test_the_settings_offer_exactly_the_registered_methods():
    assert get_args(Method) == tuple(methods.METHODS)


@every_method
@pytest.mark.slow
def test_planted_causes_come_first_with_twins_together(method):
    leads = planted_leads(method)
    assert {frozenset(lead.features) for lead in leads[:2]} == {frozenset({"m05", "twin"}), frozenset({"nest"})}
    assert leads[1].importance > leads[2].importance
    assert sorted(names(leads)) == sorted(planted().features)


@every_method
def test_the_same_seed_gives_the_same_leads_in_any_column_order(method):
    data = planted()
    assert rank_leads(data_of(data.features.frame().iloc[:, ::-1], data.failed), method) == planted_leads(method)


@every_method
@pytest.mark.slow
def test_gaps_constants_and_empty_columns_do_not_hide_the_causes(method):
    data = planted(gaps=0.15)
    leads = rank_leads(data_of(data.features.frame().assign(empty=np.nan, fixed=1.0), data.failed), method, seed=1)
    assert set(names(leads[:2])) == {"m05", "twin", "nest"}


@every_method
def test_noise_is_ranked_with_small_importances_or_with_shares(method):
    frame = planted().features
    leads = rank_leads(data_of(frame, fails(0.12, frame, seed=5)), method)
    importances = [lead.importance for lead in leads]
    assert importances == sorted(importances, reverse=True)
    if method in ("gini", "tabnet"):  # shares of a whole, on noise too
        assert sum(importances) == pytest.approx(1)
    else:
        assert 0 <= importances[0] < planted_leads(method)[1].importance / 2


@every_method
def test_a_few_dozen_parts_show_a_plain_cause(method):
    frame = noise(3, parts=40, features=3)
    assert rank_leads(data_of(frame, frame["m01"] > 0.6), method)[0].features == ("m01",)


@every_method
def test_the_least_data_are_ranked_and_less_are_not(method):
    frame, failed = noise(0, parts=10, features=1), np.arange(10) < 5
    assert names(rank_leads(data_of(frame, failed), method)) == ["m00"]
    assert rank_leads(data_of(frame[1:], failed[1:]), method) == ()
    assert rank_leads(data_of(frame[[]], failed), method) == ()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(methods.METHODS, "tabnet", methods.Entry("tabnet", needs="a_package_that_is_absent"))
    with pytest.raises(AnalysisError, match=r"install --force '\.\[tabnet\]'"):
        rank_leads(planted(), "tabnet")

"""Each kind of planted cause is found, and nothing else is."""

import numpy as np
import pandas as pd
import pytest

from analysis.causes.conclusions import findings_of
from analysis.causes.finding import Alphas
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import dataset
from benchmarks import cases
from benchmarks.error_rates import score


@pytest.mark.parametrize("kind", [*cases.WITH_CAUSES, *cases.WITH_SLOW_CAUSES])
@pytest.mark.slow
def test_planted_causes_are_found_and_no_bystander_is(kind):
    row = score(kind(1))
    assert row["found"] == row["planted"] > 0
    assert row["strong"] == row["time-linked"] == 0


@pytest.mark.parametrize("kind", cases.WITHOUT_CAUSES)
@pytest.mark.slow
def test_lines_without_a_cause_seldom_get_one(kind):
    rows = [score(kind(seed)) for seed in range(8)]
    assert sum(bool(row["strong"] or row["time-linked"]) for row in rows) <= 1


def test_a_few_bad_shots_make_no_slow_cause():
    monitor = Alphas(strong=1e-6, time_linked=0.03, shares=(0.25, 0.7, 0.05), repeated=True)
    for seed in (1000, 1002):
        parts = assemble(cases.history_of(cases.random_shots(seed).table.head(450)))
        assert findings_of(dataset(parts, cases.CODE, Options()), monitor) == []


def test_cavities_of_bad_shots_lend_no_weight_to_bystanders():
    assert sum(score(cases.bad_shots(seed))["strong"] for seed in range(6)) <= 1


@pytest.mark.slow
def test_a_file_that_holds_its_parts_twice_proves_no_more():
    def twice(seed):
        table = cases.noise(seed).table.head(10_000)
        half = table.head(5000).drop(columns=["part", "time"])
        return cases.Case(pd.concat([half, half], ignore_index=True).join(table[["part", "time"]]))

    assert sum(score(twice(seed))["strong"] for seed in range(10)) <= 1


@pytest.mark.parametrize(
    ("risk", "causes"),
    [
        (lambda x, y: 0.005 + 0.015 * (x > 0.5) + 0.015 * (y > 0.5), ["x", "y"]),
        (lambda x, y: 0.01 + 0.25 * (x > 1.3) + 0.25 * (y > 1.3), ["x", "y"]),
        (lambda x, y: 0.005 + 0.06 * ((x > 0.6) & (y > 0.6)), ["x", "y"]),
        (lambda x, y: 0.005 + 0.025 * (x + y > 1.8), ["total"]),
        (lambda x, y: 0.01 * np.exp(0.5 * (x + y)), ["total"]),
    ],
)
def test_a_total_is_named_only_where_it_fits_as_well_as_its_parts(risk, causes):
    shop = cases.Shop(20, 30_000, sensors=6)
    x, y = shop.rng.standard_normal((2, shop.parts)).round(3)
    shop.columns |= {"x": x, "y": y, "total": (x + y).round(3)}
    row = score(cases.Case(shop.table(shop.draw(risk(x, y))), strong=[{name} for name in causes]))
    assert (row["found"], row["strong"]) == (len(causes), 0)


@pytest.mark.parametrize("seed", [1011, 1046])
def test_set_points_do_not_take_their_variants_place(seed):
    row = score(cases.mixed_variants(seed))
    assert (row["found"], row["strong"]) == (1, 0)


def test_a_total_is_dropped_once_both_its_parts_are_found():
    shop = cases.Shop(1000)
    (first, x), (second, y) = shop.sensor(), shop.sensor()
    shop.columns["total"] = shop.rng.normal(x + y, 0.8).round(3)
    row = score(cases.Case(shop.table(shop.draw(0.003 * np.exp(0.9 * x + 0.9 * y))), strong=[{first}, {second}]))
    assert (row["found"], row["strong"]) == (2, 0)

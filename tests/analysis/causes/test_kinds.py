"""Each kind of planted cause is found, and nothing else is."""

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

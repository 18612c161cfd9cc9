"""The search on 50 slow tags, of which each reading is shared by up to 60 parts."""

from collections import Counter

import pytest

from benchmarks.conditions import WITHOUT_CAUSE, humid, one_look

pytestmark = pytest.mark.slow


def test_a_humidity_limit_is_found_among_unrelated_tags():
    assert [one_look(seed, humid, days=7)["found"] for seed in range(3)] == [1] * 3


@pytest.mark.parametrize("kind", ["jams", "bad spells of three hours"])
def test_scrap_that_comes_in_runs_by_itself_is_not_put_down_to_a_tag(kind):
    counts = sum((one_look(seed, WITHOUT_CAUSE[kind]) for seed in range(6)), Counter())
    assert counts.total() - counts["lines"] <= 1

import numpy as np
import pandas as pd
import pytest

from analysis.parts.serials import count_up, is_counter, is_serial

ROWS = np.arange(600.0)
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "counts"),
    [
        pytest.param(5_000 + ROWS, True, id="up"),
        pytest.param(-ROWS, True, id="down"),
        pytest.param(ROWS // 8, True, id="shots of eight cavities"),
        pytest.param(RANDOM.permutation(ROWS), True, id="shuffled"),
        pytest.param(ROWS % 70, False, id="wear"),
        pytest.param(ROWS // 25, False, id="lots"),
        pytest.param(ROWS / 10, False, id="a drift"),
        pytest.param(RANDOM.integers(0, 10**6, 600), False, id="a fine measurement"),
    ],
)
def test_counters(values, counts):
    assert is_counter(pd.Series(values, dtype=float)) == counts


def test_different_whole_numbers_are_serials_only_by_their_name():
    values = pd.Series(RANDOM.integers(0, 10**6, 600), dtype=float)
    assert [is_serial(name, values) for name in ("PartID", "force")] == [True, False]
    assert is_serial("force", values.astype("str"))


@pytest.mark.parametrize(
    ("serials", "up"),
    [
        ([], True),
        (["A9", "B1", "A10"], True),
        (["A1", "A1"], False),
        (["9", "10", "9"], False),
        (["B", "A", "B"], False),
    ],
)
def test_serials_that_repeat_do_not_count_up(serials, up):
    assert count_up(pd.Series(serials, dtype="str")) == up

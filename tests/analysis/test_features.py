"""A data set's features read as a copy of their rows would, and cost no such copy."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from analysis.columns import matrix
from analysis.features import Features

FRAME = pd.DataFrame({"force": [1.0, np.nan, 3.0, 4.0], "nest": pd.Categorical(["a", "b", None, "a"])})


@pytest.mark.parametrize("rows", [[], [2], [0, 1, 2, 3], [3, 2, 1, 0], [0, 0, 1, 2]])
def test_some_rows_read_as_their_copy_does(rows):
    rows = np.array(rows, dtype=int)
    features, copy = Features.of(FRAME).only(rows), FRAME.take(rows).reset_index(drop=True)
    pd.testing.assert_frame_equal(features.frame(), copy)
    pd.testing.assert_series_equal(features["nest"], copy["nest"])
    pd.testing.assert_series_equal(features.dtypes, copy.dtypes)
    assert (features.shape, features.empty) == (copy.shape, copy.empty)


def test_columns_from_different_tables_keep_to_their_parts():
    wear = Features.of(pd.DataFrame({"wear": [10.0, 20.0, 30.0]}))
    features = (Features.of(FRAME).only(np.array([3, 2, 0])) | wear).only(np.array([2, 1])).without(["absent"])
    np.testing.assert_array_equal(matrix(features, np.array([1, 0])), [[3, np.nan, 20], [1, 0, 30]])


def test_a_sample_of_nearly_all_parts_copies_no_whole_table():
    frame = pd.DataFrame(np.zeros((50_000, 40))).add_prefix("m")
    tracemalloc.start()
    sample = Features.of(frame).only(np.arange(1, len(frame))).take(np.arange(100))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sample.shape == (100, 40)
    assert peak_bytes < frame.memory_usage().sum() / 10

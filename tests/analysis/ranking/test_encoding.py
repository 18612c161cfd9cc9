"""Measurements as ranks."""

import numpy as np
import pandas as pd

from analysis.ranking.encoding import encode


def test_the_parts_that_ranks_were_learnt_from_get_the_ranks_that_others_would():
    frame = pd.DataFrame({"force": [2.5, np.nan, 0.5, 2.5, 9.5], "unread": np.nan})
    rows = np.arange(len(frame))
    values, encoding = encode(frame, rows, rows == 0)
    np.testing.assert_array_equal(values.T, [[0, 0, -0.75, 0, 0.75], [0] * 5])
    np.testing.assert_array_equal(values, encoding.apply(frame, rows))

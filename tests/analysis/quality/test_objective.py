import numpy as np
import pytest

from analysis.errors import AnalysisError
from analysis.quality.objective import Objective

COLUMNS = {"vc": 200.0, "f": 0.1, "feed rate [mm/min]": 50.0, "op1.ap": 2.0, "in": 3.0}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("vc*f*op1.ap", 40),
        ("vc × f^2 / 1e-1", 20),
        ('-("feed rate [mm/min]" - in)', -47),
        ("f / (vc - 200)", np.nan),
        ("f * 9^9^9^9", np.nan),
    ],
)
def test_it_is_arithmetic_on_column_names(text, value):
    assert Objective.parse(text, str).of(COLUMNS) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    "text", ["", "2", "vc f", "vc*", "abs(vc)", "(vc).real", "vc[0]", "vc if f else f", "vc % 2", "vc # f", "vc+" * 200]
)
def test_all_else_is_refused(text):
    with pytest.raises(AnalysisError, match=r"cannot work out|longer than"):
        Objective.parse(text, str)

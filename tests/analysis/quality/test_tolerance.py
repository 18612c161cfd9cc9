from datetime import timedelta

import msgspec
import numpy as np
import pandas as pd
import pytest

from analysis.incident import Watch
from analysis.options import Options
from analysis.quality.options import Measure
from analysis.quality.tolerance import tolerance_options, tolerance_parts
from analysis.watch.window import advance
from tests.analysis.quality import cell
from tests.analysis.tables import parts_of


def parts(table):
    time = pd.date_range("2026-03-02", periods=len(table), freq="min")
    return parts_of(table.assign(part=table.index.map("P{}".format), time=time), ["Ra"])


def test_only_measured_parts_are_judged_and_by_the_limits_alone():
    table = pd.DataFrame({"Ra": [0.1, 0.2, None, 0.8, 0.9], "result": ["OK", "burr", "OK", None, "OK"], "feed": 1.0})
    measures = {"Ra": Measure(lower=0.2, upper=0.8), "Rz": Measure(upper=4)}
    (judged,) = tolerance_parts(parts(table), measures).values()
    verdicts = dict(zip(judged.ids[judged.verdicts["row"]], judged.verdicts["code"], strict=True))
    assert verdicts == {"P0": "Ra out of tolerance", "P1": "OK", "P3": "OK", "P4": "Ra out of tolerance"}
    assert tolerance_parts(parts(table), {"Ra": Measure()}) == {}


@pytest.mark.parametrize("limits", [{"lower": 1, "upper": 1}, {"upper": float("nan")}])
def test_limits_that_mean_nothing_are_refused(limits):
    with pytest.raises(msgspec.ValidationError, match="limit"):
        msgspec.convert(limits, Measure)


def test_the_cause_search_names_what_takes_a_measure_out_of_tolerance():
    rng = np.random.default_rng(0)
    table = cell.features(rng, 1500, 4)
    table["Ra"] = 0.6 + 0.2 * table["fz_ts_max"] + rng.normal(0, 0.02, len(table))
    judged = tolerance_parts(parts(table), {"Ra": Measure(upper=0.9)})["Ra"]
    end, options = judged.time.max().to_pydatetime(), tolerance_options(Options(), "Ra")
    events = advance(Watch(), judged, end, options, every=timedelta(hours=4)).events
    causes = [(event.code, event.features, event.evidence) for event in events if event.event == "new_cause"]
    assert causes == [("Ra out of tolerance", ("fz_ts_max",), "strong")]

"""A measure with tolerance limits as an error code, for the cause search."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd

from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.history import OK, WHOLE_PART
from analysis.quality.options import Measure


def tolerance_code(measure: str) -> str:
    return f"{measure} out of tolerance"


def tolerance_parts(parts: Parts, measures: Mapping[str, Measure]) -> dict[str, Parts]:
    """For each measure with limits and measurements: the measured parts alone, with verdicts from the limits alone.

    Each is searched like a line of its own, so an unmeasured part never counts as good and no other code is disturbed.
    """
    return {
        name: _judged(parts, name, measure)
        for name, measure in measures.items()
        if measure.has_limits and name in parts.measured and parts.measured[name].notna().any()
    }


def tolerance_options(options: Options, measure: str) -> Options:
    """The check's own measurement is the measure, which is no feature. So a feature that separates is a cause."""
    return msgspec.structs.replace(options, defining={tolerance_code(measure): (), **options.defining})


def _judged(parts: Parts, name: str, measure: Measure) -> Parts:
    parts = parts.rows(parts.measured[name].notna().to_numpy())
    failed = parts.measured[name].map(measure.out_of_tolerance).to_numpy(dtype=bool)
    codes = np.where(failed, tolerance_code(name), OK)
    # The verdict takes the time of making: a batch measured hours later says nothing about when things went wrong.
    verdicts = pd.DataFrame({"row": parts.ids.index, "station": WHOLE_PART, "time": parts.time, "code": codes})
    features = parts.features.drop(columns=[name, *measure.ignore], errors="ignore")
    stations = {feature: parts.stations[feature] for feature in features}
    return replace(parts, features=features, verdicts=verdicts, stations=stations)

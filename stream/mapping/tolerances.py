"""Verdicts from limits on a measurement. The error code is the measurement's name."""

import math

import numpy as np
import pandas as pd

from analysis.parts.history import OK
from stream.errors import InputError
from stream.names import column


def check_limits(frame: pd.DataFrame, limits: str, notes: list[str]) -> tuple[str, pd.Series]:
    """The column that `COL=LOW..HIGH` names, and its verdicts. Either limit may be left out."""
    given, _, bounds = limits.rpartition("=")
    lower, dots, upper = bounds.replace(",", ".").partition("..")
    try:
        low, high = float(lower.strip() or -math.inf), float(upper.strip() or math.inf)
    except ValueError:
        low = high = math.nan
    if not (given and dots and low <= high and bounds.strip() != ".."):
        raise InputError(f"--limits {limits}: write COL=LOW..HIGH, the lower first, as in bore=9.98..10.02 or Ra=..1.6")
    name = column(frame, given, "--limits")
    if frame[name].dtype != np.float64:
        raise InputError(f"--limits {limits}: {name} does not hold numbers")
    span = f"up to {high:.15g}" if low == -math.inf else f"from {low:.15g}" + (f" to {high:.15g}" * (high < math.inf))
    notes.append(f"outcome: {name} is good {span}")
    return name, within(frame[name], low, high, name)


def within(values: pd.Series, low: float | pd.Series, high: float | pd.Series, code: str | pd.Series) -> pd.Series:
    """On a limit is within it. No value gives no verdict."""
    outside = (values < low) | (values > high)
    return pd.Series(OK, values.index, "str").mask(outside, code).where(values.notna())

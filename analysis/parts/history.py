"""A line's records as tables: what files and the database both turn into."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

OK = "OK"
CODE_SEPARATOR = "\n"  # joins the codes of a part with several defects; names hold no line breaks
WHOLE_PART = ""  # the station of records that name none


@dataclass(frozen=True)
class Sheet:
    """The records of one station, a row each, in order of arrival. The frames share a RangeIndex.

    `records` has the columns `part` (str), `time` (datetime64[us, UTC]) and `result` (str: OK, error codes, or
    missing while pending). `values` has a column for each feature, under its full name, as float64 or as a category of
    strings. `measured` has a float64 column for each quality measure. No number is infinite.
    """

    records: pd.DataFrame
    values: pd.DataFrame
    measured: pd.DataFrame

    def rows(self, keep: np.ndarray) -> "Sheet":
        return Sheet(*(frame[keep].reset_index(drop=True) for frame in (self.records, self.values, self.measured)))


@dataclass(frozen=True)
class History:
    """Without times (`timed` is false), the rows are given a second each from 1970, in their order."""

    sheets: Mapping[str, Sheet]  # by station
    timed: bool = True

    def between(self, start: datetime, end: datetime) -> "History":
        """What was known at `end` of the parts that have a record after `start`."""
        recent = pd.concat(
            sheet.records["part"][(sheet.records["time"] > start) & (sheet.records["time"] <= end)]
            for sheet in self.sheets.values()
        )
        sheets = {}
        for station, sheet in self.sheets.items():
            known = (sheet.records["time"] <= end).to_numpy()
            sheets[station] = sheet.rows(known & sheet.records["part"].astype(object).isin(recent.astype(object)))
        return replace(self, sheets=sheets)

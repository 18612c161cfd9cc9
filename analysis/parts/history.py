"""A line's records as tables: what files and the database both turn into."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

OK = "OK"
CODE_SEPARATOR = "\n"  # joins the codes of a part with several defects; names hold no line breaks
LINE_SEPARATOR = "\n"  # between a component's line and its serial
WHOLE_PART = ""  # the station of records that name none


@dataclass(frozen=True)
class Sheet:
    """The records of one station, a row each, in order of arrival. The frames share a RangeIndex.

    `records` has the columns `part` (str), `time` (datetime64[us, UTC]) and `result` (str: OK, error codes, or
    missing while pending). `values` has a column for each feature, under its full name, as float64 or as a category of
    strings. `measured` has a float64 column for each quality measure. No number is infinite. `components`, where any
    record names one, has a str column for each role, with the component's line and serial.
    """

    records: pd.DataFrame
    values: pd.DataFrame
    measured: pd.DataFrame
    components: pd.DataFrame | None = None

    def rows(self, keep: np.ndarray) -> "Sheet":
        frames = (self.records, self.values, self.measured, self.components)
        return Sheet(*(frame[keep].reset_index(drop=True) for frame in frames if frame is not None))


@dataclass(frozen=True)
class History:
    """Without times (`timed` is false), the rows are given a second each from 1970, in their order."""

    sheets: Mapping[str, Sheet]  # by station
    timed: bool = True

    def component_lines(self) -> list[str]:
        """Those that its records name."""
        frames = (sheet.components for sheet in self.sheets.values() if sheet.components is not None)
        lines = (
            own.dropna().str.replace(f"{LINE_SEPARATOR}.*", "", regex=True) for f in frames for _, own in f.items()
        )
        return sorted({line for own in lines for line in own.unique()})

    @property
    def has_components(self) -> bool:
        return any(own.components is not None and own.components.count().any() for own in self.sheets.values())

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

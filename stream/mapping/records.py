"""A reading as records, from which a monitor puts together the same parts."""

from collections.abc import Iterator
from datetime import UTC, datetime
from heapq import merge
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from analysis.parts.history import CODE_SEPARATOR, Sheet
from storage.record import Record
from stream.mapping.components import components_in
from stream.mapping.files import FileContents
from stream.readings import count_reading_records, reading_records

UNTIMED_START = datetime(2000, 1, 1, tzinfo=UTC)  # a monitor takes 1970 for a clock that was never set
BATCH_CELLS = 200_000


def records(reading: FileContents) -> Iterator[Record]:
    """Oldest first, and in the file's order on ties, so that corrections still come last.

    Rows without times are a second apart from UNTIMED_START, the same whenever they are sent.
    """
    if reading.given:
        return iter(sorted(reading.given, key=attrgetter("time")))
    sheets = [
        _sheet_records(line, station, sheet, timed=history.timed)
        for line, history in reading.histories.items()
        for station, sheet in history.sheets.items()
    ]
    readings = [reading_records(line, tags) for line, tags in reading.conditions.items()]
    return merge(*readings, *sheets, key=attrgetter("time"))


def record_count(reading: FileContents) -> int:
    sheets = (sheet for history in reading.histories.values() for sheet in history.sheets.values())
    return len(reading.given) or sum(len(sheet.records) for sheet in sheets) + sum(
        map(count_reading_records, reading.conditions.values())
    )


def _sheet_records(line: str, station: str, sheet: Sheet, *, timed: bool) -> Iterator[Record]:
    shift = pd.Timedelta(seconds=0 if timed else UNTIMED_START.timestamp())
    order = np.argsort(sheet.records["time"].array.asi8, kind="stable")
    names = [name.removeprefix(f"{station}.") if station else name for name in sheet.values]
    named = sheet.records[[]] if sheet.components is None else sheet.components
    batch_rows = BATCH_CELLS // (len(names) + 1) + 1
    for start in range(0, len(order), batch_rows):
        rows = order[start : start + batch_rows]
        batch = sheet.records.iloc[rows]
        for part, time, result, values, measured, components in zip(
            batch["part"].tolist(),
            (batch["time"] + shift).dt.to_pydatetime(),
            batch["result"].fillna("").tolist(),
            _mappings(sheet.values, rows, names),
            _mappings(sheet.measured, rows, list(sheet.measured)),
            _mappings(named, rows, list(named)),
            strict=True,
        ):
            codes = tuple(sorted(result.split(CODE_SEPARATOR))) if CODE_SEPARATOR in result else result or None
            yield Record(
                line=line,
                part=part,
                time=time,
                station=station,
                values=values,
                result=codes,
                measured=measured,
                components=components_in(components),
            )


def _mappings(frame: pd.DataFrame, rows: np.ndarray, names: list[str]) -> list[dict[str, Any]]:
    # An empty cell is NaN, the one value that differs from itself.
    cells = frame.iloc[rows].to_numpy(dtype=object).tolist()
    return [{name: cell for name, cell in zip(names, row, strict=True) if cell == cell} for row in cells]

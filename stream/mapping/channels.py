"""The channels in a table of samples, and the sampling rate that its time column shows."""

import re

import numpy as np
import pandas as pd

from stream.errors import InputError
from stream.mapping.table import Table
from stream.names import key, matching
from stream.signals import channel_names

SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
TIME_NAME = re.compile(rf"(?:t|time|timestamp|zeit)(?:[ _/]+(?P<unit>{'|'.join(SECONDS)}))?")
COUNTER_NAMES = {"sample", "index", "n", "no", "nr", "#", "row", "column1", "unnamed:0"}
UNIT_IN_NAME = re.compile(r"(?P<name>.+?) ?[\[(](?P<unit>[^\d\])][^\])]*)[\])]")
NUMBER_START = r"\W*\d"
TIME_TOLERANCE = 0.01  # of the cut's length, as times are rounded when they are written
RATE_DIGITS = 6


def read_channels(table: Table, rate_hz: float | None, notes: list[str]) -> tuple[float, dict[str, np.ndarray]]:
    """The rate, from the time column where none is given, and the samples by channel. Raises InputError."""
    ignored = {name for pattern in table.mapping.ignore for name in matching(table.frame, pattern)}
    names, columns, seconds = [], [], None
    for written, cells in table.frame.items():
        named = UNIT_IN_NAME.fullmatch(written)
        name, unit = named.group("name", "unit") if named else (written, table.units.get(written, ""))
        time = TIME_NAME.fullmatch(name.casefold())
        if written in ignored:
            continue
        if cells.isna().all():
            notes.append(f"{written} is empty, and is left out")
        elif cells.dtype.kind == "M":
            seconds = (cells - cells.min()).dt.total_seconds().to_numpy()
        elif time and (name != "T" or unit in SECONDS):  # T is a temperature or a torque, as a rule
            if factor := SECONDS.get(time["unit"] or unit.strip("[]()").casefold()):
                seconds = _samples(table, written) * factor
            notes += [] if factor else [f"{written} is taken for the time, and is no channel"]
        elif cells.dtype != float and not cells.astype("str").str.match(NUMBER_START).any():
            notes.append(f"{written} holds text, and is left out")
        elif key(name) in COUNTER_NAMES and _counts(cells):
            notes.append(f"{written} only counts the samples, and is left out")
        else:
            names.append(name)
            columns.append(_samples(table, written))
    return _rate(table, seconds, rate_hz), dict(zip(channel_names(names), columns, strict=True))


def _counts(cells: pd.Series) -> bool:
    return cells.dtype == float and bool((np.diff(cells) == 1).all())


def _samples(table: Table, name: str) -> np.ndarray:
    cells = table.frame[name]
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    if (missing := np.isnan(numbers)).any():
        row = int(missing.argmax())
        found = "no number" if pd.isna(cells[row]) else f"{cells[row]!r}, which is no number,"
        raise InputError(f"{name} has {found} at {table.where(row)}: mend it, or leave the column out with --ignore")
    return numbers


def _rate(table: Table, seconds: np.ndarray | None, rate_hz: float | None) -> float:
    """A spectrum of samples with gaps, or at the wrong rate, would be wrong without looking it."""
    span = float(abs(seconds[-1] - seconds[0])) if seconds is not None else 0
    if seconds is None or not span > 0:
        if rate_hz is None:
            raise InputError("nothing in it gives the sampling rate: give --rate, in Hz")
        return rate_hz
    steps = len(seconds) - 1
    if np.abs(seconds - np.linspace(seconds[0], seconds[-1], steps + 1)).max() > max(
        span / steps, TIME_TOLERANCE * span
    ):
        row = int(np.abs(np.diff(seconds) - (seconds[-1] - seconds[0]) / steps).argmax()) + 1
        raise InputError(
            f"the times are not evenly spaced, as at {table.where(row)}; to go on, --ignore them and give --rate"
        )
    shown = float(f"{steps / span:.{RATE_DIGITS}g}")
    if rate_hz is not None and not abs(rate_hz - shown) <= TIME_TOLERANCE * shown:
        raise InputError(f"the times show {shown:g} Hz, not {rate_hz:g} Hz: give the right --rate, or --ignore them")
    return rate_hz or shown

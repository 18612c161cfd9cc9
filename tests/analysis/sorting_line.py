"""A line of four stations that sorts parts out: code A at the second, B at the third and C at the last."""

import numpy as np
import pandas as pd

from analysis.options import Options
from analysis.parts.dataset import dataset
from tests.analysis.tables import parts_of

STATIONS = ("st1", "st2", "st3", "st4")
CHECKS = {"A": 1, "B": 2, "C": 3}
PARTS = 3000
CYCLE = pd.Timedelta(seconds=10)


def table(seed=0, stations=STATIONS, parts=PARTS):
    """A row for each part, with all values, as if none were sorted out."""
    rng = np.random.default_rng(seed)
    values = {f"{station}.{name}": rng.normal(20, 2, parts).round(3) for station in stations for name in "xyz"}
    return pd.DataFrame(
        {
            "part": [f"P{number:05d}" for number in range(parts)],
            "time": pd.date_range("2026-03-02", periods=parts, freq=CYCLE, tz="UTC"),
            "result": rng.choice(["OK", *CHECKS], parts, p=[0.94, 0.02, 0.02, 0.02]),
        }
        | values
    )


def columns_of(frame, *stations):
    return sorted(name for name in frame if name.partition(".")[0] in stations)


def sort_out(frame, filler=np.nan, stations=STATIONS):
    frame = frame.copy()
    for code, at in CHECKS.items():
        frame.loc[frame["result"] == code, columns_of(frame, *stations[at + 1 :])] = filler
    return frame


def unprefixed(frame):
    return frame.rename(columns=lambda name: name.replace(".", ""))


def records(frame, stations=STATIONS):
    """A record with a verdict from each station that a part reached, a minute apart."""
    last = frame["result"].map(CHECKS).fillna(len(stations))
    sheets = []
    for at, station in enumerate(stations):
        sheet = frame[["part", *columns_of(frame, station)]].assign(
            station=station,
            time=frame["time"] + pd.Timedelta(minutes=at),
            result=frame["result"].where(last == at, "OK"),
        )
        sheets.append(sheet[last >= at])
    return pd.concat(sheets, ignore_index=True)


def data_of(frame, code, **options):
    return dataset(parts_of(frame), code, Options(**options))


def reasons(data):
    return {name: entry.reason for entry in data.left_out for name in entry.features}


def counts(data):
    return int(data.failed.sum()), int((~data.failed).sum())


def count(frame, *results):
    return int(frame["result"].isin(results).sum())

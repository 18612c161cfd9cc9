from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from analysis.parts.assembly import assemble
from storage.database import Database
from storage.record import Record
from storage.records import read_window
from stream.histories import archive_histories, as_archive, line_history
from tests.storage.appending import append

START = datetime(2026, 3, 2, tzinfo=UTC)


def column_of(values):
    records = [Record(part=f"P{i}", time=START + timedelta(seconds=i), values={"x": v}) for i, v in enumerate(values)]
    return archive_histories(as_archive(records))["line"].sheets[""].values["x"]


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ([1.5, "2.5", 3.0], [1.5, 2.5, 3.0]),
        ([1.5, "ERR", 3.0], [1.5, np.nan, 3.0]),
        ([100.0, 101.0, 107.0, "ERR"], [100.0, 101.0, 107.0, np.nan]),
        ([17.0, 17.0, "17", "17b"], ["17", "17", "17", "17b"]),
    ],
)
def test_a_value_that_changes_type_stays_one_feature(sent, read):
    np.testing.assert_array_equal(column_of(sent).tolist(), read)


def test_stored_records_give_the_parts_that_were_sent(tmp_path):
    rng = np.random.default_rng(0)
    names = ["Temp", "temp", 'say "x"; --', "온도", "=1+1"]
    records = [
        Record(
            part=f"P{i // 2}",
            time=START + timedelta(seconds=i),
            station=["wind", "press"][i % 2],
            values={name: float(rng.normal()) for name in names if rng.random() < 0.7} | {"nest": str(i % 3)},
            result=[None, "OK", "A", ("A", "B")][rng.integers(4)],
            measured={"Ra": float(i)} if i % 7 == 0 else {},
        )
        for i in range(5000)
    ]
    with Database(tmp_path) as database:
        for batch in np.array_split(rng.permutation(len(records)), 3):
            append(database, [records[i] for i in batch])
        table = read_window(database, "line", START - timedelta(1), START + timedelta(1), 10_000).records
    stored, sent = assemble(line_history(table)), assemble(archive_histories(as_archive(records))["line"])
    for name in ("features", "measured", "verdicts", "visits"):
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(sent, name))
    assert stored.features.shape == (2500, 12)
    assert stored.features["press.nest"][0] == "1"
    assert stored.features["wind.Temp"].dropna().iloc[0] == next(
        r.values["Temp"] for r in records[::2] if "Temp" in r.values
    )


@pytest.mark.parametrize("strays", [[0.5], [0.0, 1.0]])
def test_stray_numbers_do_not_erase_a_few_names(strays):
    assert column_of(["K", "L"] * 50 + strays).tolist()[:100] == ["K", "L"] * 50


def test_a_sensor_that_mostly_fails_still_gives_numbers():
    readings = [n + 0.5 for n in range(30)]
    assert column_of([*readings, *["ERR"] * 100]).dropna().tolist() == readings

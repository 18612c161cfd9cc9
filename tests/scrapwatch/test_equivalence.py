"""One line's data gives the same causes in whatever form it comes."""

import json

import numpy as np
import pandas as pd
import pytest

from scrapwatch.cli import main
from stream.decode import encode
from tests.stream.mapping.messages import mapping_of, reader_of

PARTS = 3_000
COLUMNS = ["--outcome", "result", "--time", "time", "--id", "part"]
MAPPING = """
    part = "head.serial"
    station = "head.station"
    time = "head.at"
    time_unit = "ms"
    result = "state"
    code = "error"
    good = [1]
    bad = [0]
    values = ["data"]
    categories = ["carrier"]
"""


@pytest.fixture(scope="module")
def line():
    """Carrier 7 cracks parts at st2. A high force makes them leak at st3, whose check measures the leak."""
    rng = np.random.default_rng(4)
    names = ["st1.spacing", "st1.heat", "st2.force", "st2.speed", "st3.leak", "st3.torque"]
    frame = pd.DataFrame(rng.normal(size=(PARTS, len(names))), columns=names)
    frame["st3.leak"] += 0.8 * frame["st2.force"]
    frame = frame.round(3).assign(**{"st1.carrier": rng.integers(1, 13, PARTS)})
    cracked = rng.random(PARTS) < np.where(frame["st1.carrier"] == 7, 0.2, 0.008)
    frame["result"] = np.select([cracked, frame["st3.leak"] > 2.4], ["Crack", "Leak"], "OK")
    frame.loc[cracked, ["st3.leak", "st3.torque"]] = np.nan
    frame["part"] = [f"P{number:05}" for number in range(PARTS)]
    frame["time"] = pd.date_range("2026-03-02", periods=PARTS, freq="30s", tz="UTC")
    return frame


def station_messages(line):
    for row in line.to_dict("records"):
        for step, (station, raises) in enumerate((("st1", None), ("st2", "Crack"), ("st3", "Leak"))):
            data = {name.removeprefix(f"{station}."): row[name] for name in row if name.startswith(station)}
            head = {"serial": row["part"], "station": station, "at": row["time"].value // 10**6 + 5_000 * step}
            failed = row["result"] == raises
            yield {"head": head, "data": data, "state": int(not failed), "error": raises if failed else 0}
            if failed:
                break


def causes(capsys, *words):
    main(["causes", *map(str, words), "--json"])
    return {
        defect["code"]: (
            defect["failed"],
            defect["passed"],
            defect["defining"],
            [(cause["features"], cause["evidence"]) for cause in defect["causes"]],
        )
        for defect in json.loads(capsys.readouterr().out)["defects"]
    }


def test_a_wide_file_a_long_file_and_shuffled_station_messages_give_the_same_causes(line, tmp_path, capsys):
    line.to_csv(tmp_path / "wide.csv", index=False)
    long = line.melt(["part", "time", "result"], var_name="name").dropna().sample(frac=1, random_state=1)
    long.to_csv(tmp_path / "long.csv", index=False, sep=";", decimal=",")
    messages = list(station_messages(line))
    messages += messages[::7]
    np.random.default_rng(1).shuffle(messages)
    reader = reader_of(mapping_of(MAPPING))
    (tmp_path / "stream.jsonl").write_bytes(b"\n".join(encode(reader(json.dumps(one).encode())) for one in messages))

    options = [*COLUMNS, "--category", "st1.carrier"]
    wide = causes(capsys, tmp_path / "wide.csv", *options)
    cracks, leaks = ((line["result"] == code).sum() for code in ("Crack", "Leak"))
    assert wide == {
        "Crack": (cracks, PARTS - cracks, [], [(["st1.carrier"], "strong")]),
        "Leak": (leaks, PARTS - cracks - leaks, ["st3.leak"], [(["st2.force"], "strong")]),
    }
    assert causes(capsys, tmp_path / "long.csv", *options, "--name-column", "name", "--value-column", "value") == wide
    assert causes(capsys, tmp_path / "stream.jsonl") == wide

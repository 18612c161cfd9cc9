"""`scrapwatch summarise` on files."""

import gzip
import json
import os
import re

import pandas as pd
import pytest

from scrapwatch.cli import main
from tests.scrapwatch.cuts import RATE_HZ, TIME, dynoware, expected_summary, forces, labview, signal

FORCES = forces()
EXPORT = dynoware(FORCES)
EXPECTED = pytest.approx(expected_summary(FORCES), rel=1e-9)
TABLE = pd.DataFrame(FORCES)
SECONDS = TABLE.index / RATE_HZ


@pytest.fixture
def summarise(tmp_path, capsys):
    def run(content, *options, name="cut-7.csv"):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        main(["summarise", str(path), *map(str, options)])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


SPELLINGS = {
    "DynoWare": EXPORT,
    "DynoWare in German Windows": EXPORT.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
    "DynoWare with tabs in UTF-16": EXPORT.replace(",", "\t").encode("utf-16"),
    "DynoWare saved by a spreadsheet": re.sub(r"(?m)^([^,\n]*),([^,\n]*)$", r'"\1","\2",,', EXPORT),
    "LabVIEW": labview(FORCES),
    "LabVIEW with decimal commas": labview(FORCES).replace(".", ","),
    "LabVIEW with stray spaces": labview(FORCES).replace("\r", " \r"),
    "LabVIEW without times": labview(FORCES, timed=False),
    "DynoWare compressed": gzip.compress(EXPORT.encode()),
    "times in seconds": TABLE.assign(time_s=SECONDS).to_csv(index=False),
    "with remarks": TABLE.assign(time_s=SECONDS, remarks="dry, pass 2").to_csv(index=False),
    "units in the names": TABLE.add_suffix(" [N]").assign(**{"Time (ms)": SECONDS * 1000}).to_csv(index=False),
    "clock times": TABLE.assign(at=pd.Timestamp(TIME) + pd.to_timedelta(SECONDS + 1e-4, "s").round("us")).to_parquet(),
    "a signal": signal("P", channels=FORCES),
    "an indented signal": json.dumps(json.loads(signal("P", channels=FORCES)), indent=2),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_cut_has_one_summary_however_it_was_saved(summarise, spelling):
    assert [record["values"] for record in summarise(SPELLINGS[spelling])] == [EXPECTED]


def test_a_plain_table_takes_its_rate_from_the_option_and_loses_its_counter(summarise):
    (record,) = summarise(TABLE.assign(note=7).to_csv(), "--rate", RATE_HZ, "--ignore", "NOTE")
    assert record["values"] == EXPECTED


def test_time_in_the_air_is_left_out_unless_the_whole_is_asked_for(summarise):
    export = dynoware({name: [0.5, -0.5] * RATE_HZ + own + [1, 0] * RATE_HZ for name, own in FORCES.items()})
    ((cut,), (whole,)) = summarise(export), summarise(export, "--whole")
    assert cut["values"]["fa_ts_q1"] == pytest.approx(EXPECTED.expected["fa_ts_q1"], rel=0.02)
    assert cut["values"]["air_seconds"] == pytest.approx(4, abs=0.05)
    assert (whole["values"]["fa_ts_q1"] < 1, whole["values"]["air_seconds"]) == (True, 0)


def test_each_operation_of_a_recording_becomes_a_station(summarise):
    table = pd.concat([(TABLE * 20).assign(Op=10), TABLE[:9].assign(Op=None), TABLE.assign(Op=20)]).to_csv(index=False)
    rough, finish = summarise(table, "--rate", RATE_HZ, "--operation", "op", "--time", TIME)
    assert (rough["station"], rough["time"], finish["station"]) == ("10", TIME, "20")
    assert (finish["time"], finish["values"]) == ("2026-03-02T06:00:00.754500Z", EXPECTED)
    assert rough["values"]["fx_ts_max"] == pytest.approx(20 * finish["values"]["fx_ts_max"])


def test_options_say_which_cut_it_is(summarise):
    cut = ["--line", "mill-1", "--part", "007", "--station", "finish", "--time", "2026-03-02T07:00+01:00"]
    settings = ["--set", "feed=0.1", "--set", "tool=07", "--set", 'nest="2"', "--measured", "Ra=0.41"]
    for content in (EXPORT, signal("other", line="other", values={"feed": 9})):
        (record,) = summarise(content, *cut, *settings)
        values = record.pop("values")
        assert record == {"line": "mill-1", "part": "007", "station": "finish", "time": TIME, "measured": {"Ra": 0.41}}
        assert (values["feed"], values["tool"], values["nest"]) == (0.1, "07", "2")


def test_part_and_time_come_from_the_file_where_nothing_else_gives_them(summarise, tmp_path):
    path = tmp_path / "M0001.csv.gz"
    path.write_bytes(gzip.compress(EXPORT.encode()))
    os.utime(path, (0, 1772431200))
    (record,) = summarise(None, name=path.name)
    assert (record["part"], record["time"]) == ("M0001", TIME)


@pytest.mark.parametrize("date", ["Monday, March 02, 2026", "2026-03-02", "02.03.2026"])
def test_an_export_gives_its_own_time(summarise, date):
    (record,) = summarise(dynoware(FORCES, date, "07:00:00"), "--timezone", "Europe/Berlin")
    assert record["time"] == TIME


@pytest.mark.parametrize("content", [b"%s\r\n\r\n%s\n", b"[%s, %s]"])
def test_a_file_may_hold_several_signals(summarise, content):
    assert [record["part"] for record in summarise(content % (signal("A"), signal("B")))] == ["A", "B"]


REFUSALS = {
    "give --rate": (TABLE.to_csv(index=False), []),
    "the times show 2000 Hz, not 1000 Hz": (dynoware(FORCES, rate=1_000), []),
    "not evenly spaced, as at cut-7.csv line 102": (TABLE.assign(time_s=SECONDS).drop(range(100, 200)).to_csv(), []),
    "Fz has no number at cut-7.csv line 1515": (EXPORT + "2.75,1.5,2.5\n", []),
    "load has '1 of 3'.*--ignore": (TABLE.assign(load="1 of 3").to_csv(), ["--rate", 1]),
    "several cycles": (EXPORT + EXPORT[EXPORT.index("Cycle No") :], []),
    "or give --time": (dynoware(FORCES, "02/03/2026", "07:00:00"), []),
    "cut-7.csv, signal 2: channel `fz` needs at least": (signal("A") + b"\n" + signal("B", channels={"fz": []}), []),
    "is empty": ("", []),
    "decimal point": (EXPORT, ["--set", "feed=0,1"]),
    "with its zone": (EXPORT, ["--time", "2026-03-02 06:00"]),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_what_cannot_be_summarised_is_refused_with_its_cause(summarise, capsys, reason):
    content, options = REFUSALS[reason]
    with pytest.raises(SystemExit):
        summarise(content, *options)
    assert re.search(reason, capsys.readouterr().err)


def test_two_files_cannot_be_the_same_cut(summarise, tmp_path, capsys):
    (tmp_path / "other.csv").write_text(EXPORT)
    with pytest.raises(SystemExit):
        summarise(EXPORT, tmp_path / "other.csv", "--part", "P1")
    assert "are both part P1" in capsys.readouterr().err


def test_a_saved_mapping_says_how_recordings_are_written(summarise, tmp_path):
    config = tmp_path / "plant.toml"
    config.write_text('[mapping.recordings]\ndate_order = "day"\ntimezone = "Europe/Berlin"\nignore = ["Fz"]')
    (record,) = summarise(dynoware(FORCES, "02/03/2026", "07:00:00"), "--config", config)
    assert record["time"] == TIME
    assert {name[:2] for name in record["values"] if "_ts_" in name} == {"fx", "fy", "fa"}


def test_a_labview_file_gives_its_own_time(summarise):
    assert summarise(labview(FORCES), name="cut.lvm")[0]["time"] == TIME

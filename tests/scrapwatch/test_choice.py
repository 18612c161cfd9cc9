import json
from argparse import ArgumentParser
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from analysis.errors import AnalysisError
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.schedule import Duration, Schedule
from analysis.selection import PartTest, columns_of, only, passing
from scrapwatch.cli import main
from scrapwatch.commands import quality
from scrapwatch.commands.file_options import add_file_options, read_files
from scrapwatch.commands.quality_files import read_training
from scrapwatch.engine.hold_lists import hold_list
from scrapwatch.engine.replay import replaying
from scrapwatch.errors import UsageError
from scrapwatch.settings import Settings, load
from storage.record import Record
from stream.errors import InputError
from stream.mapping.records import records
from tests.scrapwatch.lines import START

ROWS = """serial,station,made,carrier,mode,force,remark,verdict
A,wind,2026-03-01 23:00,17,,4.1,,
A,test,2026-03-02 01:00,,auto,,,OK
B,wind,2026-03-02 06:00,17.0,,4.3,,
B,test,2026-03-02 07:00,,TRY,,trial,LEAK
C,wind,2026-03-02 22:30,12,,,,
C,test,2026-03-02 23:00,,auto,,,LEAK
C,test,2026-03-02 23:30,,TRY,,again,OK
D,wind,2026-03-03 06:00,9,,4.25,,
"""
LAYOUT = ["--id", "serial", "--station-column", "station", "--time", "made", "--outcome", "verdict"]


def reading(*words, **keys):
    parser = ArgumentParser()
    add_file_options(parser)
    return read_files(parser.parse_args([*map(str, words)]), **keys)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "parts.csv").write_text(ROWS)
    return tmp_path / "parts.csv"


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        (["--where", "carrier=17"], "AB"),
        (["--where", "carrier=17", "--category", "carrier"], "AB"),
        (["--where", "wind.carrier == 17.0", "--ignore", "carrier"], "AB"),
        (["--where", "Mode!=try"], "ACD"),  # C's first attempt counts, and D has no mode
        (["--where", "mode!=TRY", "--ignore", "mode"], "ACD"),
        (["--where", "mode="], "D"),
        (["--where", "force!="], "ABD"),
        (["--where", "force<=4,25"], "AD"),
        (["--where", "force>4.1", "--where", "carrier>10", "--category", "carrier"], "B"),
        (["--where", "verdict=LEAK"], "BC"),
        (["--where", "result!=OK"], "BCD"),
        (["--where", "serial!=B"], "ACD"),
        (["--where", "made=2026-03-02"], "BC"),
        (["--where", "time>=22:00"], "AC"),
        (["--since", "2026-03-02", "--until", "2026-03-03T06:00"], "BC"),
        (["--since", "2026-03-02", "--timezone", "Asia/Seoul"], "BCD"),
        (["--since", "2026-03-02T00:00Z", "--timezone", "Asia/Seoul"], "CD"),
    ],
)
def test_a_test_keeps_or_drops_a_part_with_all_its_rows(file, words, kept):
    read = reading(file, *LAYOUT, *words)
    [parts] = read.parts.values()
    assert "".join(parts.ids) == kept
    assert sorted(own.part for own in records(read)) == [row[0] for row in ROWS.split("\n")[1:-1] if row[0] in kept]
    assert any(note.startswith(f"left out {4 - len(kept)} of 4 parts: ") for note in read.notes)


def test_chosen_parts_are_those_that_their_records_alone_would_make(file):
    read = reading(file, *LAYOUT, "--where", "carrier!=17", "--ignore", "remark")
    [parts], [history] = read.parts.values(), read.histories.values()
    for name in ("features", "visits", "verdicts"):
        pd.testing.assert_frame_equal(getattr(parts, name), getattr(assemble(history), name))
    assert len(only(parts, np.zeros(2, dtype=bool))) == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--where", "carier=17"], "there is no column carier. Did you mean wind.carrier"),
        (["--where", "remrk=x", "--ignore", "remark"], "Did you mean .*remark"),
        (["--where", "mode=TRI"], "--where mode=TRI leaves no part. Its values are TRY and auto"),
        (["--where", "force>9"], "Its values run from 4.1 to 4.3"),
        (["--since", "2027-01-01"], "The times run from 2026-03-01 23:00 to 2026-03-03 06:00"),
        (["--where", "carrier=9", "--where", "mode=auto"], "leaves no part, after leaving out 3 by --where carrier=9"),
    ],
)
def test_a_slip_is_refused_with_what_there_is(file, words, message):
    with pytest.raises(InputError, match=message):
        reading(file, *LAYOUT, *words)


@pytest.mark.parametrize("text", ["carrier", "=17", "!=17", "force<high", "force=>4", "force>"])
def test_what_is_no_test_is_refused(text, tmp_path):
    with pytest.raises(ValueError, match=r"no test|needs a number"):
        PartTest.parse(text)
    (tmp_path / "s.toml").write_text(f'[line.a]\nexclude = ["{text}"]')
    with pytest.raises(UsageError, match=r'line."a".*`exclude`'):
        load(tmp_path / "s.toml")


def test_a_span_needs_real_times(tmp_path):
    (tmp_path / "plain.csv").write_text("force,result\n1.5,OK\n2.5,NOK\n")
    with pytest.raises(InputError, match="--since needs to know when"):
        reading(tmp_path / "plain.csv", "--outcome", "result", "--since", "1970-01-01")


def test_a_command_can_make_its_own_tests_on_the_chosen_parts(file):
    test = PartTest.parse("mode=auto")
    read = reading(file, *LAYOUT, "--ignore", "mode", "--where", "force!=4.1", later=(test,))
    assert passing([test], read.columns["line"]).tolist() == [False, True, False]
    with pytest.raises(AnalysisError, match="no column mode"):
        passing([test], columns_of(read.parts["line"]))


def test_exclude_is_each_lines_own_and_any_test_will_do(tmp_path):
    rows = [
        {"line": line, "part": part, "time": f"2026-03-02T0{n}:00:00Z", "values": values, "result": "OK"}
        for line in "ab"
        for n, (part, values) in enumerate({"P": {"try": "D"}, "Q": {"heat": 90}, "R": {"heat": 200}}.items())
    ]
    (file := tmp_path / "records.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (config := tmp_path / "s.toml").write_text('[line.a]\nexclude = ["try=D", "heat<150", "purge=1"]')
    read = reading(file, "--config", config, "--ignore", "try")
    assert {line: "".join(parts.ids) for line, parts in read.parts.items()} == {"a": "R", "b": "PQR"}
    assert "`exclude` purge=1 leaves out no part, as there is no column purge" in read.notes
    assert len(list(records(reading(file, "--config", config, excluding=False)))) == 6
    config.write_text('[line.a]\nexclude = ["haet<150"]')
    with pytest.raises(InputError, match="Did you mean heat"):
        reading(file, "--config", config)


def test_quality_learns_from_the_chosen_rows(file):
    parser = ArgumentParser()
    quality.configure(parser)
    words = [str(file), "--target", "force", "--where", "station=wind", "--since", "2026-03-02", "--ignore", "station"]
    training = read_training(parser.parse_args(words))
    assert training.measured["force"].fillna(0).tolist() == [4.3, 0, 4.25]
    assert "left out 5 of 8 parts: 4 by --where station=wind and 1 by --since 2026-03-02 00:00" in training.notes


def casting(parts=2400):
    """The first 300 shots and every tenth are try shots, which mostly fail. Of the rest, nest K's do from half-time."""
    rng = np.random.default_rng(5)
    for n in range(parts):
        trial, nest, time = n < 300 or n % 10 == 0, str(rng.choice(list("KLMNOPQR"))), START + timedelta(minutes=n)
        failed = rng.random() < (0.8 if trial else 0.4 if nest == "K" and 2 * n > parts else 0.01)
        values = {"nest": nest} | ({"tryshot": "D"} if trial else {})
        yield Record(part=f"{'T' if trial else 'P'}{n}", time=time, station="cast", values=values)
        yield Record(part=f"{'T' if trial else 'P'}{n}", time=time, station="test", result="PORE" if failed else "OK")


@pytest.mark.slow
def test_in_the_monitor_excluded_parts_count_nowhere():
    settings = Settings(analysis=Options(exclude=("tryshot=D",)), windows=Schedule(every=Duration(hours=4)))
    with replaying(settings) as replay:
        events = list(replay.events(casting()))
        engine = replay.engine
        [line] = engine.board.lines.values()
        [incident] = line.open_incidents()
        held = hold_list(engine.database, settings, line, incident, line.report.watch.end).sheet()
    assert events
    assert incident.cause.features == ("cast.nest",)
    assert line.report.excluded == 510
    assert line.report.watch.first_pass.parts == 2400 - 510
    assert len(held) > 100
    assert held["part"].str.startswith("P").all()


def test_only_parts_are_exported_by_a_test(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["export", "findings", str(tmp_path / "f.csv"), "--where", "a=1"])
    assert "goes with `export parts`" in capsys.readouterr().err


def test_a_pattern_places_columns_along_the_line(tmp_path, capsys):
    rng = np.random.default_rng(0)
    failed = rng.random(600) < 0.1
    table = pd.DataFrame(
        {f"{name}_Z{at}": rng.normal(size=600) for name, at in (("force", 2), ("gap", 9), ("mass", 10))}
    )
    table.assign(result=np.where(failed, "LEAK", "OK")).to_csv(file := tmp_path / "parts.csv", index=False)
    words = ["causes", str(file), "--outcome", "result", "--check", "LEAK=Z9", "--json", "--station-pattern"]
    main([*words, r"_(Z\d+)$"])
    [defect] = json.loads(capsys.readouterr().out)["defects"]
    assert {"features": ["mass_Z10"], "reason": "recorded after the check"} in defect["left_out"]
    for pattern, refusal in (("^Z", "finds no station in the names force_Z2, gap_Z9"), ("(Z", "regular expression")):
        with pytest.raises(SystemExit):
            main([*words, pattern])
        assert refusal in capsys.readouterr().err

"""Each row once, whatever happens to its file."""

import gzip
import os
import shutil

import pandas as pd
import pytest

from scrapwatch.folders import taking
from storage.errors import StorageError
from storage.retractions import Choice
from storage.sends import list_sends
from stream.sources.folder import contents
from tests.scrapwatch.folders.plant import DESCRIPTION, NAMES, bore, rows, values
from tests.scrapwatch.lines import message

both_kinds = pytest.mark.parametrize("named", [True, False], ids=["with serials and times", "without"])


def table(start, stop, named):
    return (NAMES if named else "Bore,Result\n") + rows(start, stop, named)


@both_kinds
def test_a_file_that_grows_is_rotated_copied_packed_and_begun_again(plant, named):
    plant.write("log.csv", table(0, 3, named))
    assert plant.look() == 3
    plant.append("log.csv", rows(3, 30, named))
    assert plant.look(30) == 30

    plant.append("log.csv", rows(30, 33, named))
    (plant.folder / "log.csv").rename(plant.folder / "log.csv.1")
    plant.write("log.csv", table(33, 40, named))
    assert plant.look() == 40

    plant.start()
    plant.write("old/log.csv.gz", gzip.compress((plant.folder / "log.csv.1").read_bytes()))
    shutil.copy(plant.folder / "log.csv", plant.folder / "log - Copy.csv")
    assert plant.look() == 40
    plant.write("log.csv", "")
    plant.look()
    plant.write("log.csv", table(40, 150, named))  # many of its rows equal earlier ones
    plant.look()
    assert sorted(plant.stored("Bore")) == sorted(map(bore, range(150)))
    assert len(set(plant.stored("part"))) == 150
    assert (plant.status.waiting, plant.status.bad_files, plant.engine.board.duplicates) == (0, {}, 0)


@both_kinds
def test_a_file_and_its_mirror_grow_in_turns(plant, named):
    for name in ("a.csv", "mirror/a.csv"):
        plant.write(name, table(0, 10, named))
    for at, names in enumerate([("a.csv", "mirror/a.csv"), ("mirror/a.csv", "a.csv")] * 2, start=1):
        for name in names:
            plant.append(name, rows(10 * at, 10 * at + 10, named))
            assert at > 2 or plant.look() == 10 * at + 10
        assert plant.look() == 10 * at + 10


@both_kinds
@pytest.mark.parametrize("step", [1, -1], ids=["newest last", "newest first"])
def test_a_file_that_is_saved_whole_with_only_the_latest_twenty_parts(plant, named, step):
    for stop in (3, 12, *range(20, 70, 4)):
        names, *lines = table(max(stop - 20, 0), stop, named).splitlines(keepends=True)
        plant.write("last.csv", names + "".join(lines[::step]))
        assert plant.look() == stop


def test_equal_rows_without_serial_or_time_are_different_parts(plant):
    for number in range(3):
        plant.write(f"part{number}.csv", "Bore,Result\n10.01,OK\n")
        assert plant.look() == number + 1
    (plant.folder / "part0.csv").rename(plant.folder / "renamed.csv")
    (plant.folder / "part1.csv").unlink()
    plant.write("part3.csv", "Bore,Result\n10.01,OK\n")
    assert plant.look() == 4
    plant.append("part3.csv", "10.01,OK\n10.01,OK\n")
    assert plant.look() == len(set(plant.stored("part"))) == 6
    written = (plant.folder / "part3.csv").stat().st_mtime
    assert plant.stored("time")[-1].timestamp() == pytest.approx(written, abs=0.001)


def test_exports_that_overlap_and_a_value_that_is_changed_and_changed_back(plant):
    plant.write("week1.csv", table(0, 20, True))
    plant.write("week2.csv", table(15, 30, True))
    assert plant.look() == 30
    for text in (table(0, 20, True).replace(f",{bore(1)},", ",10037.5,"), table(0, 20, True), table(0, 20, True)):
        plant.write("week1.csv", text)
        plant.look()
    assert [own for part, own in plant.stored("part", "Bore") if part == "S1"] == [bore(1), 10037.5, bore(1)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_file_that_is_written_a_few_bytes_at_a_time(plant, encoding):
    data = ("Prüfplatz 3\r\n\r\nNest;Maß;Ergebnis\r\n;mm;\r\n" + "Süd;10,5;iO\r\nSüd;10,25;niO\r\n" * 2).encode(
        encoding
    )
    for at in range(0, len(data), 7):
        plant.append("a.csv", data[at : at + 7])
        plant.look(4)
    plant.look()
    assert plant.stored("Nest", "Maß", "result") == [("Süd", 10.5, ["OK"]), ("Süd", 10.25, ["niO"])] * 2


def test_a_last_line_waits_if_it_is_cut_and_is_taken_if_it_looks_whole(plant):
    plant.write("a.csv", "Bore,Result,Force\n10.0,OK,51.5\n10.")
    assert (plant.look(), plant.status.waiting) == (1, 1)
    plant.append("a.csv", "1,OK,5")
    assert plant.look(1, 5) == 1
    assert (plant.look(), plant.status.waiting) == (2, 0)
    plant.append("a.csv", "2.5\n10.2,OK,53.5")
    plant.look()
    plant.append("a.csv", "\n10.3,O")
    assert plant.look() == 4
    plant.look(1000)
    parts, times, forces = zip(*plant.stored("part", "time", "Force"), strict=True)
    assert forces == (51.5, 5, 52.5, 53.5, None)
    assert (len(set(parts)), parts[1], times[1]) == (4, parts[2], times[2])  # so the third corrects the second


@both_kinds
def test_only_the_new_end_of_a_long_file_is_read_and_a_bad_line_holds_up_nothing(plant, named, monkeypatch):
    monkeypatch.setattr(contents, "HEAD_BYTES", 2**12)
    plant.write("day.csv", table(0, 1000, named))
    plant.look()
    monkeypatch.setattr(contents, "read_bytes", None)
    for start in (1000, 1010):
        plant.append("day.csv", rows(start, start + 5, named) + "1,2,3,4,5,6\n" + rows(start + 5, start + 10, named))
        assert plant.look() == start + 10
        plant.start()
    assert [reason.split(": ")[0] for reason in plant.rejected()] == ["day.csv line 1007", "day.csv line 1018"]
    monkeypatch.undo()
    plant.write("copy.csv", (plant.folder / "day.csv").read_bytes())
    plant.look()
    assert plant.stored("Bore") == list(map(bore, range(1020)))
    assert len(plant.rejected()) == 2


def test_an_aqdef_pair_waits_for_its_description_and_for_each_parts_last_value(plant):
    plant.write("0001.DFX", values(0, 2))
    assert plant.look() == 0
    assert "no .dfd file" in plant.status.bad_files["0001.DFX"]
    plant.write("0001.dfd", DESCRIPTION)
    assert (plant.look(), plant.status.bad_files) == (2, {})
    plant.append("0001.DFX", "K0001/1 10.5\nK0004/1 02.03.2026/07:00:00\n")
    assert plant.look() == 2
    plant.append("0001.DFX", "K0001/2 52\nK0004/2 02.03.2026/07:00:00\n")
    plant.write("0002.dfx", values(3, 5))
    assert plant.look() == 5
    assert plant.stored("bore", "length", "result")[2] == (10.5, 52, ["bore", "length"])
    plant.write("0001.dfd", DESCRIPTION.replace("10.1", "10.6"))
    assert plant.look() == 5


def test_an_aqdef_file_that_never_rests_or_stops_half_way(plant):
    plant.write("busy.dfq", DESCRIPTION)
    plant.write("half.dfq", DESCRIPTION + "K0001/1 10.01\nK0001/1 10.02\n")
    for number in range(8):
        plant.append("busy.dfq", values(number, number + 1))
        plant.look(5)
    assert plant.look(1) == 7
    plant.append("half.dfq", "K0001/2 50.1\nK0001/2 50.2\n")
    assert plant.look() == 10
    assert plant.stored("bore", "length")[-2:] == [(10.01, 50.1), (10.02, 50.2)]


def test_workbooks_parquet_json_and_records(plant, tmp_path):
    frame = pd.DataFrame({"Serial": ["A1"], "Time": [pd.Timestamp("2026-03-02 06:00")], "Bore": 1.234, "Result": "OK"})
    frame.to_parquet(plant.folder / "a.parquet")
    frame.assign(Serial="A2").to_json(plant.folder / "b.json", orient="records", date_format="iso", indent=1)
    frame.assign(Serial="A3").to_json(plant.folder / "c.jsonl", orient="records", date_format="iso", lines=True)
    plant.write("d.jsonl", message("A4", line="other") + b"\n{oops\n")
    plant.look()
    assert sorted(plant.stored("part", "Bore", "result")) == [(f"A{n}", 1.234, ["OK"]) for n in (1, 2, 3)]
    assert plant.stored("part", line="other") == ["A4"]
    assert len(plant.rejected()) == 1


@pytest.mark.parametrize("name", ["a.dfq", "a.dfx"])
def test_a_bad_aqdef_value_costs_only_its_part_until_it_is_mended(plant, name):
    head = DESCRIPTION * (name == "a.dfq")
    plant.write("a.dfd", DESCRIPTION)
    keyed = "K0001/1 {}\nK0004/1 02.03.2026/07:00:0{}\nK0001/2 {}\n"
    text = head + values(0, 3) + "1\x0f2\x0f3\n" + keyed.format("----", 0, 50.1) + keyed.format(10.02, 1, 50.2)
    plant.write(name, text)
    assert (plant.look(), plant.status.bad_files) == (4, {})
    assert plant.stored("bore", "length")[-1] == (10.02, 50.2)
    plant.append(name, values(9000, 9001))
    assert plant.look() == 5
    line = head.count("\n") + 4
    assert plant.rejected() == [
        f"{name} line {line}: it has 3 values for 2 characteristics",
        f"{name} line {line + 1}: bore: '----' is no number, so its part is left out",
    ]
    plant.write(name, text.replace("----", "10.01") + values(9000, 9001))
    assert (plant.look(), plant.stored("bore", "length")[-1], len(plant.rejected())) == (6, (10.01, 50.1), 2)


def test_a_station_that_only_builds_components_in(plant):
    plant.start(mapping="components.stator = { part = 'stator sn', line = { constant = 'winding' } }")
    plant.write("a.csv", "Stator SN,Serial,Time\n007,M1,2026-03-04 06:00:00\n")
    plant.look()
    assert plant.stored("part", "components") == [("M1", [{"role": "stator", "line": "winding", "part": "007"}])]


def test_which_files_are_read_and_that_none_is_touched(plant):
    plant.start("skip = ['trials', '*_master.*']")
    unread = ["~$a.csv", ".~lock.a.csv#", "a.csv.tmp", "a.csv.part", "a.pdf", ".snapshot/a.csv", "x_MASTER.csv"]
    for number, name in enumerate(["A.CSV", "2026/03/b.txt", *unread, "trials/a.csv", "a.log"]):
        plant.write(name, table(number, number + 1, True))
    os.mkfifo(plant.folder / "pipe.csv")
    (plant.folder / "loop").symlink_to(plant.folder)
    before = {path: path.lstat().st_mtime_ns for path in plant.folder.rglob("*")}
    assert plant.look() == 2
    plant.start("patterns = ['*.log']")
    assert (plant.look(), plant.status.files) == (3, 1)
    assert before == {path: path.lstat().st_mtime_ns for path in plant.folder.rglob("*")}


def test_a_share_that_vanishes_and_comes_back(plant):
    plant.write("a.csv", table(0, 2, False))
    plant.look()
    away = plant.folder.rename(plant.home / "away")
    plant.look()
    assert "No such file" in plant.status.fault
    plant.folder.mkdir()  # the bare mount point
    plant.start()
    plant.look()
    plant.folder.rmdir()
    away.rename(plant.folder)
    plant.append("a.csv", rows(2, 4, False))
    assert (plant.look(), plant.status.fault) == (4, None)


def test_a_bad_file_is_listed_until_it_is_mended_or_gone(plant):
    plant.write("a.xlsx", b"PK\x03\x04 half a workbook")
    plant.write(
        "read me.txt", "Ask the quality lab\nbefore you delete these\nor move them away\nfrom this old folder\n"
    )
    plant.write("b.csv", table(0, 2, True))
    assert (plant.look(1, 1), plant.status.bad_files) == (2, {})
    plant.look()
    assert "damaged or cut short" in plant.status.bad_files["a.xlsx"]
    assert "`skip`" in plant.status.bad_files["read me.txt"]
    plant.write("a.xlsx", table(2, 4, True))
    (plant.folder / "read me.txt").unlink()
    assert (plant.look(), plant.status.bad_files) == (4, {})


@both_kinds
def test_a_file_that_was_taken_back_does_not_return(plant, named):
    plant.write("trial.csv", table(0, 10, named))
    plant.look()
    (send,) = list_sends(plant.database)
    assert send.id.startswith("trial-")
    plant.engine.retracting.take_back(Choice(send=send.id, through=10), skip_missing=False)
    plant.start()
    plant.write("trial.csv", table(0, 12, named))
    plant.write("copy.csv", table(0, 12, named))
    plant.look()
    assert (plant.stored("Bore"), plant.rejected()) == ([bore(10), bore(11)], [])


@pytest.mark.parametrize("named", [True, False])
def test_a_line_is_read_again_by_a_mended_mapping(plant, named):
    plant.write("trial.csv", table(100, 110, named))
    plant.look()
    take_back = plant.engine.retracting.take_back
    take_back(Choice(send=list_sends(plant.database)[0].id, through=10), skip_missing=False)
    plant.write("a.csv", table(0, 10, named))
    plant.write("copy.csv", table(0, 10, named))
    plant.look()
    plant.start(mapping=(mapping := "rename.Bore = 'bore'"))
    through = plant.engine.intake.arrivals()
    plant.append("a.csv", rows(10, 12, named))  # while the command asks whether to go on
    plant.look()
    plant.engine.retracting.take_back(Choice(line="gauge", through=through), skip_missing=False, read_again=True)
    for _ in range(2):
        plant.start(mapping=mapping)
        plant.look()
        assert sorted(plant.stored("bore")) == sorted(map(bore, range(12)))


def test_reading_one_line_again_leaves_the_folders_other_lines(plant):
    plant.start(mapping="line = 'Line'")
    plant.write("a.csv", "Line,Bore\nleft,1.5\nright,1.6\nleft,1.5\n")
    plant.look()
    choice = Choice(line="left", through=plant.engine.intake.arrivals())
    plant.engine.retracting.take_back(choice, skip_missing=False, read_again=True)
    assert plant.stored("Bore", line="left") == []
    plant.look()
    assert [plant.stored("Bore", line=line) for line in ("left", "right")] == [[1.5, 1.5], [1.6]]
    assert len(set(plant.stored("part", line="left"))) == 2


def test_a_write_that_fails_in_the_middle_of_a_file_loses_and_repeats_nothing(plant, monkeypatch):
    monkeypatch.setattr(taking, "BATCH_ROWS", 50)
    store, left = plant.engine.intake.store, iter(range(3, -1, -1))

    def failing(*arguments):
        if next(left, 1) == 0:
            raise StorageError("the disk is full")
        return store(*arguments)

    monkeypatch.setattr(plant.engine.intake, "store", failing)
    plant.write("a.csv", table(0, 300, False))
    with pytest.raises(StorageError):
        plant.look()
    plant.append("a.csv", rows(300, 310, False))
    plant.look()
    assert plant.stored("Bore") == list(map(bore, range(310)))


def test_a_file_that_begins_anew_with_the_same_row(plant):
    plant.write("a.csv", table(0, 5, False))
    plant.look()
    plant.write("a.csv", table(0, 1, False))
    plant.look()
    plant.append("a.csv", rows(5, 7, False))
    assert plant.look() == 8


def test_an_aqdef_files_last_part_does_not_wait_for_what_only_some_parts_have(plant):
    plant.write("a.dfq", DESCRIPTION + "10.0\n10.1\x0f50.5\nK0053/1 order\n10.05\n")
    assert (plant.look(), plant.status.waiting) == (3, 0)


def test_an_aqdef_file_that_stops_within_a_time(plant):
    plant.write("a.dfq", DESCRIPTION + values(0, 2)[:-7])
    assert plant.look() == 1
    plant.append("a.dfq", values(0, 2)[-7:-1])
    assert (plant.look(), plant.status.waiting) == (2, 0)


def test_what_was_written_while_nobody_looked_is_a_backlog_until_all_of_it_is_read(plant):
    def state(seconds):
        return plant.look(seconds), plant.engine.board.behind

    plant.write("monday.csv", table(0, 5, True))
    plant.look()
    plant.append("monday.csv", rows(5, 10))
    plant.write("tuesday.csv", table(10, 15, True))
    plant.write("cmm.dfq", DESCRIPTION + values(0, 5))
    plant.write("bad.csv", "<html>")
    plant.start()
    assert [state(2), state(2), state(10)] == [(10, True), (15, True), (20, False)]
    plant.write("wednesday.csv", table(15, 20, True))
    assert [state(2), state(2)] == [(20, False), (25, False)]

    plant.write("thursday.csv", table(20, 25, True))
    plant.folder.rename(plant.home / "away")
    assert state(2) == (25, False)
    (plant.home / "away").rename(plant.folder)
    assert [state(2), state(2)] == [(25, True), (30, False)]


def test_a_file_that_never_rests_is_no_backlog_for_ever(plant):
    plant.write("busy.dfq", DESCRIPTION)
    for number in range(5):
        plant.append("busy.dfq", values(number, number + 1))
        plant.look(5)
    assert not plant.engine.board.behind


@pytest.mark.parametrize("edited", [[0, 1, *range(3, 12)], [0, 1, 20, *range(2, 12)], range(1, 13)])
def test_a_short_file_without_serials_or_times_that_loses_or_gains_a_row_is_not_counted_again(plant, edited):
    def save(numbers):
        plant.write("a.csv", "Bore,Result\n" + "".join(f"10.{number:02},OK\n" for number in numbers))

    save(range(12))
    plant.look()
    save(edited)
    assert plant.look() == len({*range(12), *edited})


@pytest.mark.parametrize("first", ["Serial", "Nest"])
def test_a_spreadsheet_that_drops_zeros_makes_no_new_rows(plant, first):
    plant.write("a.csv", f"{first},Bore,Result\n007,10.00,OK\n010,10.10,NOK\n020,0.50,OK\n")
    plant.look()
    plant.write("a.csv", f"{first},Bore,Result\n7,10,OK\n10,10.1,NOK\n20,0.5,OK\n20,0.05,OK\n")
    plant.look()
    assert plant.stored("Bore") == [10, 10.1, 0.5, 0.05]

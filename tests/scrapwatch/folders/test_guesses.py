"""How a gauge's files are read must not depend on which rows happen to come first."""

from datetime import UTC, datetime

import pytest

from storage.record import NO_PART


def one_by_one(plant, names, *lines, written=None):
    """A file for each part, with a restart after each."""
    for line in lines:
        plant.write(f"{plant.now:.0f}.csv", f"{names}\n{line}\n", written=written)
        plant.look()
        assert not plant.rejected()
        if not plant.status.bad_files:
            plant.start()


def days(plant):
    return sorted(f"{time:%m-%d}" for time in plant.stored("time"))


def test_an_open_order_of_day_and_month_waits_and_is_then_kept(plant):
    one_by_one(plant, "Time,Bore", "03/03/2026 06:00,1.5", "03/04/2026 06:00,1.5")
    assert days(plant) == ["03-03"]
    assert "`date_order`" in str(plant.status.bad_files)
    one_by_one(plant, "Time,Bore", "03/14/2026 06:00,1.5", "04/01/2026 06:00,1.5")
    assert (days(plant), plant.status.bad_files) == (["03-03", "03-04", "03-14", "04-01"], {})


@pytest.mark.parametrize("written", [(3, 4), (4, 3)])
def test_the_day_on_which_a_file_was_written_settles_the_order(plant, written):
    one_by_one(plant, "Time,Bore", "03/04/26 06:00,1.5", written=datetime(2026, *written, 6, tzinfo=UTC))
    assert days(plant) == ["{:02}-{:02}".format(*written)]


def test_a_decimal_comma_once_shown_holds_for_later_files(plant):
    one_by_one(plant, "Nest;Bore;Result", "A;10;OK", "A;10,012;OK")
    assert "`decimal`" in str(plant.status.bad_files)
    one_by_one(plant, "Nest;Bore;Result", "A;10,5;OK", "A;9,998;OK")
    assert sorted(plant.stored("Bore")) == [9.998, 10, 10.012, 10.5]


@pytest.mark.parametrize(
    ("names", "lines", "results"),
    [
        ("Result,Reason", ["OK,", "NOK,LEAK", "NOK,"], ["OK", "LEAK", "NOK"]),
        ("Status,Error code", ["NG,17", "OK,0"], ["17", "OK"]),
        ("Result,Nest", ["LEAK,A", "OK,A", "WELD,B"], ["LEAK", "OK", "WELD"]),
        ("Failed,Nest", ["0,A", "1,A"], ["OK", "Failed"]),
        ("Error code,Nest", ["0,A", "17,A"], ["OK", "17"]),
        ("Status,Nest", [",A", "pass,A", "fail,A"], ["", "OK", "fail"]),
    ],
)
def test_verdicts_whichever_comes_first(plant, names, lines, results):
    one_by_one(plant, f"Bore,{names}", *(f"{at}.5,{line}" for at, line in enumerate(lines)))
    assert ["".join(result) for _, result in sorted(plant.stored("Bore", "result"))] == results


def test_one_flag_does_not_say_which_is_good(plant):
    one_by_one(plant, "Bore,Result", "1.5,0")
    assert plant.stored("result") == []
    assert "`good`" in str(plant.status.bad_files)
    plant.write("more.csv", "Bore,Result\n" + "1.6,1\n" * 40)
    plant.look()
    assert sorted(plant.stored("result")) == [["OK"]] * 40 + [["Result"]]


def test_a_column_keeps_its_kind(plant):
    names = "Serial,Force,Torque,Lot,Carrier,Gap,Checked"
    lines = ["007,ERR,,0017,3,1.5 mm,", "8,51.5,2,1018,4,2.5 mm,06:00:00"]
    one_by_one(plant, f"Time,{names}", *(f"2026-03-02 06:00,{line}" for line in lines))
    assert plant.stored("part", *names.split(",")[1:])[1] == ("8", 51.5, 2, "1018", "4", 2.5, None)


@pytest.mark.parametrize("first", ["A,10.01,1204,1\nB,ERR,ERR,X\n", "B,<0.01,E01,X\n"])
def test_a_word_among_the_first_rows_makes_no_category_of_a_measurement(plant, first):
    plant.write("a.csv", f"Serial,Bore,Force,Nest\n{first}")
    plant.look()
    plant.start()
    plant.append("a.csv", "".join(f"S{at},10.03,{1210 + at % 3},2\n" for at in range(40)))
    plant.look()
    assert plant.stored("Bore", "Force", "Nest")[-1] == (10.03, 1210, "2")


def test_an_error_code_before_numbers_with_a_unit(plant):
    one_by_one(plant, "Gap,Result", "E01,NOK", "1.5 mm,OK")
    assert plant.stored("Gap") == ["E01", 1.5]


def test_codes_stay_names_where_one_has_only_digits(plant):
    one_by_one(plant, "Bore,Chip", "1.5,1A3F", "1.5,1234")
    plant.write("more.csv", "Bore,Chip\n" + "".join(f"1.5,{at}C\n" for at in range(40)) + "1.5,5678\n")
    plant.look()
    assert (plant.stored("Chip")[1::41], plant.rejected()) == (["1234", "5678"], [])


def test_the_number_of_a_drawing_does_not_make_all_parts_one(plant):
    one_by_one(plant, "Part no,Bore", "A-4711,1.5", "A-4711,1.6", "A-4711,1.7")
    one_by_one(plant, "Part,Length", "P1,1.5", "P2,1.6", "P3,1.7")
    parts = plant.stored("part")
    assert (len(set(parts)), parts[3:]) == (6, ["P1", "P2", "P3"])


def test_a_bad_row_is_kept_and_stored_once_the_mapping_is_mended(plant):
    keys = "part = 'sn'\nresult = 'state'\ntimezone = 'Europe/Berlin'\nline = { constant = 'coil' }\ngood = ['G']\n"
    plant.start(mapping=keys + "bad = ['B']")
    lines = ["A,02.03.2026 07:00,B", "B,31.02.2026 07:00,G", "C,02.03.2026 07:02,X", ",02.03.2026 07:03,G"]
    plant.write("a.csv", "\n".join(["SN,Made,State", *lines, ""]))
    plant.look()
    assert [(time.hour, result) for time, result in plant.stored("time", "result", line="coil")] == [
        (6, ["B"]),
        (6, ["OK"]),
    ]
    assert [reason.split(": ")[0] for reason in plant.rejected()] == ["a.csv line 3", "a.csv line 4"]
    plant.start(mapping=keys + "bad = ['B', 'X']")
    assert plant.engine.intake.retry_rejected().stored == 1
    assert (plant.look(), len(plant.rejected())) == (3, 1)


def test_with_dates_alone_a_later_row_is_a_retest(plant):
    plant.write("a.csv", "Serial,Date,Result\nA,2026-03-02,NOK\n")
    plant.look()
    plant.append("a.csv", "A,2026-03-02,OK\n")
    plant.look()
    first, second = plant.stored("time")
    assert first < second
    assert days(plant) == ["03-02"] * 2


def test_changed_settings_leave_the_other_guesses_for_a_retry(plant):
    plant.start(mapping="date_order = 'day'")
    plant.write("a.csv", "Serial,Time,Bore,Nest\nA,03/03/2026 06:00,1.5,3\nB,03/14/2026 06:00,1.6,4\n")
    plant.write("b.csv", "Serial,Time,Bore,Nest\nC,04/04/2026 06:00,1.5,3\n")
    plant.look()
    plant.start(mapping="date_order = 'month'\nignore = ['nest']")
    plant.engine.intake.retry_rejected()
    plant.look()
    assert days(plant) == ["03-03", "03-14", "04-04"]
    assert ("B", 1.6, None) in plant.stored("part", "Bore", "Nest")


def test_a_column_called_station_is_a_value_and_pairs_in_json_are_numbers(plant):
    plant.start(mapping="pairs = [{ path = 'readings' }]")
    plant.write("a.jsonl", '{"sn": "A", "station": "left", "readings": [{"name": "gap", "value": 1.5}]}\n')
    plant.look()
    assert plant.stored("part", "texts", "numbers") == [("A", [("station", "left")], [("gap", 1.5)])]


@pytest.mark.parametrize(
    ("mapping", "text"),
    [
        ("conditions = true", "Time;oven;hall\n02.03.2026 06:00;180,5;21\n"),
        ("tag = 'tag'", "Time;Tag;Value\n02.03.2026 06:00;oven;180,5\n02.03.2026 06:00;hall;21\n"),
    ],
)
def test_a_loggers_files_give_conditions(plant, mapping, text):
    plant.start(mapping=mapping)
    plant.write("a.csv", text)
    plant.look()
    assert set(plant.stored("part")) == {NO_PART}
    assert dict(own for numbers in plant.stored("numbers") for own in numbers) == {"oven": 180.5, "hall": 21}


@pytest.mark.parametrize(
    ("setting", "wrong", "right"),
    [
        ("components.stator.part = '{}'", "winding", "stator sn"),
        ("components.stator = {{ part = 'Stator SN', line = '{}' }}", "source", "made on"),
        ("categories = ['{}']", "Slott", "slot"),
        ("rename.{} = 'nest'", "slot", "Slot"),
    ],
)
def test_a_file_waits_until_a_misspelt_column_is_mended(plant, setting, wrong, right):
    plant.start(mapping=setting.format(wrong))
    plant.write("a.csv", "Serial,Stator SN,Made on,Slot,Result\nM1,S7,winding,3,OK\n")
    assert plant.look() == 0
    assert f"names `{wrong}`, which is not there" in plant.status.bad_files["a.csv"]
    plant.start(mapping=setting.format(right))
    assert (plant.look(), plant.status.bad_files, plant.status.unmet) == (1, {}, [])


def test_only_some_of_a_folders_files_need_have_a_column(plant):
    mapping = "components.stator.part = 'stator'\nmeasured = ['Ra']"
    for at, text in enumerate(["Serial,Stator,Result\nM1,S7,OK\n", "Serial,Bore,Result\nM2,1.5,OK\n"]):
        plant.start(mapping=mapping)
        plant.write(f"{at}.csv", text)
        plant.look()
    assert (plant.stored("part"), plant.status.unmet) == (["M1", "M2"], [("measured", "Ra")])

"""Followed files with a row for each measurement."""

import pytest

from tests.scrapwatch.folders.plant import bore

LONG = "part = 'sn'\nname_column = 'name'\nvalue_column = 'value'\n"


def test_a_long_table_gives_each_part_once(plant):
    plant.start(mapping="part = 'sn'\nname_column = 'name'\nvalue_column = 'value'\nupper_column = 'max'")
    plant.write("cmm.csv", "sn,name,value,max\nA,bore,10.5,11\nA,length,50.5,51\n")
    plant.look()
    plant.append("cmm.csv", "B,bore,11.5,11\nB,length,50.5,51\n")
    plant.look()
    assert plant.stored("part", "bore", "result") == [("A", 10.5, ["OK"]), ("B", 11.5, ["bore"])]


def test_what_a_long_tables_files_have_settled_holds_for_the_next(plant):
    def part(serial, day, value):
        return f"sn;time;name;value;max\n{serial};{day} 06:00:00;bore;{value};11\n"

    plant.start(mapping=f"{LONG}upper_column = 'max'")
    plant.write("a.csv", part("A", "13/03/2026", "1,5"))
    plant.look()
    plant.start(mapping=f"{LONG}upper_column = 'max'")
    plant.write("b.csv", part("B", "01/04/2026", "1,234"))
    plant.look()
    assert [(time.month, bore) for time, bore in plant.stored("time", "bore")] == [(3, 1.5), (4, 1.234)]


def test_a_long_table_that_never_rests_and_has_a_broken_line(plant):
    plant.start(mapping=LONG + "result = 'verdict'")
    plant.write("cmm.csv", "sn,name,value\n")
    for number in range(6):
        plant.append("cmm.csv", f"S{number},bore,{bore(number)}\n")
        plant.look(3)
        plant.append("cmm.csv", f"S{number},verdict,OK\n" + "1,2,3,4,5\n" * (number == 3))
        plant.look(3)
    assert plant.stored("part") == [f"S{number}" for number in range(5)]
    plant.look()
    assert plant.stored("bore", "result") == [(bore(number), ["OK"]) for number in range(6)]
    assert [reason.split(": ")[0] for reason in plant.rejected()] == ["cmm.csv line 10"]


@pytest.mark.parametrize("limits", [("-0.1,0.1", "-0.1,0.1"), ("9.9,10.1", "49.9,50.1")])
def test_a_file_of_one_failed_part_shows_whether_its_limits_count_from_the_nominal(plant, limits):
    plant.start(mapping=f"{LONG}lower_column = 'lo'\nupper_column = 'up'")
    plant.write("a.csv", "sn,name,value,nominal,lo,up\nA,bore,10.5,10,{}\nA,length,50.01,50,{}\n".format(*limits))
    plant.look()
    assert plant.stored("result") == [["bore"]]


def table(timed, *rows):
    """Of rows such as `A,bore,10.5`, each with the second in which it was measured."""
    return "".join(f"{row}{f',2026-03-02 06:00:{second:02}' * timed}\n" for second, row in rows)


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("values", [("10.01", "ERR", "10.03", "10.04"), ("1204", "ERR", "1210", "1190")])
def test_a_word_among_the_first_values_stores_no_part_again(plant, values, timed):
    plant.write("cmm.csv", f"sn,name,value{',time' * timed}\n")
    for at, value in enumerate(values):
        plant.start(mapping=LONG)
        plant.append("cmm.csv", table(timed, (at, f"S{at},bore,{value}"), (at, f"S{at},length,50.{at}")))
        plant.look()
    assert plant.stored("part", "length") == [(f"S{at}", 50 + at / 10) for at in range(4)]
    assert [float(own) for own in plant.stored("bore")[2:]] == [float(own) for own in values[2:]]
    assert "." not in values[0] or plant.stored("bore") == [10.01, None, 10.03, 10.04]


def test_a_long_table_is_not_stored_again_when_its_mapping_changes(plant):
    plant.start(mapping=LONG)
    plant.write("cmm.csv", "sn,name,value\nA,bore,10.5\nA,nest,3\n")
    plant.look()
    plant.start(mapping=LONG + "categories = ['nest']\nmeasured = ['Ra']")
    plant.append("cmm.csv", "B,bore,10.6\nB,nest,4\n")
    plant.look()
    assert plant.stored("part", "nest") == [("A", 3), ("B", "4")]


@pytest.mark.parametrize("timed", [True, False])
def test_a_pause_within_a_part_makes_no_retest_of_its_failure(plant, timed):
    plant.write("cmm.csv", f"sn,name,value,max{',time' * timed}\n")
    for row in enumerate(["A,bore,10.5,11", "A,length,51.5,51", "A,bore,10.6,11", "A,length,50.5,51"]):
        plant.start(mapping=LONG + "upper_column = 'max'")
        plant.append("cmm.csv", table(timed, row))
        plant.look()
    last_said = dict(plant.stored("time", "result"))
    assert [last_said[time] for time in sorted(last_said)] == [["length"], ["OK"]]


@pytest.mark.parametrize("broken", ["", "0000-00-00 00:00:00"])
def test_a_row_with_a_broken_time_is_listed_once_and_holds_up_nothing(plant, broken):
    plant.start(mapping=LONG)
    plant.write("cmm.csv", "sn,name,value,time\n")
    for rows in (table(True, (0, "A,bore,1.5")), f"B,bore,1.6,{broken}\n", table(True, (2, "C,bore,1.7"))):
        plant.append("cmm.csv", rows)
        plant.look()
    assert (plant.stored("part"), plant.status.bad_files) == (["A", "C"], {})
    assert [reason.split(": ")[0] for reason in plant.rejected()] == ["cmm.csv line 3"]


def test_one_parts_file_does_not_settle_which_flag_is_good(plant):
    plant.start(mapping=LONG + "result = 'verdict'")
    plant.write("a.csv", "sn,name,value\nA,bore,10.5\nA,verdict,0\n")
    assert (plant.look(), "`good`" in plant.status.bad_files["a.csv"]) == (0, True)
    plant.start(mapping=LONG + "result = 'verdict'\ngood = [1]")
    plant.look()
    assert plant.stored("result") == [["verdict"]]


def test_one_parts_rows_are_not_taken_for_its_retests(plant):
    plant.write("a.csv", "Serial,Characteristic,Value,Result\nA,bore,10.5,OK\nA,length,51.5,NOK\n")
    assert (plant.look(), "`name_column`" in plant.status.bad_files["a.csv"]) == (0, True)


def test_a_file_of_one_part_may_have_a_word_for_a_measure_or_a_limited_value(plant):
    plant.start(mapping=LONG + "measured = ['Ra']\nlimits = ['bore=..10', 'length=..50']")
    plant.write("a.csv", "sn,name,value\nA,Ra,ERR\nA,bore,ERR\nA,length,50.5\n")
    plant.look()
    assert plant.stored("part", "result") == [("A", ["length"])]


def test_a_file_whose_rows_all_name_an_error_code(plant):
    plant.start(mapping=LONG)
    for serial, result in (("A", "OK"), ("B", "LEAK")):
        plant.write(f"{serial}.csv", f"sn,name,value,result\n{serial},bore,1.5,{result}\n")
        plant.look()
    assert plant.stored("result") == [["OK"], ["LEAK"]]


def test_a_value_that_is_changed_and_changed_back(plant):
    plant.start(mapping=LONG)
    for value in (10.5, 11.5, 10.5, 10.5):
        plant.write("cmm.csv", "sn,name,value,time\n" + table(True, (0, f"A,bore,{value}"), (1, "B,bore,1.5")))
        plant.look()
    assert plant.stored("bore") == [10.5, 1.5, 11.5, 10.5]

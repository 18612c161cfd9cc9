import pytest

from tests.stream.exports import refused, says


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,5", "12,25"], [1234.5, 12.25]),
        (["1,234.5", "12.25"], [1234.5, 12.25]),
        (["1 234,5", "1'000,25"], [1234.5, 1000.25]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.5E-3", "+2", ".5"], [0.0015, 2, 0.5]),
        (["−1.5", "2.5-", "3"], [-1.5, -2.5, 3]),
        (["(1.5)", "2.5"], [-1.5, 2.5]),
        (["１２．５", "2.5"], [12.5, 2.5]),
        (["1.5 mm", "2.5 mm"], [1.5, 2.5]),
        (["1.5", "n/a", "?", "#DIV/0!", "inf", "NaN"], [1.5, None, None, None, None, None]),
        (["na", "na"], [None, None]),
        (["1"] * 2_000 + ["2.7"], [1] * 2_000 + [2.7]),
    ],
)
def test_numbers_are_read_as_they_are_meant(folder, cells, numbers):
    assert folder.column(cells) == numbers


@pytest.mark.parametrize(
    "cells",
    [["007", "012"], ["1", "2", "X"], ["1A", "2A"], ["24E1", "22E3"], ["12345678901234567", "12345678901234568"]],
)
def test_names_made_of_figures_stay_names(folder, cells):
    assert folder.column(cells) == cells


def test_a_mark_that_could_be_either_needs_the_option(folder):
    with refused(r"'1,234', parts.csv line 2\) may have a decimal mark or a thousands mark: give --decimal"):
        folder.column(["1,234", "2,500"])
    assert folder.column(["1,234", "2,500"], decimal=",") == [1.234, 2.5]
    assert folder.column(["1,234", "2,500"], decimal=".") == [1234, 2500]


def test_commas_between_cells_settle_a_point_but_not_a_quoted_comma(folder):
    assert folder.table("a,b\n1.234,5\n2.500,6\n").frame["a"].tolist() == [1.234, 2.5]
    with refused("give --decimal"):
        folder.table('a,b\n"1,234",5\n"2,500",6\n')


def test_the_other_columns_settle_the_mark(folder):
    assert folder.table("a;b\n1.234;0,5\n2.500;1,25\n").frame["a"].tolist() == [1234, 2500]


def test_a_stray_word_among_readings_is_empty_and_is_pointed_out(folder):
    table = folder.table("part,x\nP1,1.5\nP2,ERR\nP3,2.5\nP4,3.5\nP5,4.5\n")
    assert table.frame["x"].sum() == 12
    assert says(table, "x: 1 of its cells are no number and count as empty ('ERR', parts.csv line 3)")

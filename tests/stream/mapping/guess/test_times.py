import pandas as pd
import pytest

from stream.mapping.guess.times import utc_times
from tests.stream.exports import features_of, parts_of, refused, says


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-13T18:05:00Z",
        "2026-03-13T19:05:00+01:00",
        "2026/3/13 18:05",
        "13.03.2026 18:05:00,000",
        "13.03.26 18.05.00",
        "13/03/2026 18:05",
        "3/13/2026 6:05:00 PM",
        "13-Mar-26 18:05",
        "March 13, 2026 6:05 pm",
        "13. März 2026 18:05",
        "13.03.2026 13:05 UTC-05:00",
        "20260313180500",
        "13.03.2026/18:5:0",
        "Friday, 13 March 2026 18:05",
        "1773425100",
        "3856269900",  # since 1904
        "1773425100000",
        "1773425100000000000",
        "46094.7534722222",
    ],
)
def test_every_spelling_of_a_moment_gives_that_moment(folder, text):
    assert folder.times([text, text]) == ["2026-03-13 18:05:00"] * 2


def test_day_or_month_first_is_asked_where_no_date_tells(folder):
    dates = ["03/04/2026 06:00", "03/05/2026 06:00"]
    with refused("03/04/2026 may be 03 April 2026 or 04 March 2026; give --day-first, --month-first"):
        folder.times(dates)
    assert folder.times(dates, date_order="day")[0] == "2026-04-03 06:00:00"
    assert folder.times(dates, date_order="month")[0] == "2026-03-04 06:00:00"
    assert folder.times([*dates, "03/13/2026 06:00"])[0] == "2026-03-04 06:00:00"


def test_a_short_year_that_may_come_first_is_asked_about(folder):
    with refused("26/03/02 may be 26 March 2002 or 02 March 2026"):
        folder.times(["26/03/02 06:00", "26/03/02 07:00"])
    assert folder.times(["13/03/26 06:00", "14/03/26 06:00"])[0] == "2026-03-13 06:00:00"


@pytest.mark.parametrize("wrong", ["soon", "30.02.2026 06:00", "13.03.2026 25:00", "03/14/2026 06:00"])
def test_a_cell_that_is_no_time_is_refused_with_its_line(folder, wrong):
    with refused(f"parts.csv line 4: '{wrong}' is no"):
        folder.times(["13/03/2026 06:00", "14/03/2026 06:00", wrong])


@pytest.mark.parametrize(("first", "last"), [("2008-07-19", "2008-10-17"), ("2026-09-05", "2026-09-20")])
def test_day_and_month_that_a_spreadsheet_swapped_are_put_back_and_reported(folder, first, last):
    true = pd.date_range(first, last, freq="7h")
    written = [f"{time:%Y-%d-%m %X}" if time.day <= 12 else str(time) for time in true]
    table = folder.table("x,time\n" + "".join(f"1.5,{time}\n" for time in written))
    assert utc_times(table, ["time"]).tolist() == true.tz_localize("UTC").tolist()
    assert says(table, "shows day and month swapped")
    assert folder.times(written, date_order="year") == written


def test_rows_that_are_merely_unsorted_keep_their_dates(folder):
    times = pd.date_range("2026-01-01", "2026-04-01", freq="13h").to_series().astype(str)
    for order in (times.sample(frac=1, random_state=1), pd.concat([times[::2], times[1::2]]), times[::-1]):
        assert folder.times(order) == order.tolist()


def test_the_hour_that_comes_twice_is_told_apart_by_the_order_of_the_rows(folder):
    local = [f"2026-10-25 {clock}" for clock in ("01:50", "02:10", "02:50", "02:10", "02:50", "03:10")]
    expected = ["2026-10-24 23:50:00", *(f"2026-10-25 {c}:00" for c in ("00:10", "00:50", "01:10", "01:50", "02:10"))]
    assert folder.times(local, timezone="Europe/Berlin") == expected
    assert folder.times(local[::-1], timezone="Europe/Berlin") == expected[::-1]


def test_a_time_that_the_clocks_skipped_is_kept_and_pointed_out(folder):
    reading = folder.read("time,x\n2026-03-29 01:59,1\n2026-03-29 02:30,2\n", timezone="Europe/Berlin")
    assert str(parts_of(reading).time[1]) == "2026-03-29 01:30:00+00:00"
    assert says(reading, "clocks in Europe/Berlin skipped the time of 1 row, first parts.csv line 3")


def test_a_zones_name_counts_where_it_is_the_given_zones(folder):
    cells = ["2026-11-01 01:30:00.000000 EDT", "2026-11-01 01:30:00.000000 EST"]
    assert folder.times(cells, timezone="America/New_York") == ["2026-11-01 05:30:00", "2026-11-01 06:30:00"]
    for zone in (None, "Europe/Berlin"):
        with refused("line 2: .* is in EDT: set --timezone"):
            folder.times(cells, timezone=zone)


def test_any_other_spelling_is_read_by_its_format(folder):
    with refused("line 2: '2026 072 18h05' is no time .* set --time-format"):
        folder.times(["2026 072 18h05"])
    assert folder.times(["2026 072 18h05"], time="x", time_format="%Y %j %Hh%M") == ["2026-03-13 18:05:00"]
    reading = folder.read("d,t,x\n260313,0605,1\n", time=("d", "t"), time_format="%y%m%d %H%M")
    assert str(parts_of(reading).time[0]) == "2026-03-13 06:05:00+00:00"


@pytest.mark.parametrize("time", [(), ("Date", "Time"), ("time", "date")])
def test_a_date_and_a_time_of_day_order_a_file_that_has_the_newest_first(folder, time):
    reading = folder.read("Date,Time,x\n2026-03-03,00:00:10,3\n2026-03-02,23:59:40,2\n2026-03-02,6:00,1\n", time=time)
    assert features_of(reading) == {"x": [1, 2, 3]}
    assert str(parts_of(reading).time[1]) == "2026-03-02 23:59:40+00:00"


def test_rows_without_a_time_are_left_out_and_counted(folder):
    reading = folder.read("time,x\n2026-03-02 06:00,1\n,2\nn/a,3\n", time="time")
    assert features_of(reading) == {"x": [1]}
    assert says(reading, "left out 2 rows with nothing in time: first parts.csv line 3")

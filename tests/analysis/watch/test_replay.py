from datetime import timedelta

from analysis.options import Options
from analysis.schedule import Duration, Schedule
from analysis.watch.replay import replay
from benchmarks import cases
from tests.analysis.watch.lines import at, shop
from tests.analysis.watch.test_incidents import worn_carrier

SCHEDULE = Schedule(every=Duration(hours=8))


def outcomes(table, schedule=SCHEDULE):
    return list(replay(cases.history_of(table), Options(), schedule))


def test_later_parts_change_no_earlier_window():
    own = shop(64)
    table = own.table(own.draw(0.005) | worn_carrier(own, 20, 44))
    shorter = outcomes(table[table["time"] <= at(40)])
    assert [event.event for outcome in shorter for event in outcome.events] == ["new_cause"]
    longer = outcomes(table.sample(frac=1, random_state=1))[: len(shorter)]
    assert [(own.watch, own.events) for own in longer] == [(own.watch, own.events) for own in shorter]


def test_a_pause_gets_no_windows():
    own = shop(16)
    table = own.table(own.draw(0.01)).iloc[1:]
    table.loc[table["time"] > at(8), "time"] += timedelta(days=400)
    assert [outcome.watch.end for outcome in outcomes(table)] == [at(8), at(16) + timedelta(days=400)]


def test_windows_hold_no_more_parts_than_the_monitors():
    own = shop(16)
    last = outcomes(own.table(own.draw(0.01)), Schedule(every=Duration(hours=8), max_parts=1000))[-1]
    defect = last.watch.codes[cases.CODE].defect
    assert defect.failed + defect.passed == 1000

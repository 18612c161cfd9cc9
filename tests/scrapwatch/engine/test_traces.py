"""What the pages are told of a part and of a line, where no browser is needed to see it."""

from datetime import timedelta

from scrapwatch.explore.choice import Asked
from scrapwatch.explore.line import line_yield
from scrapwatch.explore.part import sightings, trace
from storage.archive import archive_line
from storage.dating import EARLIEST
from storage.notes import add_note
from storage.predictions import StoredPrediction, add_predictions
from storage.records import LATEST
from tests.scrapwatch.engine.test_ledger import ledger_of
from tests.scrapwatch.lines import CYCLE, START, message, production

HOUR, WEEK = timedelta(hours=1), timedelta(days=7)


def traces(plant, serial):
    ledger = ledger_of(plant)
    parts = sightings("a", ledger, serial, [(EARLIEST, LATEST)])
    return [trace(plant.database, plant.board.lines, ledger, serial, part, parts, {})[0] for part in parts]


def test_each_part_with_a_serial_has_its_own_records_and_predictions_also_once_archived(plant):
    for week in (0, 1):
        time = START + week * WEEK
        plant.post(message("P", time, values={"force": week}, result="OK"))
        with plant.database.writing() as cursor:
            predicted = [StoredPrediction("P", "Ra", time, week, -1, 2, False, False)]
            predicted += [StoredPrediction("P", "no skill", time, 5, 4, 6, None, False)]
            add_predictions(cursor, "a", [(own, time) for own in predicted])
    archive_line(plant.database, "a", START + 2 * WEEK, 10)
    assert [([r.values for r in own.records], [p.value for p in own.predictions]) for own in traces(plant, "P")] == [
        ([{"force": 0}], [0]),
        ([{"force": 1}], [1]),
    ]


def test_a_late_measure_is_no_retest_and_a_corrected_verdict_is_no_failure(plant):
    plant.post(message("P", result="LEAK"), message("P", values={"force": 1}), message("P", result="OK"))
    plant.post(message("P", START + HOUR, measured={"Ra": 0.4}))
    [own] = traces(plant, "P")
    assert [(record.kind, record.replaced) for record in own.records] == [
        ("record", {}),
        ("addition", {}),
        ("correction", {"result": "LEAK"}),
        ("record", {}),
    ]
    assert own.part.state == "good"


def test_a_part_with_two_codes_counts_under_both_and_costs_once(plant):
    plant.post(message("1", result=["A", "B"]), message("2", result="A"), message("3", result="OK"), message("4"))
    ledger = ledger_of(plant, scrap_cost=1, code_costs={"B": 10})
    shown = line_yield(plant.database, plant.board.lines["a"], ledger, Asked())
    assert [(own.code, own.failed, own.cost) for own in shown.codes] == [("A", 2, 1), ("B", 1, 10)]
    assert (shown.counts.parts, shown.counts.failed, shown.counts.pending, shown.cost) == (3, 2, 1, 11)


def test_notes_are_marked_and_hours_that_await_their_verdicts_raise_no_signal(plant):
    plant.post(*production(0, 1200))
    plant.post(*(message(f"P{n}", START + n * CYCLE, result="A" if n % 20 == 0 else None) for n in range(1200, 1320)))
    for time in (START - HOUR, START + HOUR):
        add_note(plant.database, "a", time, "new lubricant", "Kim")
    shown = line_yield(plant.database, plant.board.lines["a"], ledger_of(plant), Asked())
    assert [(mark.kind, mark.time, mark.sentence) for mark in shown.marks] == [("note", START + HOUR, "new lubricant")]
    assert [own.settled for own in shown.periods] == [True] * 10 + [False]
    assert (shown.periods[-1].counts.first_pass, shown.periods[-1].out) == (0, False)

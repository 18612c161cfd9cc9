"""What windows find is stored as facts, which outlast caches, restarts and rewinds."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from analysis.quality.options import Measure
from scrapwatch.engine import facts, rows
from storage.findings import mark_published, unpublished_events
from storage.holds import count_holds
from tests.scrapwatch.incidents import SETTINGS, Watched
from tests.scrapwatch.lines import CYCLE, START, message, production

TABLES = ("windows", "window_codes", "incidents", "exposures", "holds", "marks", "events")
ONSET = START + 600 * CYCLE

pytestmark = pytest.mark.slow


@pytest.fixture
def watched(plant):
    """Nest K has gone bad, and has been acknowledged."""
    watched = Watched(plant)
    watched.run(production(0, 600))
    watched.run(production(600, 1000, "K"))
    watched.mark("acknowledge")
    assert (watched.incident.state, len(watched.events())) == ("acknowledged", 1)
    return watched


def stored(watched):
    return {table: {repr(row) for row in watched.database.rows(f"FROM {table}")} for table in TABLES}


def as_rows(watched):
    return [(rows.incident_row(own), [*map(rows.exposure_row, own.exposures)]) for own in watched.line.incidents()]


def take_back(watched, time):
    with watched.database.writing() as cursor:
        cursor.execute("DELETE FROM records WHERE dated >= ?", [time])
    watched.restart()
    watched.windows.rewind(watched.line, time)


def test_a_cache_of_another_version_is_rebuilt_and_no_fact_changes(watched, monkeypatch):
    watched.mark("fixed")
    watched.run(production(1600, 20))
    facts_before, before, report = stored(watched), as_rows(watched), watched.line.report
    monkeypatch.setattr(facts, "cache_version", lambda: "after a rename")
    watched.restart()
    assert (as_rows(watched), watched.line.report.bare, watched.windows.analysed) == (before, True, {})
    watched.run()
    assert (as_rows(watched), stored(watched)) == (before, facts_before)
    assert watched.incident.cause == report.incidents[0].cause
    assert watched.line.report.codes["A"].defect.ranking[0] == report.codes["A"].defect.ranking[0] == "nest"
    watched.restart()
    assert not watched.line.report.bare
    watched.run(production(1620, 700))
    assert [kind for _, kind, _ in watched.events()] == ["new_cause", "cause_gone"]
    assert all(facts_before[table] <= own for table, own in stored(watched).items())


def test_a_recomputed_line_raises_no_alert_twice_and_its_marks_apply_again(watched):
    watched.mark("fixed")
    watched.mark("release", parts=[released := watched.held()["part"].iloc[-1]])
    watched.run(production(1600, 700))
    events, held, incident = watched.events(), set(watched.held()["part"]), watched.incident
    mark_published(watched.database, [number for number, *_ in events])
    facts_before = stored(watched)

    watched.windows.rewind(watched.line, START)
    assert (watched.events(), facts.load_incidents(watched.database, "a")) == ([], [])
    watched.restart()
    watched.run()
    assert (watched.events(), unpublished_events(watched.database, [])) == (events, [])
    assert (watched.incident.id, watched.incident.state) == (incident.id, "verified")
    assert watched.incident.fix.fixed_at == incident.fix.fixed_at
    assert released not in set(watched.held()["part"]) >= held
    assert all(facts_before[table] <= own for table, own in stored(watched).items())

    watched.run(production(2300, 900, "K"))
    assert [event.event for event in unpublished_events(watched.database, [])] == ["new_cause"]


def test_a_short_rewind_on_a_running_line_keeps_the_alert_and_its_acknowledgement(watched):
    events = watched.events()
    watched.windows.rewind(watched.line, watched.incident.opened)
    assert watched.incident.state == "acknowledged"  # what is shown does not flicker
    watched.run(production(1600, 30, "K"))
    assert (watched.events(), watched.incident.state) == (events, "acknowledged")


def test_a_cause_in_records_that_are_taken_back_goes_and_does_not_mute_a_later_one(watched):
    watched.mark("reject")
    first, [touched] = watched.incident.id, facts.touched(watched.database, "a", ONSET + timedelta(hours=1))
    assert 0 < touched.in_span < touched.listed == len(watched.held())
    assert facts.touched(watched.database, "a", START, START + timedelta(hours=1)) == []

    take_back(watched, ONSET)
    watched.run()
    assert (watched.line.incidents(), facts.touched(watched.database, "a")) == ([], [])
    assert watched.events() == [(2, "cause_gone", first)]
    watched.run(production(600, 1500))
    watched.run(production(2100, 1000, "K"))
    assert (watched.incident.state, watched.incident.id != first, len(watched.events())) == ("open", True, 2)


def test_a_line_without_any_record_left_shows_nothing(watched):
    take_back(watched, START)
    watched.restart()
    assert (watched.line.incidents(), watched.line.report.watch.end, watched.line.catching_up) == ([], None, False)


def test_a_rewind_takes_history_that_came_late_along_and_tells_of_it_once(watched):
    watched.run(production(0, 900, "L", start=START - timedelta(days=400), code="OLD"))
    events, states = watched.events(), {own.id: own.state for own in watched.line.incidents()}
    assert sorted(states.values()) == ["acknowledged", "gone"]
    for time in (ONSET, START - timedelta(days=500)):
        watched.windows.rewind(watched.line, time)
        watched.run()
        assert [event for event in watched.events() if event[1] == "new_cause"] == events
        assert {own.id: own.state for own in watched.line.incidents()} == states


def test_parts_that_were_never_measured_are_held_for_a_cause_of_being_out_of_tolerance(plant):
    def cut(number):
        measured = {"Ra": 2.0 if number % 8 == 0 and number % 40 else 1.0} if number % 2 == 0 else {}
        return message(f"P{number}", START + number * CYCLE, values={"tool": f"T{number % 8 // 2}"}, measured=measured)

    watched = Watched(plant, settings=replace(SETTINGS, measures={"Ra": Measure(upper=1.5)}))
    watched.run([cut(number) for number in range(400)])
    assert sum(group.held for group in count_holds(watched.database, "a", [])) == 100
    assert watched.held()["result"].value_counts()["pending"] == 50

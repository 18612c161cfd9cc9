import numpy as np

from analysis.incident import Mark
from tests.analysis.watch.lines import Watched, at, during, shop
from tests.analysis.watch.test_incidents import GONE, NEW, worn_carrier


def line_with_carrier(*spells):
    """At hour 36, with the incident open."""
    own = shop(96)
    line = Watched(own.table(np.any([own.draw(0.005), *(worn_carrier(own, *spell) for spell in spells)], axis=0)))
    line.hour = 18
    assert line.until(36) == [(NEW, "carrier")]
    return line


def test_acknowledging_and_marks_of_others_change_nothing():
    line, unmarked = line_with_carrier((12,)), line_with_carrier((12,))
    line.mark("acknowledge")
    line.marks.append(Mark(id=9, incident="unknown", action="reject", line_time=at(36)))
    assert line.until(42) == unmarked.until(42) == []
    assert (line.incident.state, unmarked.incident.state) == ("acknowledged", "open")
    assert (line.incident.exposures, line.watch.codes) == (unmarked.incident.exposures, unmarked.watch.codes)


def test_a_rejected_cause_stays_quiet_until_it_is_restored():
    line = line_with_carrier((12,))
    line.mark("reject")
    assert line.window(36) == ()
    assert (line.incident.closed, line.code.defect.causes) == (at(36), ())
    assert line.until(60) == []
    line.mark("restore")
    assert line.until(72) == []
    assert [(incident.feature, incident.closed) for incident in line.watch.incidents] == [("carrier", None)]


def test_a_feature_marked_as_the_checks_own_gives_way_to_what_lies_upstream():
    own = shop(48)
    own.columns["leak_rate"] = leak = (0.7 * own.force + own.rng.normal(0, 0.7, own.parts)).round(2)
    line = Watched(own.table(own.draw(0.003 + 0.3 * (leak > 1.7))))
    assert [event.features for event in line.window(48)] == [("leak_rate",)]
    line.mark("defining")
    assert [(event.event, event.features) for event in line.window(48)] == [(NEW, ("force",))]
    assert line.code.defect.defining == ("leak_rate",)


def test_a_fix_waits_for_parts_and_is_then_verified():
    line = line_with_carrier((12, 36))
    line.mark("fixed")
    assert line.window(36) == ()
    at_first = line.incident.fix
    assert (at_first.state, at_first.after.parts) == ("waiting", 0)
    assert line.window(37) == ()
    assert 0 < line.incident.fix.parts_needed < at_first.parts_needed < 2000
    assert line.until(55) == [(GONE, "carrier")]
    fix = line.incident.fix
    assert (fix.state, fix.parts_needed) == ("verified", 0)
    assert fix.after.high < fix.before.low
    assert line.until(96) == []


def test_a_fix_that_changes_nothing_is_reopened_once():
    line = line_with_carrier((12,))
    line.mark("fixed")
    assert line.until(72) == [(NEW, "carrier")]
    assert (line.incident.fix.state, line.incident.closed) == ("reopened", None)
    assert line.events[-1].incident == line.events[0].incident


def test_a_cause_that_returns_after_its_fix_reopens_the_incident_and_can_be_fixed_again():
    line = line_with_carrier((12, 36), (60, 78))
    line.mark("fixed")
    assert line.until(78) == [(GONE, "carrier"), (NEW, "carrier")]
    assert line.incident.fix.state == "reopened"
    line.mark("fixed")
    assert line.until(96) == [(GONE, "carrier")]
    assert [(incident.fix.state, incident.fix.fixed_at) for incident in line.watch.incidents] == [("verified", at(78))]


def test_moving_the_values_out_of_the_bad_range_is_a_fix():
    own = shop(72)
    own.columns["force"] = force = own.force - 3 * during(own, 36)
    line = Watched(own.table(own.draw(0.005 + 0.15 * (force > 1.2))), step=12)
    assert line.until(36) == [(NEW, "force")]
    line.mark("fixed")
    assert line.until(72) == [(GONE, "force")]
    assert line.incident.fix.sentence.startswith("Verified: no part has been exposed since")

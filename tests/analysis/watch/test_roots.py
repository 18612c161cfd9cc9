"""A root that shows only after its symptom has raised the alert."""

from msgspec.structs import replace

from tests.analysis.watch.lines import Watched, during, shop
from tests.analysis.watch.test_incidents import NEW

GAP = "st3.gap"


def line_with_late_root(harm_of_its_own):
    """A wide gap has always made scrap. From hour 36 on, carrier 9 raises the force that widens it."""
    own = shop(72)
    worn = (own.carrier == 9) & during(own, 36)
    force = own.rng.normal(3 * worn)
    gap = own.rng.normal(force, 0.7)
    own.sensors, own.columns = {}, {"st1.carrier": own.columns["carrier"], "st2.force": force, GAP: gap}
    own.columns["st4.other"] = own.force
    line = Watched(own.table(own.draw(0.003 + 0.15 * (gap > 2) + harm_of_its_own * worn)))
    assert [(event.event, "C9" in event.sentence) for event in line.window(36)] == [(NEW, False)]
    return line


def test_it_is_told_once_though_a_chain_loses_it_for_a_while():
    line = line_with_late_root(0)
    assert line.until(54) == [("new_root", GAP)]
    assert "is traced further back, to st1.carrier C9" in line.events[-1].sentence
    assert (line.events[-1].incident, line.incident.alerted) == (line.incident.id, line.events[0].time)
    lost = replace(line.incident, cause=replace(line.incident.cause, upstream=()))
    line.watch = replace(line.watch, incidents=(lost,))
    assert line.until(72) == []
    assert line.incident.cause.upstream


def test_one_that_does_harm_of_its_own_joins_the_open_incident():
    line = line_with_late_root(0.6)
    [alert] = line.window(48)
    [incident] = line.watch.incidents
    assert (alert.event, alert.incident, alert.sentence.startswith("st1.carrier C9")) == (NEW, incident.id, True)
    assert [exposure.values[0].feature for exposure in incident.running] == [GAP, "st1.carrier"]

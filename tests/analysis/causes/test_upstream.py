"""A cause is followed back to its root."""

from itertools import pairwise

import numpy as np
import pytest

from analysis.causes.exposure import exposed, readable
from analysis.causes.upstream import drivers_of
from analysis.findings import Condition
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import dataset
from benchmarks import cases
from benchmarks.chains import chain, told_links
from scrapwatch.engine.rows import incident_from, incident_row
from scrapwatch.wording.causes import causes_report
from scrapwatch.wording.terminal import plain_text
from tests.analysis.causes.test_defects import defect_of
from tests.analysis.watch.lines import Watched, during, shop


@pytest.mark.parametrize(("seed", "links"), [(0, 3), (1, 2), (3, 1)])
def test_each_link_is_found_and_no_other(seed, links):
    table, names = chain(seed, links)
    assert list(told_links(defect_of(table).causes)) == list(pairwise(names))


def test_a_links_counts_are_of_the_parts_that_it_describes():
    table, _ = chain(0, 1)
    defect = defect_of(table)
    (cause,), (driver,) = defect.causes, defect.causes[0].upstream
    read, bad = readable(table, cause.conditions), exposed(table, cause.conditions)
    carried = read & (table["st1.carrier"] == "C9")
    assert (driver.exposed.failed, driver.exposed.parts) == ((bad & carried).sum(), carried.sum())
    assert "Further back, st1.carrier C9: " in plain_text(causes_report({"line": [defect]}, judged=True))


def test_a_relative_at_the_same_or_a_later_station_is_no_driver():
    own = cases.Shop(1, 8000, sensors=0)
    gap, *noises = own.rng.standard_normal((4, own.parts))
    own.columns = {"st1.a": noises[0], "st2.gap": gap, "st2.b": gap + noises[1], "st3.c": gap + noises[2]}
    (cause,) = defect_of(own.table(own.draw(0.005 + 0.1 * (gap > 1.3)))).causes
    assert (cause.features, cause.upstream) == (("st2.gap",), ())


@pytest.mark.slow
@pytest.mark.parametrize("harm_of_its_own", [0, 0.25])
def test_a_chain_is_one_incident_and_its_alert_names_the_root(harm_of_its_own):
    own = shop(60)
    worn = (own.carrier == 9) & during(own, 24)
    force = own.rng.normal(6 * worn)
    gap = own.rng.normal(force, 0.7)
    own.sensors, own.columns = {}, {"st1.carrier": own.columns["carrier"], "st2.force": force, "st3.gap": gap}
    own.columns["st4.other"] = own.force
    line = Watched(own.table(own.draw(0.002 + 0.4 * (gap > 5.5) + harm_of_its_own * worn)), step=4)
    line.until(60)
    (incident,) = line.watch.incidents
    assert list(told_links([incident.cause])) == [("st3.gap", "st2.force"), ("st2.force", "st1.carrier")]
    assert "st1.carrier C9" in line.events[0].sentence
    assert incident_from(incident_row(incident), ()).cause.upstream == incident.cause.upstream
    held = {exposure.values[0].feature for exposure in incident.running}
    assert ("st1.carrier" in held) == bool(harm_of_its_own)


def test_a_small_driver_gets_no_credit_for_the_parts_that_it_shares_with_a_large_one():
    own = cases.Shop(1, sensors=0)
    cold = own.draw(0.5)
    trial = own.draw(0.005 + 0.04 * cold)
    low = trial | own.draw(0.0005 + 0.005 * cold)
    own.columns = {"st1.mode": np.where(trial, "trial", "run"), "st1.lane": np.where(cold, "left", "right")}
    own.columns["st2.pressure"] = own.rng.normal(300 - 100 * low, 5).round()
    data = dataset(assemble(cases.history_of(own.table(own.draw(0.01)))), cases.CODE, Options())
    drivers = drivers_of(data, (Condition(feature="st2.pressure", below=250),))
    assert [driver.features for driver in drivers] == [("st1.mode",)]

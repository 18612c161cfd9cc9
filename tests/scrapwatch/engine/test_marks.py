"""What engineers do with an incident and its hold list."""

import json
from datetime import timedelta

import pytest

from scrapwatch.errors import UsageError
from tests.scrapwatch.incidents import Watched
from tests.scrapwatch.lines import CYCLE, START, message, production

pytestmark = pytest.mark.slow
MADE = [*production(0, 600), *production(600, 1000, "K")]


@pytest.fixture
def watched(plant):
    watched = Watched(plant)
    watched.run(MADE)
    return watched


def from_nest(first):
    return {part["part"] for part in map(json.loads, MADE[first:]) if part["values"]["nest"] == "K"}


def test_a_double_click_and_an_old_tab_leave_the_proof_and_a_fix_can_be_undone(watched):
    for action in ("acknowledge", "acknowledge", "fixed", "fixed"):
        watched.mark(action, comment="Kim")
    assert [mark.action for mark in watched.line.marks] == ["acknowledge", "fixed"]
    assert watched.mark("undo", undoes=2).state == watched.mark("undo", undoes=2).state == "acknowledged"
    assert watched.mark("undo", undoes=3).state == "checking"
    watched.run(production(1600, 700))
    proof = watched.incident.fix
    assert (proof.state, proof.after.parts > 20) == ("verified", True)
    watched.mark("fixed", exposures=[1])
    watched.mark("fixed", exposures=[1], comment="from the night shift's tab")
    watched.run()
    assert (watched.incident.fix, len(watched.line.marks)) == (proof, 5)


def test_a_rejection_and_its_undoing_show_at_once_and_keep_the_list(watched):
    held = set(watched.held()["part"])
    assert watched.mark("reject").state == "rejected"
    watched.run(production(1600, 100, "K"))
    assert set(watched.held()["part"]) == held
    assert watched.mark("restore").state == "open"
    assert set(watched.held()["part"]) > held


def test_an_earlier_start_adds_parts_and_only_a_release_takes_any_away(watched):
    assert from_nest(600) <= set(watched.held()["part"]) < from_nest(100)
    watched.mark("start", at=START + 100 * CYCLE)
    watched.mark("start", at=START + 700 * CYCLE)
    watched.run()
    assert set(watched.held()["part"]) == from_nest(100)
    watched.mark("release", release="unexposed")
    watched.mark("release", release="unexposed")
    watched.restart()
    watched.run()
    assert set(watched.held()["part"]) == from_nest(700)
    watched.mark("undo", undoes=3)
    assert set(watched.held()["part"]) == from_nest(100)


def test_a_release_from_an_old_page_spares_the_parts_added_since_even_with_the_same_serial(watched):
    seen, serial = watched.clock, watched.held()["part"].iloc[0]
    again = message(serial, seen + timedelta(days=6), values={"nest": "K", "force": 9.0}, result="OK")
    watched.run([again, *production(0, 300, "K", start=seen + timedelta(days=6) + CYCLE)])
    watched.mark("release", release="all", at=seen)
    held = watched.held()
    assert list(held.loc[held["part"] == serial, "first seen"]) == [seen + timedelta(days=6)]
    assert (held["added"] > seen).all()


def test_a_mark_that_cannot_be_right_is_refused_with_the_reason(watched):
    for reason, action, more in (
        ("before the cause's start", "fixed", {"at": START}),
        ("between 1990 and now", "fixed", {"at": START.replace(year=2999)}),
        ("no exposure 7", "fixed", {"exposures": [7]}),
        ("give the time", "start", {}),
        ("cannot lie after", "start", {"at": START + timedelta(days=9)}),
        ("no range of numbers", "limit", {"above": 3.0}),
        ("does not have X1", "release", {"parts": ["X1"]}),
        ("name the parts", "release", {}),
        ("one of this incident's marks", "undo", {"undoes": 9}),
        ("2,000 characters", "acknowledge", {"comment": "x" * 2001}),
    ):
        with pytest.raises(UsageError, match=reason):
            watched.mark(action, **more)
    assert watched.line.marks == ()

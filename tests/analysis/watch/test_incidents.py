import re
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from analysis.incident import CLOSED_KEPT
from benchmarks import cases
from tests.analysis.watch.lines import Watched, at, during, shop

NEW, GONE = "new_cause", "cause_gone"


def worn_carrier(own, start, stop=np.inf, carrier=17):
    return own.draw(0.4 * (own.carrier == carrier) * during(own, start, stop))


def test_a_cause_is_raised_once_and_withdrawn_once():
    own = shop(120)
    line = Watched(own.table(own.draw(0.005 + 0.1 * (own.force > 1.2) * during(own, 30, 60))))
    assert line.until(30) == []
    assert line.until(48) == [(NEW, "force")]
    assert abs(line.incident.cause.since - at(30)) < timedelta(hours=5)
    assert line.code.defect.causes == (line.incident.cause,)
    assert line.until(60) == []
    assert line.until(120) == [(GONE, "force")]
    assert abs(line.incident.cause.until - at(60)) < timedelta(hours=5)
    assert line.code.defect.causes == ()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [101, 102])
def test_a_cause_that_only_weakens_is_not_gone(seed):
    own = shop(72, seed)
    line = Watched(own.table(own.draw(0.005 + (own.force > 1.2) * np.where(own.hour < 48, 0.25, 0.04))), step=6)
    assert line.until(72) == [(NEW, "force")]


def test_running_a_window_again_raises_nothing_again():
    own = shop(72)
    line = Watched(own.table(own.draw(0.005) | worn_carrier(own, 24, 40)))
    for hour in (24, 36, 48, 60, 72):
        line.window(hour)
        before = line.watch
        assert line.window(hour) == ()
        assert [(i.id, i.closed) for i in line.watch.incidents] == [(i.id, i.closed) for i in before.incidents]
    assert [event.event for event in line.events] == [NEW, GONE]


def test_a_cause_that_returns_is_a_new_incident():
    own = shop(120)
    line = Watched(own.table(own.draw(0.005) | worn_carrier(own, 24, 42) | worn_carrier(own, 96)))
    assert line.until(96) == [(NEW, "carrier"), (GONE, "carrier")]
    assert line.until(120) == [(NEW, "carrier")]
    assert len({event.incident for event in line.events}) == 2


def test_another_carrier_is_not_hidden_by_one_that_is_gone():
    own = shop(96)
    line = Watched(own.table(own.draw(0.005) | worn_carrier(own, 12, 42) | worn_carrier(own, 72, carrier=5)))
    assert line.until(96) == [(NEW, "carrier"), (GONE, "carrier"), (NEW, "carrier")]
    assert line.incident.cause.conditions[0].levels == ("C5",)


def test_a_gradual_cause_that_is_gone_is_not_raised_from_old_parts():
    own = shop(120)
    line = Watched(own.table(own.draw(0.02 * np.exp(1.2 * own.force * during(own, 0, 60)))))
    assert line.until(120) == [(NEW, "force"), (GONE, "force")]


def test_twins_that_trade_places_are_one_incident():
    own = shop(96)
    own.columns["travel"] = travel = (own.force + own.rng.normal(0, 0.25, own.parts)).round(2)
    line = Watched(own.table(own.draw(0.005 + 0.1 * (np.where(own.hour < 24, own.force, travel) > 1.2))))
    assert line.until(96) == [(NEW, "force")]
    assert (line.incident.feature, line.incident.cause.features) == ("force", ("travel", "force"))


def test_a_pair_is_one_incident():
    own = shop(72)
    line = Watched(own.table(own.draw(0.004 + 0.2 * ((own.force > 1) & (own.columns["spindle"] == "rear")))), step=12)
    assert [kind for kind, _ in line.until(72)] == [NEW]
    assert {condition.feature for condition in line.incident.cause.conditions} == {"force", "spindle"}


def test_a_stopped_line_fixes_nothing():
    own = shop(36)
    line = Watched(own.table(own.draw(0.005) | worn_carrier(own, 12)), lookback=100)
    assert line.until(36) == [(NEW, "carrier")]
    assert line.window(90) == line.window(130) == line.window(500) == ()
    assert line.incident.closed is None


def test_a_silent_sensor_fixes_nothing():
    own = shop(96)
    own.columns["force"] = np.where(own.hour < 36, own.force, np.nan)
    line = Watched(own.table(own.draw(0.005 + 0.1 * (own.force > 1.2))), step=12)
    assert line.until(96) == [(NEW, "force")]


def test_a_carrier_that_is_taken_out_is_gone():
    own = shop(72)
    failed = own.draw(0.005) | worn_carrier(own, 12, 36)
    own.columns["carrier"] = np.where((own.carrier == 17) & during(own, 36), "C99", own.columns["carrier"])
    line = Watched(own.table(failed))
    assert line.until(72) == [(NEW, "carrier"), (GONE, "carrier")]
    assert "none had it" in line.events[-1].sentence


def test_a_bad_lot_is_time_linked_and_gone_once_used_up():
    own = shop(132)
    line = Watched(own.table(own.draw(0.008 + 0.08 * (own.lot == 18))), step=2)
    first, last = own.hour[own.lot == 18][[0, -1]].astype(int).tolist()
    line.hour = first
    assert line.until(last + 12) == [(NEW, "lot"), (GONE, "lot")]
    assert line.events[0].time <= at(last + 1) < line.events[1].time
    assert abs(line.incident.cause.since - at(first)) <= timedelta(hours=1)
    assert line.events[0].evidence == "time-linked"


def test_a_time_linked_cause_is_raised_again_when_it_becomes_strong():
    own = shop(132)
    glue = np.where(during(own, 90, 96) | (during(own, 96) & own.draw(0.3)), "new", "old")
    own.columns = {"glue": glue}
    line = Watched(own.table(own.draw(0.008 + 0.08 * (glue == "new"))), step=12)
    line.hour = 84
    assert line.until(132) == [(NEW, "glue"), (NEW, "glue")]
    assert [event.evidence for event in line.events] == ["time-linked", "strong"]
    assert len(line.watch.incidents) == 1


def test_a_cause_is_gone_when_its_code_has_left_the_look_back():
    own = shop(96)
    line = Watched(own.table(worn_carrier(own, 0, 24)), lookback=24)
    assert [event.event for event in (*line.window(24), *line.window(96))] == [NEW, GONE]
    assert line.code.defect.failed == 0


def test_a_cause_that_came_and_went_in_a_backlog_is_told_and_closed():
    own = shop(96)
    line = Watched(own.table(own.draw(0.005) | worn_carrier(own, 24, 48)))
    assert [event.event for event in line.window(90)] == [NEW, GONE]
    assert line.incident.closed == at(90)
    assert line.window(96) == ()


def test_codes_with_the_same_cause_have_incidents_of_their_own():
    own = shop(36)
    table = own.table(own.draw(0.005) | worn_carrier(own, 0))
    one, other = Watched(table), Watched(table.replace({"result": {cases.CODE: "DENT"}}))
    assert one.window(36)[0].incident != other.window(36)[0].incident


def test_closed_incidents_are_bounded():
    own = shop(48)
    line = Watched(own.table(own.draw(0.005) | worn_carrier(own, 0)))
    line.window(24)
    old = [replace(line.incident, id=f"x{n}", opened=at(-n), closed=at(-n), exposures=()) for n in range(1, 300)]
    line.watch = replace(line.watch, incidents=(*old, line.incident))
    line.window(48)
    assert len(line.watch.incidents) == CLOSED_KEPT + 1
    assert line.incident.closed is None


def test_rankings_are_renewed_by_age_and_kept_where_none_can_be_made():
    own = shop(96)
    line = Watched(own.table(own.draw(0.02 * during(own, 0, 40)) | (own.row == 17_000)), lookback=24)
    line.window(12)
    assert (line.code.ranked_at, line.code.defect.leads) == (None, ())
    ranked = []
    for hour in (18, 24, 30, 96):
        line.window(hour, ranking_age=timedelta(hours=12))
        ranked.append(line.code.ranked_at)
    assert ranked == [at(18), at(18), at(30), at(30)]
    assert "force" in line.code.defect.ranking


def test_first_pass_counts_the_newest_parts():
    own = shop(24)
    table = own.table(own.draw(0.05))
    line = Watched(table)
    line.window(24)
    assert line.watch.first_pass.parts == 2000
    assert line.watch.first_pass.failed == pd.Series(table["result"] != "OK").tail(2000).sum()


def test_a_second_carrier_that_goes_bad_raises_the_open_incident_again():
    own = shop(96)
    line = Watched(own.table(own.draw(0.004 + 0.1 * (own.carrier == 3)) | worn_carrier(own, 60)))
    assert line.until(60) == [(NEW, "carrier")]
    assert line.until(96) == [(NEW, "carrier")]
    assert "C17" in line.events[-1].sentence
    second = line.incident.exposures[-1]
    assert "elsewhere, leaving out carrier C3;" in second.sentence
    assert second.others.share < 0.006
    assert [own.found for own in line.incident.exposures] == [event.time for event in line.events]


def test_a_cause_that_comes_with_each_batch_does_not_alert_with_each():
    own = shop(216)
    line = Watched(own.table(own.draw(0.005 + 0.2 * (own.force > 1.3) * (own.hour % 36 < 12))), step=12)
    assert [kind for kind, _ in line.until(216)] == [NEW, GONE, NEW, GONE, NEW]


def test_counts_that_begin_after_a_named_onset_say_so_beside_an_exposure_without_one():
    own = shop(60)
    line = Watched(own.table(own.draw(0.005) | worn_carrier(own, 0) | worn_carrier(own, 18, carrier=5)), lookback=30)
    line.until(60)
    assert [one.onset is None for one in line.incident.running] == [True, False]
    assert re.search(r"C5, since .*, counting the parts from .* in those parts$", line.incident.cause.sentence)

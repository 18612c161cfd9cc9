import numpy as np
import pytest

from analysis.watch.rises import rise_of
from benchmarks import cases
from scrapwatch.engine.board import Line
from scrapwatch.engine.line_report import LineReport
from scrapwatch.metrics.catalogue import CAUSE_SHIFTING
from scrapwatch.metrics.findings import finding_samples
from tests.analysis.watch.lines import Watched, at, during, shop
from tests.analysis.watch.test_incidents import NEW


def shifting_series(line):
    samples = finding_samples(Line("line", report=LineReport(watch=line.watch)))
    return [value for metric, _, value in samples if metric is CAUSE_SHIFTING]


def test_values_moving_into_the_bad_range_warn_once_and_other_drift_does_not():
    own = shop(120)
    own.columns["force"] = force = own.force + 1.0 * during(own, 72, 96)
    own.columns["humidity"] = own.rng.standard_normal(own.parts) + 3 * during(own, 48)
    line = Watched(own.table(own.draw(0.005 + 0.06 * (force > 1.5))))
    assert line.until(72) == [(NEW, "force")]
    assert [event.event for event in line.window(73)] == ["feature_shift"]
    assert line.until(96) == []
    assert line.incident.shifting
    assert line.until(120) == [("new_root", "force")]  # those hours were a Thursday
    assert not line.incident.shifting


def test_values_that_left_the_bad_range_warn_when_they_come_back():
    own = shop(120)
    own.columns["force"] = force = own.force - 3 * during(own, 36, 96)
    line = Watched(own.table(own.draw(0.005 + 0.08 * (force > 1.2))), step=12)
    assert line.until(96) == [(NEW, "force"), ("cause_gone", "force")]
    assert [event.event for event in line.window(97)] == ["feature_shift"]
    assert shifting_series(line) == [1]
    assert line.until(121) == [(NEW, "force")]
    assert len(shifting_series(line)) == 1


@pytest.mark.slow
def test_values_that_have_come_back_without_harm_warn_no_more():
    own = shop(228)
    own.columns["force"] = force = own.force - 3 * (during(own, 36, 96) | during(own, 108, 204))
    line = Watched(own.table(own.draw(0.005 + 0.08 * (force > 1.2) * during(own, 0, 36))), step=12)
    assert line.until(96) == [(NEW, "force"), ("cause_gone", "force")]
    assert [event.event for event in line.window(97)] == ["feature_shift"]
    assert line.until(228) == []
    assert not line.incident.shifting


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.slow
def test_ranks_shift_when_one_cause_overtakes_another(swapped):
    own = shop(132)
    later = during(own, 72) & swapped
    risk = np.where(later, 0.05, 0.15) * (own.force > 1.2) + np.where(later, 0.7, 0.2) * (own.carrier == 17)
    line = Watched(own.table(own.draw(0.004 + risk)), step=12)
    assert sorted(line.until(72)) == [(NEW, "carrier"), (NEW, "force")]
    assert line.until(132) == [("rank_shift", "carrier")] * swapped
    assert (line.code.rank_shift_at is not None) == swapped


def test_a_checks_own_measurement_is_no_news_at_the_start_and_never_a_cause():
    own = shop(48)
    line = Watched(own.table(own.force > 2.2))
    assert line.until(48) == []
    assert line.code.defect.defining == ("force",)


def test_a_measurement_that_comes_to_define_a_code_is_news():
    own = shop(96)
    own.columns["gap"] = gap = (own.rng.standard_normal(own.parts) + 2 * during(own, 60)).round(2)
    line = Watched(own.table((own.force > 2.2) | (gap > 4.2)), step=12)
    assert line.until(60) == []
    assert line.until(96) == [("new_defining", "gap")]


def test_a_jump_without_a_cause_shows_while_it_lasts():
    own = shop(96)
    own.columns.pop("lot")
    line = Watched(own.table(own.draw(0.005 + 0.05 * during(own, 60, 72))))
    jumped = []
    for hour in range(12, 97, 6):
        assert line.window(hour) == ()
        jumped += [hour] * line.code.jumped
        assert not line.code.jumped or line.code.recent.low > line.code.usual.high
    assert jumped == [66, 72]
    assert line.watch.end == at(96)


@pytest.mark.parametrize("scrap", ["steady", "jams", "drifting"])
def test_a_lines_usual_ups_and_downs_are_seldom_a_jump(scrap):
    lines = 0
    for seed in range(10):
        own = cases.Shop(seed, 60_000, sensors=0)
        risk = 0.008 * np.exp(0.5 * own.wander(1500) * (scrap == "drifting"))
        failed = own.draw(risk) | own.jams(60 * (scrap == "jams"))
        lines += any(rise_of(failed[:stop], 0.001).risen for stop in range(20_000, 60_000, 700))
    assert lines <= 2

"""What a plain table of rates shows is named, or else told with the reason why it is not."""

import numpy as np
import pandas as pd
import pytest

from analysis.causes.finding import Finding
from analysis.causes.levels import regrouped
from analysis.causes.observations import observations_of
from analysis.causes.wording import bad_values
from analysis.findings import Condition
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import dataset
from analysis.shifts import Shift
from benchmarks import cases
from tests.analysis.causes.test_defects import defect_of


def named(defect):
    return [(cause.features[0], cause.conditions[0].levels) for cause in defect.causes]


@pytest.mark.parametrize(("cavities", "bad", "parts"), [(8, (3, 4, 5), 64), (4, (4,), 48), (2, (1,), 40)])
@pytest.mark.parametrize("label", [str, int])
def test_cavities_in_turn_are_named_in_a_short_run(cavities, bad, parts, label):
    shop = cases.Shop(1, parts, sensors=3)
    cavity = shop.row % cavities + 1
    shop.columns = {"form": np.array([label(own) for own in cavity])}
    (cause,) = defect_of(shop.table(np.isin(cavity, bad))).causes
    assert (cause.features[0], cause.exposed.share, cause.others.failed) == ("form", 1, 0)


@pytest.mark.parametrize("tick", ["X", 1.0])
def test_a_tick_against_a_blank_is_a_cause(tick):
    shop = cases.Shop(1, 1500, sensors=3)
    ticked = shop.draw(0.1)
    shop.columns["hand fed"] = pd.Series(tick, index=shop.row).where(ticked)
    (cause,) = defect_of(shop.table(shop.draw(0.01 + 0.3 * ticked))).causes
    assert (cause.features[0], cause.exposed.parts) == ("hand fed", ticked.sum())


@pytest.mark.parametrize("by", ["result", "nest", "depth"])
@pytest.mark.parametrize("ascending", [True, False])
def test_a_sorted_file_gives_the_causes_of_the_unsorted_one(by, ascending):
    shop = cases.Shop(1, 3000, sensors=3, drift=0)
    nest, depth = shop.rng.choice(list("ABCD"), shop.parts), shop.rng.normal(size=shop.parts).round(3)
    shop.columns = {"nest": nest, "depth": depth}
    table = shop.table(shop.draw(0.02 + 0.2 * (nest == "D") + 0.2 * (depth > 1)))
    table = table.sort_values(by, ascending=ascending).assign(part=table["part"].array, time=table["time"].array)
    defect = defect_of(table, timed=False)
    assert {(own.features[0], own.evidence, own.since) for own in defect.causes} == {
        ("nest", "strong", None),
        ("depth", "strong", None),
    }
    assert "sorted by" in defect.left_out[-1].reason


def test_a_missing_tick_is_a_cause():
    shop = cases.Shop(1, 1500, sensors=3)
    skipped = shop.draw(0.1)
    shop.columns["primed"] = pd.Series("X", index=shop.row).mask(skipped)
    (cause,) = defect_of(shop.table(shop.draw(0.003 + 0.6 * skipped))).causes
    assert (cause.features[0], cause.exposed.parts) == ("primed", skipped.sum())


def test_rows_sorted_by_a_machine_and_then_by_verdict_show_no_changeover():
    shop = cases.Shop(1, 3000, sensors=3)
    shop.columns = {"press": shop.rng.choice(list("ABCDEF"), shop.parts), "spindle": shop.columns["spindle"]}
    table = shop.table(shop.draw(0.02 + 0.1 * (shop.columns["spindle"] == "rear")))
    table = table.sort_values(["press", "result"]).assign(part=table["part"].array, time=table["time"].array)
    assert named(defect_of(table, timed=False)) == [("spindle", ("rear",))]


def test_rows_sorted_by_verdict_within_each_day_are_no_burst():
    shop = cases.Shop(1, 6000, sensors=3)
    table = shop.table(shop.draw(0.02 + 0.1 * (shop.columns["spindle"] == "rear")))
    table["time"] = cases.START + pd.to_timedelta(shop.row // 1000, unit="D")
    table = table.sort_values(["time", "result"]).assign(part=table["part"].array)
    assert named(defect_of(table)) == [("spindle", ("rear",))]


def test_two_values_in_an_empty_column_are_no_sorting():
    shop = cases.Shop(1, 1000, sensors=3, drift=0)
    shop.columns = {"sample": np.where(np.isin(shop.row, (10, 500)), shop.row / 7, np.nan)}
    reasons = [own.reason for own in defect_of(shop.table(shop.draw(0.05)), timed=False).left_out]
    assert not [reason for reason in reasons if "sorted" in reason]


def test_products_run_one_after_the_other_keep_their_order():
    shop = cases.Shop(1, 6000, sensors=10, drift=2)
    shop.columns = {"product": np.where(shop.row < 3000, "A", "B")}
    defect = defect_of(shop.table(shop.draw(0.02 * np.exp(shop.wander(400)))), timed=False)
    assert not defect.left_out
    assert "strong" not in {cause.evidence for cause in defect.causes}


def test_each_level_has_its_own_rate_and_evidence_and_none_fails_less_than_the_rest():
    shop = cases.Shop(1, 12_000, sensors=3)
    batches = np.array([("plain", "spare"), ("wax", "wax"), ("plain", "spare"), ("soap", "soap"), ("dry", "grit")])
    shop.columns = {"coat": (coat := batches[shop.row // 2400, shop.rng.integers(2, size=shop.parts)])}
    risks = {"plain": 0.08, "spare": 0.02, "wax": 0.6, "soap": 0.05, "dry": 0.05, "grit": 0.35}
    causes = defect_of(shop.table(shop.draw(pd.Series(coat).map(risks).to_numpy()))).causes
    told = {cause.conditions[0].levels: (cause.evidence, round(cause.exposed.share, 1)) for cause in causes}
    assert told.keys() == {("wax",), ("grit",)}
    assert (told[("wax",)], told[("grit",)][0]) == (("time-linked", 0.6), "strong")
    assert all(cause.others.share < 0.07 and ", leaving out coat " in cause.sentence for cause in causes)


def test_a_rare_low_tail_and_a_wide_high_one_each_have_their_rate():
    shop = cases.Shop(1, 10_000, sensors=3)
    shop.columns["depth"] = depth = shop.rng.standard_normal(shop.parts).round(2)
    causes = defect_of(shop.table(shop.draw(0.003 + 0.6 * (depth < -2.4) + 0.06 * (depth > 1)))).causes
    assert sorted(cause.exposed.share for cause in causes) == pytest.approx([0.06, 0.6], rel=0.25)


def test_the_search_goes_on_past_parts_that_are_scrapped_by_rule():
    shop = cases.Shop(1, 10_000, sensors=3)
    trial = shop.draw(0.05)
    pressure, heat = (shop.rng.normal(300, 5, shop.parts) - 150 * shop.draw(0.6) * trial for _ in range(2))
    pressure[shop.draw(0.005)] = 150
    shop.columns |= {"trial": np.where(trial, "yes", "no"), "pressure": pressure.round(), "heat": heat.round()}
    defect = defect_of(shop.table(trial | shop.draw(0.003 + 0.7 * (pressure < 200))))
    assert [cause.features[0] for cause in defect.causes] == ["trial", "pressure"]
    assert f" of {(~trial & (pressure < 200)).sum()} (" in defect.causes[1].overlap
    assert [(own.features, own.reason) for own in defect.observations] == [(("heat",), "explained by trial yes")]


def test_a_large_difference_without_proof_is_never_nothing_found():
    shop = cases.Shop(1, 5000, sensors=3)
    defect = defect_of(shop.table((shop.row >= 1800) & (shop.row < 1815)))
    assert (defect.status, defect.causes, defect.observations[0].features[0]) == ("nothing proven", (), "lot")
    assert "one run" in defect.observations[0].reason


def three_weeks(seed=1):
    shop = cases.Shop(seed, 10_000, sensors=3)
    return shop, cases.START + pd.to_timedelta(3 * shop.row, unit="min")


def test_the_night_is_named_by_the_lines_own_clock():
    shop, time = three_weeks()
    night = (time.tz_convert("Asia/Seoul").hour + 2) % 24 < 8
    table = shop.table(shop.draw(0.01 + 0.07 * night)).assign(time=time)
    (cause,) = defect_of(table, timezone="Asia/Seoul").causes
    assert cause.sentence.startswith("parts made from 22:00 to 06:00 (when.hour): ")
    assert cause.exposed.parts == night.sum()
    hours = time.tz_convert("Asia/Seoul").hour
    for own in cause.profile:
        first, stop = (int(end.removesuffix(":00")) for end in own.label.split(" to "))
        assert own.rate.parts == ((hours >= first) & (hours < stop)).sum()
    shifts = (Shift(name="day", start="06:00", end="22:00"), Shift(name="night", start="22:00", end="06:00"))
    assert named(defect_of(table, timezone="Asia/Seoul", shifts=shifts)) == [("when.shift", ("night",))]
    assert not defect_of(table, ignore=("when.hour",)).causes


def test_a_recorded_value_goes_before_the_clock():
    shop, time = three_weeks()
    shop.columns["crew"] = np.array(["C", "A", "B"])[time.hour // 8]
    table = shop.table(shop.draw(0.01 + 0.07 * (time.hour < 8))).assign(time=time)
    assert named(defect_of(table)) == [("crew", ("C",))]


@pytest.mark.parametrize("seed", range(3))
def test_a_temperature_that_only_follows_the_hour_is_not_named_for_it(seed):
    shop, time = three_weeks(seed)
    shop.columns["hall"] = shop.rng.normal(20 + 4 * np.sin((time.hour - 9) * np.pi / 12)).round(1)
    table = shop.table(shop.draw(0.02 + 0.08 * ((time.hour + 2) % 24 < 8))).assign(time=time)
    assert named(defect_of(table)) == [("when.hour", ())]


@pytest.mark.parametrize("seed", range(3))
def test_one_bad_afternoon_is_no_hour_and_no_weekday(seed):
    shop, time = three_weeks(seed)
    afternoon = (shop.row >= 4100) & (shop.row < 4180)
    causes = defect_of(shop.table(shop.draw(0.005 + 0.7 * afternoon)).assign(time=time)).causes
    assert not [cause for cause in causes if cause.features[0].startswith("when.")]


def test_the_first_parts_after_a_stop_or_a_changeover_are_named():
    shop = cases.Shop(1, 8000, sensors=3)
    first = shop.row % 190 < 4
    table = shop.table(shop.draw(0.005 + 0.5 * first))
    stopped = table.assign(time=table["time"] + pd.to_timedelta(shop.row // 190, unit="h"))
    changed = table.drop(columns="lot").assign(product=np.array(["A", "B", "C"])[shop.row // 190 % 3])
    for own, kind in ((stopped, "stop"), (changed, "changeover")):
        (cause,) = defect_of(own).causes
        assert cause.sentence.startswith(f"the first 4 parts after a {kind} (when.since_{kind})")
        bad = [own.label.split() for own in cause.profile if own.exposed]
        assert (bad[0][1], bad[-1][-1]) == ("1", "4")


@pytest.mark.parametrize(
    ("feature", "levels", "words"),
    [
        ("when.since_stop", ("0", "1", "2", "3"), "the first 4 parts after a stop (when.since_stop)"),
        ("when.since_stop", ("0",), "the first part after a stop (when.since_stop)"),
        ("when.since_changeover", ("2", "1"), "parts 2 to 3 after a changeover (when.since_changeover)"),
        ("when.hour", ("9", "10"), "parts made from 09:00 to 11:00 (when.hour)"),
        ("when.hour", ("2", "9"), "when.hour 2 or 9"),
    ],
)
def test_the_clocks_levels_are_told_like_its_ranges(feature, levels, words):
    assert bad_values([Condition(feature=feature, levels=levels)]) == words


def test_a_column_named_like_the_clocks_stays_the_users():
    shop = cases.Shop(1, 5000, sensors=3)
    shop.columns["when.hour"] = shop.rng.choice(["early", "late"], shop.parts)
    table = shop.table(shop.draw(0.01 + 0.1 * (shop.columns["when.hour"] == "late")))
    assert named(defect_of(table)) == [("when.hour", ("late",))]


def test_the_other_tail_of_a_cause_is_told_where_another_cause_explains_it():
    shop = cases.Shop(1, 8000, sensors=3, drift=0)
    stalled = shop.draw(0.01)
    thickness = (50 + 3 * shop.rng.normal(size=shop.parts) + 15 * (stalled & shop.draw(0.5))).round(1)
    shop.columns = {"stalled": np.where(stalled, "yes", "no"), "thickness": thickness}
    defect = defect_of(shop.table(shop.draw(0.004 + 0.9 * stalled + 0.2 * (thickness < 44))))
    assert {cause.features[0] for cause in defect.causes} == {"stalled", "thickness"}
    (told,) = defect.observations
    assert told.sentence.startswith("thickness above")
    assert told.reason == "explained by stalled yes"


def test_two_limits_that_overlap_are_one_cause_and_do_not_cancel():
    shop = cases.Shop(1, 5000, sensors=1)
    shop.columns = {"wear": shop.row % 100 * 2.5}
    table = shop.table(shop.draw(0.1 * (shop.columns["wear"] > 200)))
    data = dataset(assemble(cases.history_of(table)), cases.CODE, Options())
    worn, within = (
        Finding(("wear",), "strong", (Condition(feature="wear", **limit),), (0, shop.parts))
        for limit in ({"above": 200}, {"below": 220})
    )
    assert list(regrouped(data, [worn, within])) == [worn]


def test_the_one_setting_that_fails_every_part_is_a_cause_and_a_coarse_gauge_is_not():
    shop = cases.Shop(1, 2000, sensors=2)
    shop.columns["feed"] = feed = shop.rng.choice([0.07, 0.09, 0.11, 0.13], shop.parts)
    assert [cause.features for cause in defect_of(shop.table(feed > 0.12)).causes] == [("feed",)]
    shop.columns["bore"] = bore = shop.rng.normal(5, 0.008, shop.parts).round(2).clip(max=5.02)
    assert defect_of(shop.table(bore > 5.015)).defining == ("bore",)


def test_what_lies_beyond_a_name_that_may_be_the_verdict_is_shown():
    shop = cases.Shop(1, 6000, sensors=2)
    shop.columns["press"] = press = shop.rng.normal(5, 1, shop.parts).round(2)
    failed = shop.draw(0.02 + 0.25 * (press > 6.3))
    shop.columns["grade"] = np.where(failed, "C", shop.rng.choice(["A", "B"], shop.parts))
    (cause,) = defect_of(shop.table(failed)).causes
    assert (cause.features, [own.features for own in cause.upstream]) == (("grade",), [("press",)])


def test_the_names_of_short_runs_do_not_bury_the_setting_that_they_share():
    shop = cases.Shop(1, 288, sensors=0)
    run = shop.row // 6
    feed = np.repeat([0.07, 0.13, 0.09, 0.11], 12)[run]
    shop.columns = {"trial": np.char.add("T", run.astype(str)), "feed": feed}
    defect = defect_of(shop.table(((feed > 0.12) & (run % 3 > 0)) | (run == 40)))
    assert (defect.causes or defect.observations)[0].features[0] == "feed"


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"above": 63.5, "below": 100}, "parts 65 to 100 after a stop"),
        ({"above": 150.5}, "part 152 or later after a stop"),
    ],
)
def test_a_range_of_parts_since_a_stop_is_counted_from_one(limits, words):
    assert bad_values([Condition(feature="when.since_stop", **limits)]).startswith(words)


def test_another_level_of_a_cause_is_told_where_it_differs_without_proof():
    shop = cases.Shop(1, sensors=0)
    table = shop.table(shop.draw(0.005 + 0.1 * (shop.carrier == 17) + 0.03 * (shop.carrier == 5)))
    data = dataset(assemble(cases.history_of(table)), cases.CODE, Options())
    worst = [cause for cause in defect_of(table).causes if cause.conditions[0].levels == ("C17",)]
    assert [own.sentence.partition(":")[0] for own in observations_of(data, worst)] == ["carrier C5"]

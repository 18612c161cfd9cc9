"""What a finding says can be checked against the parts."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

from analysis.causes.defects import find_causes
from analysis.causes.describe import dated
from analysis.causes.exposure import exposed
from analysis.causes.finding import Finding
from analysis.findings import Condition
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import dataset
from benchmarks import cases

QUICK = Options(method="select-k-best")


def defect_of(table, *, timed=True, **options):
    parts = assemble(replace(cases.history_of(table), timed=timed))
    (defect,) = find_causes(parts, msgspec.structs.replace(QUICK, **options))
    return defect


def test_counts_are_those_of_all_parts():
    table = cases.one_carrier(1).table
    (cause,) = defect_of(table).causes
    bad, failed = table["carrier"] == "C17", table["result"] != "OK"
    assert cause.conditions == (Condition(feature="carrier", levels=("C17",)),)
    assert (cause.exposed.failed, cause.exposed.parts) == ((bad & failed).sum(), bad.sum())
    assert (cause.others.failed, cause.others.parts) == ((~bad & failed).sum(), (~bad).sum())
    assert cause.exposed.low < 0.055 < cause.exposed.high
    assert cause.sentence.startswith(f"carrier C17: {cause.exposed.failed} of {bad.sum()} failed")
    assert [own.label for own in cause.profile if own.exposed] == ["C17"]
    assert sum(period.exposed.parts + period.others.parts for period in cause.timeline) == len(table)


@pytest.mark.parametrize(
    ("bad", "below", "above"),
    [(lambda x: x > 51.5, None, 51.5), (lambda x: (x < 48.2) | (x > 51.5), 48.2, 51.5), (lambda x: x < 49, 49, None)],
)
def test_limits_are_where_the_bad_values_begin(bad, below, above):
    shop = cases.Shop(1, sensors=5)
    shop.columns["depth"] = depth = shop.rng.normal(50, 1, shop.parts).round(2)
    (cause,) = defect_of(shop.table(shop.draw(0.005 + 0.1 * bad(depth)))).causes
    (condition,) = cause.conditions
    assert (condition.below, condition.above) == pytest.approx((below, above), abs=0.1)


def test_a_numbered_carrier_is_named_and_not_given_a_range():
    assert defect_of(cases.numbered_carrier(1).table).causes[0].conditions[0].levels == ("17",)


def test_twins_are_one_cause():
    (cause,) = defect_of(cases.twins(1).table).causes
    assert set(cause.features) == {"force", "travel"}


def test_each_feature_of_a_pair_names_the_other():
    case = cases.pair(1)
    for cause in defect_of(case.table).causes:
        assert {condition.feature for condition in cause.conditions} == set().union(*case.strong)
        assert " together with " in cause.sentence


def test_a_difference_is_spelled_out_and_selects_its_parts():
    table = cases.gap(1).table
    causes = defect_of(table).causes
    assert {cause.features for cause in causes} == {("inlet",), ("outlet",)}
    (condition,) = causes[0].conditions
    assert causes[0].sentence.startswith("outlet minus inlet below 5.")
    assert condition.below == pytest.approx(6 - 0.4 * 1.3, abs=0.1)
    inside = exposed(table, [condition])
    assert (inside == ((table["outlet"] - table["inlet"]).round(2) < condition.below)).all()
    assert inside.sum() == causes[0].exposed.parts


def test_a_cause_that_came_and_went_has_both_times():
    table = cases.past_spell(1).table
    (cause,) = defect_of(table).causes
    assert abs(cause.since - table["time"][6000]) < pd.Timedelta(hours=3)
    assert abs(cause.until - table["time"][9000]) < pd.Timedelta(hours=3)


def test_without_times_rows_are_the_clock():
    (cause,) = defect_of(cases.late_onset(1).table, timed=False).causes
    assert ", since row 17," in cause.sentence
    assert cause.since is None


def test_a_lot_is_only_time_linked_and_rests_on_one_spell():
    shop = cases.Shop(1)
    (cause,) = defect_of(shop.table(shop.draw(0.006 + 0.04 * (shop.lot == 7)))).causes
    assert (cause.evidence, cause.conditions[0].levels, cause.spells) == ("time-linked", ("L107",), 1)


def test_any_order_of_columns_and_rows_gives_the_same_answer():
    table = cases.pair(2).table
    shuffled = table.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    one, other = (find_causes(assemble(cases.history_of(own)), Options()) for own in (table, shuffled))
    assert one[0].causes
    assert msgspec.json.encode(one) == msgspec.json.encode(other)


def test_row_order_does_not_matter_where_parts_share_a_time_and_have_no_serial():
    table = cases.bad_shots(1).table
    table["time"] = table["time"].dt.floor(4 * cases.CYCLE)
    shuffled = table.sample(frac=1, random_state=1).assign(part=table["part"].to_numpy())
    assert defect_of(table).causes
    assert defect_of(table) == defect_of(shuffled)


def test_failures_without_a_cause_are_placed_in_time_if_they_cluster():
    shop = cases.Shop(1, 5000, sensors=5)
    start_up = (shop.row >= 1800) & (shop.row < 1812)
    assert defect_of(shop.table(start_up | (shop.row == 77))).cluster == (
        "from 2026-05-04 10:00 UTC to 2026-05-04 10:03 UTC, "
        "12 of 12 (100%) failed, against 1 of 4,988 (0.02%) elsewhere"
    )
    assert defect_of(shop.table(shop.draw(0.02))).cluster is None


def test_a_smaller_budget_asks_for_more_proof():
    parts = assemble(cases.history_of(cases.bad_lot(1).table))
    strict = msgspec.structs.replace(QUICK, false_alerts_per_month=1e-30)
    assert [len(find_causes(parts, options)[0].causes) for options in (QUICK, strict)] == [1, 0]


def test_the_three_ways_of_finding_nothing_differ():
    shop = cases.Shop(1, 5000, sensors=5)
    table = shop.table(shop.draw(0.02))
    nothing = defect_of(table)
    assert (nothing.status, nothing.causes, len(nothing.ranking)) == ("nothing found", (), 8)
    assert defect_of(shop.table(shop.row % 701 == 450)).status == "too few failures"
    assert defect_of(table[["part", "time", "result"]]).status == "no data"


@pytest.mark.parametrize("parts", [1, 2, 9, 30, 120, 300])
@pytest.mark.parametrize("share", [0.5, 1.0])
def test_tiny_and_lopsided_tables_get_an_answer(parts, share):
    shop = cases.Shop(1, parts, sensors=4)
    shop.columns |= {"empty": np.full(parts, np.nan), "huge": shop.rng.normal(0, 1e150, parts)}
    defect = defect_of(shop.table(shop.draw(share) | (shop.row == 0)))
    assert defect.causes == ()
    assert defect.failed + defect.passed == parts


@pytest.mark.parametrize("seed", range(3))
def test_a_setting_that_only_corrects_another_reading_is_no_cause(seed):
    shop = cases.Shop(seed, sensors=5)
    wear, depth = shop.rng.standard_normal(shop.parts), shop.rng.uniform(1, 3, shop.parts).round(2)
    shop.columns |= {"depth": depth, "load": (wear + 1.5 * depth).round(2)}
    causes = defect_of(shop.table(shop.draw(0.004 + 0.15 * (wear > 1.3)))).causes
    assert causes[0].features[0] == "load"
    assert all(cause.exposed.low > cause.others.share for cause in causes)


def test_a_profile_lists_numbered_names_in_their_order():
    shop = cases.Shop(1, 5000, sensors=5)
    nest = shop.rng.integers(1, 13, shop.parts)
    shop.columns["nest"] = [f"N{number}" for number in nest]
    (cause,) = defect_of(shop.table(shop.draw(0.005 + 0.2 * (nest == 10)))).causes
    assert [(own.label, own.exposed) for own in cause.profile] == [(f"N{n}", n == 10) for n in range(1, 13)]


def test_a_limit_around_each_variants_set_point_marks_the_parts_that_strayed():
    table = cases.own_set_points(1).table
    (cause,) = defect_of(table).causes
    assert cause.sentence.startswith("depth minus its median by variant above 1.")
    inside, strayed = exposed(table, cause.conditions), (table["depth"] + 5) % 10 > 6.5
    assert inside.sum() == cause.exposed.parts
    assert (inside == strayed).mean() > 0.98


@pytest.mark.parametrize("name", ["Product_Type", "mould_no"])
def test_numbers_that_a_name_calls_types_are_told_as_names(name):
    shop = cases.Shop(1, 5000, sensors=2)
    shop.columns[name] = kind = shop.rng.integers(1, 3, shop.parts)
    (cause,) = defect_of(shop.table(shop.draw(0.005 + 0.05 * (kind == 2)))).causes
    assert cause.sentence.startswith(f"{name} 2: ")


def test_a_numbered_age_stays_an_amount():
    shop = cases.Shop(1, 5000, sensors=2)
    shop.columns["tool_life_no"] = age = shop.rng.integers(0, 400, shop.parts)
    (cause,) = defect_of(shop.table(shop.draw(0.01 + 0.15 * (age > 300)))).causes
    assert cause.sentence.startswith("tool_life_no above ")


def test_a_weak_cause_is_not_dated_to_one_jam_among_its_parts():
    shop = cases.Shop(1, sensors=0)
    shop.columns["depth"] = depth = np.where(shop.draw(0.2), 0.0, 1.0)
    failed = shop.draw(0.001 + 0.001 * depth)
    depth[9000:9008], failed[9000:9008] = 1, True
    data = dataset(assemble(cases.history_of(shop.table(failed))), cases.CODE, QUICK)
    finding = Finding(("depth",), "strong", (Condition(feature="depth", above=0.5),), (0, shop.parts))
    assert dated(data, finding).span == finding.seen


def test_what_is_left_of_a_deciding_cause_is_not_blamed_on_its_relative():
    shop = cases.Shop(1, sensors=0)
    level = 10 * shop.rng.standard_normal(shop.parts)
    stalled, dragged = shop.draw(0.005), shop.draw(0.003)
    slow, fast = shop.rng.normal([100 + level - 90 * stalled - 8 * dragged, 110 + level]).round(2)
    shop.columns = {"slow": slow, "fast": fast}
    causes = defect_of(shop.table(stalled | shop.draw(0.003 + 0.3 * dragged))).causes
    assert [cause.features[0] for cause in causes] == ["slow"]

"""A controller that writes the serial number into its error code makes a code for each failed part."""

import cProfile
import pstats
from datetime import timedelta

import numpy as np
import pytest

from analysis.causes.defects import find_causes
from analysis.incident import Watch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.watch.window import advance
from benchmarks import cases

OPTIONS = Options(method="select-k-best")


@pytest.fixture(scope="module")
def table():
    """LEAK is real and comes from a carrier; each other failure has a code of its own."""
    shop = cases.Shop(1, 2000, sensors=4)
    table = shop.table(shop.draw(0.6 * (shop.carrier == 17)))
    junk = shop.draw(0.1) & (table["result"] == "OK")
    return table.assign(result=table["result"].mask(junk, "NOK " + table["part"]))


def window(parts):
    return advance(Watch(), parts, parts.time.iloc[-1].to_pydatetime(), OPTIONS, every=timedelta(hours=1)).watch


def causes(parts):
    return find_causes(parts, OPTIONS)


@pytest.mark.parametrize("analyse", [window, causes])
def test_columns_are_looked_at_no_more_often_for_hundreds_of_codes_than_for_two(table, analyse):
    def looks(table):
        with cProfile.Profile() as profile:
            analyse(assemble(cases.history_of(table)))
        calls = pstats.Stats(profile).get_stats_profile().func_profiles
        return [int(calls[name].ncalls) for name in ("_gaps", "find_route", "find_cohort", "gives_away")]

    one_junk_code = table.assign(result=table["result"].str.replace(r"NOK .*", "NOK", regex=True))
    assert table["result"].nunique() > 150
    assert np.less_equal(looks(table), looks(one_junk_code)).all()


def test_a_watch_remembers_only_the_codes_with_the_most_failures(table, monkeypatch):
    monkeypatch.setattr("analysis.watch.window.MOST_CODES", 20)
    watch = window(assemble(cases.history_of(table)))
    assert (len(watch.codes), "LEAK" in watch.codes) == (20, True)
    assert watch.first_pass.failed == (table["result"] != "OK").sum()


def test_parts_with_a_code_of_their_own_count_in_yield_and_hide_no_cause(table):
    parts, good = assemble(cases.history_of(table)), (table["result"] == "OK").sum()
    watch = window(parts)
    assert (watch.first_pass.failed, watch.first_pass.parts) == (len(table) - good, len(table))
    assert [(incident.code, incident.feature) for incident in watch.incidents] == [("LEAK", "carrier")]
    leak, *others = causes(parts)
    assert leak.causes[0].conditions[0].levels == ("C17",)
    assert {(own.status, own.failed, own.passed) for own in others} == {("too few failures", 1, good)}
    assert {own.code: own for own in others}.items() <= {c: own.defect for c, own in watch.codes.items()}.items()

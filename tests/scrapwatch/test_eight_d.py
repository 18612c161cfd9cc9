"""An incident's page and report in states that are slow to reach on a real monitor."""

import re
from datetime import timedelta
from io import BytesIO

import pandas as pd
from bs4 import BeautifulSoup
from msgspec.structs import replace

from analysis.causes.rates import rate
from analysis.findings import Condition, Driver, Period
from analysis.incident import FixCheck, Watch
from scrapwatch.engine.board import Line
from scrapwatch.engine.hold_lists import Listed
from scrapwatch.engine.line_report import LineReport
from scrapwatch.pages.render import _environment, render
from scrapwatch.pages.tables import table_csv
from scrapwatch.public import eight_d, views
from scrapwatch.web.visitor import Visitor
from tests.scrapwatch.incidents import incident_of
from tests.scrapwatch.lines import START

NEST = Condition(feature="nest", levels=("K",))


def texts(incident):
    """Of its page, and of its report."""
    line, shown = Line("a"), views.incident("a", incident, [], [])
    listed = Listed(
        pd.DataFrame(columns=["part", "mark"]), pd.DataFrame(columns=["part", "first seen", "result"]), None
    )
    page = {"code": "A", "state": None, "shown": shown, "refusal": "", "typed": {}}
    context = page | {"visitor": Visitor("", False, True, False), "line": line, "incident": incident}
    context["report"] = eight_d.report(line, incident, shown, listed, [])
    return [
        BeautifulSoup(render(name, live=True, **context), "html.parser") for name in ("finding.html", "eight_d.html")
    ]


def test_a_cause_that_ended_after_a_failed_fix_has_one_state():
    rates, end = {"before": rate(5, 9), "after": rate(5, 9)}, START + timedelta(days=1)
    fix = FixCheck(mark=1, fixed_at=START, state="reopened", parts_needed=0, sentence="The fix did not hold", **rates)
    page, report = texts(replace(incident_of(NEST, fixes=(fix,), until=end, ended=end), closed=end))
    assert ([tag.text for tag in page.select(".tag")], page.select("#fix")) == (["gone"], [])
    assert re.search("did not hold.*ended later.*state: gone", report.select_one("#proof").text, re.DOTALL)


def test_the_page_and_the_report_show_the_whole_chain():
    def driver(name, *behind):
        return Driver((name,), "strong", f"{name} brings it about", (), rate(5, 9), rate(1, 99), behind)

    incident = incident_of(NEST)
    cause = replace(incident.cause, upstream=(driver("st2.force", driver("st1.lot")),))
    for own in texts(replace(incident, cause=cause)):
        assert re.search("st2.force brings it about.*st1.lot brings it about", own.text, re.DOTALL)


def test_only_a_recorded_feature_has_a_link_to_its_page():
    night = Condition(feature="when.hour", above=1.5, below=4.5)
    pages = [texts(incident_of(own))[0] for own in (NEST, night)]
    assert [[link.text for link in own.select("a[href*='feature=']")] for own in pages] == [["Look at nest"], []]


def test_the_reports_tables_download():
    incident = incident_of(NEST)
    cause = replace(incident.cause, timeline=(Period(START, rate(1, 4), rate(0, 9)),))
    report = str(texts(replace(incident, cause=cause))[1])
    problem, periods = (pd.read_csv(BytesIO(table_csv(report, name))) for name in ("is-and-is-not", "periods"))
    assert problem.set_index("Question")["Is"]["Which parts"] == "nest K: 5 of 9 failed (56%)."
    assert periods.iloc[0, 1:].tolist() == [0.25, "1 of 4", "0 of 9"]


def test_many_open_causes_come_largest_first_with_their_chain_and_the_rest_in_brief():
    ended = "lot 7, until 2024-03-05 06:00 UTC"
    values = (Condition(feature="lot", levels=("7",)),)
    lot = Driver(("lot",), "strong", f"{ended}: 5 of 9 have it", values, rate(5, 9), rate(1, 99), ())
    incidents = []
    for failed in (3, 40, 2, 9):
        own = incident_of(Condition(feature=f"f{failed}", levels=("K",)))
        cause = replace(own.cause, exposed=rate(failed, 50), sentence="It fails", upstream=(lot,))
        incidents.append(replace(own, id=own.feature, cause=cause))
    line = Line("a", report=LineReport(watch=Watch(incidents=tuple(incidents))))
    macros = _environment.get_template("state.html").module
    notes = BeautifulSoup(macros.now(line, None), "html.parser").select("div.note")
    assert [own.a.text for own in notes] == ["A: f40 K", "A: f9 K", "A: f3 K", "A: f2 K"]
    assert [f"It fails. It goes back to {ended}." in own.text for own in notes] == [True, True, False, False]
    assert "2 of 50 failed" in notes[-1].text

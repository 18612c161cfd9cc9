"""An incident's page and report in states that are slow to reach on a real monitor."""

import re
from datetime import timedelta

import pandas as pd
from bs4 import BeautifulSoup
from msgspec.structs import replace

from analysis.causes.rates import rate
from analysis.findings import Condition, Driver
from analysis.incident import FixCheck
from scrapwatch.engine.board import Line
from scrapwatch.engine.hold_lists import Listed
from scrapwatch.pages.render import render
from scrapwatch.public import eight_d, views
from scrapwatch.web.visitor import Visitor
from tests.scrapwatch.incidents import incident_of
from tests.scrapwatch.lines import START

NEST = Condition(feature="nest", levels=("K",))


def texts(incident):
    """Of its page, and of its report."""
    line, shown = Line("a"), views.incident("a", incident, [], [])
    listed = Listed(pd.DataFrame(columns=["part", "mark"]), pd.DataFrame(columns=["part", "first seen", "result"]))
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

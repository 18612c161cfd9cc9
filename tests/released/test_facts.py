"""Findings of the first release, in shapes that the frozen folder lacks, and under what later versions do with them."""

import json

import duckdb
import pytest

from analysis.findings import Condition
from scrapwatch.engine import facts
from storage.database import FILE_NAME, Database
from storage.findings import list_events
from tests.released.frozen import ANSWERS, unpack
from tests.scrapwatch.incidents import Watched
from tests.scrapwatch.lines import CYCLE, START, production
from tests.scrapwatch.plant import Plant

pytestmark = pytest.mark.slow
NO_CONDITION = ANSWERS["incidents"]["incidents"][0]["cause"]["conditions"][0] | {"below": None, "above": None}


def edited(tmp_path, line, edit, kinds=("progress", "report")):
    """The frozen folder, after `edit` has changed these reports of a line."""
    folder = unpack(tmp_path)
    with duckdb.connect(folder / FILE_NAME) as connection:
        for kind in kinds:
            [(body,)] = connection.execute(
                "SELECT body FROM states WHERE (line, kind) = (?, ?)", [line, kind]
            ).fetchall()
            edit(report := json.loads(body))
            connection.execute(
                "UPDATE states SET body = ? WHERE (line, kind) = (?, ?)", [json.dumps(report), line, kind]
            )
    return folder


@pytest.mark.parametrize(
    ("stored", "pieces"),
    [
        ({"levels": ["K", "L"]}, [{"levels": ("K",)}, {"levels": ("L",)}]),
        ({"below": 1.0, "above": 2.0}, [{"below": 1.0}, {"above": 2.0}]),
        ({"below": 2.0, "above": 1.0}, [{"below": 2.0, "above": 1.0}]),
        ({"below": -6.0, "by": "m", "usual": [["8", 4.5]]}, [{"below": -6.0, "by": "m", "usual": (("8", 4.5),)}]),
    ],
)
def test_each_level_and_tail_becomes_an_exposure_with_the_fix(tmp_path, stored, pieces):
    def edit(report):
        report["watch"]["incidents"][0]["cause"]["conditions"] = [NO_CONDITION | stored]

    with Database(edited(tmp_path, "waiting", edit)) as database:
        [incident] = facts.load_report(database, "waiting").incidents
    assert [own.values for own in incident.exposures] == [(Condition(feature="feed", **own),) for own in pieces]
    assert {own.fix.state for own in incident.exposures} == {"waiting"}


def test_what_was_found_in_an_unfinished_backlog_is_not_shown_yet(tmp_path):
    def edit(report):
        report["watch"] |= {"end": "2024-03-04T01:00:00Z", "incidents": []}

    with Database(edited(tmp_path, "waiting", edit, ["report"])) as database:
        assert [len(facts.load_report(database, "waiting", kind).incidents) for kind in ("report", "progress")] == [
            0,
            1,
        ]


@pytest.mark.parametrize("part", [0, 1000])
def test_a_rewind_to_before_the_upgrade_raises_no_alert_again(tmp_path, part):
    watched = Watched(Plant(unpack(tmp_path)), "returned")
    events, before = list_events(watched.database, "returned"), watched.incident
    watched.windows.rewind(watched.line, START + part * CYCLE)
    watched.run(production(1500, 50, "K", line="returned"))
    assert {event.id for event in list_events(watched.database, "returned")} <= {event.id for event in events}
    assert (watched.incident.id, watched.incident.state) == (before.id, "returned")
    assert len(watched.held()) >= len(ANSWERS["exposed"][f"returned/{before.id}"].splitlines()) - 1
    watched.database.close()

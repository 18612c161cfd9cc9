"""Which causes and tools are told, through whole stories."""

from datetime import timedelta

import pytest
import time_machine
from msgspec.structs import replace

from scrapwatch.engine.intake import HTTP, Message
from storage.uploads import Upload, save_upload
from stream.decode import encode
from tests.scrapwatch.engine.test_conditions import reading
from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.motor_plant import MotorPlant, minute
from tests.scrapwatch.notify.office import SETTINGS, URL

pytestmark = pytest.mark.slow
NEW, BACK = "a: new cause of A: nest K", "a: cause of A is back: nest K"


def arriving(office, first, count, bad_nest=None, late=timedelta(), **more):
    """Parts that reach the monitor this long after the last of them was made."""
    with time_machine.travel(START + (first + count) * CYCLE + late):
        office.analyse(production(first, count, bad_nest), **more)


@pytest.fixture(autouse=True)
def _at_the_start():
    with time_machine.travel(START):
        yield


def is_open(office):
    return bool(office.board.lines["a"].open_incidents())


def test_a_cause_is_told_once_and_again_when_it_is_back_but_not_when_it_is_worked_out_anew(office):
    arriving(office, 0, 600)
    arriving(office, 600, 700, "K")
    [told], [incident] = office.heard(), office.board.lines["a"].incidents()
    sentence, holds, link, _ = told.text.split("\n\n")
    assert (told.subject, sentence, link) == (
        NEW,
        f"{incident.cause.sentence}.",
        f"{URL}/finding?line=a&incident={incident.id}",
    )
    [(held,)] = office.database.rows("SELECT count(*) FROM holds")
    assert held > 50
    assert holds == f"{held} parts on hold; the list grows while the cause is open."

    office.restart()
    arriving(office, 1300, 100, "K")
    office.engine.ask_to_recompute(office.board.lines["a"], START)
    office.analyse()
    assert (office.subjects(), is_open(office)) == ([], True)

    office.mark("fixed")
    arriving(office, 1400, 700)
    assert (office.subjects(), is_open(office)) == ([], False)
    arriving(office, 2100, 700, "K")
    assert office.subjects() == [BACK]
    arriving(office, 2800, 700, "M")
    assert office.subjects() == ["a: new cause of A: nest M"]


def test_a_cause_in_a_component_is_told_with_both_hold_counts(office):
    plant = MotorPlant(count=800, wait=900)
    with time_machine.travel(minute(1300)):
        office.analyse(map(encode, [*plant.cores, *plant.stators, *plant.motors[:400]]), line="motors")
        [told] = office.heard()
    assert told.subject == "motors: new cause of NOISE: stator/core/stack.carrier 3"
    assert told.text.split("\n\n")[1] == (
        f"{len(plant.exposed_motors(400))} parts on hold; the list grows while the cause is open."
        f" Also on hold: {len(plant.exposed_in_stock(400))} components of line stators that are not yet built in."
    )


def test_a_cause_that_only_a_recomputation_finds_is_not_told(office):
    office.restart(replace(SETTINGS, analysis=replace(SETTINGS.analysis, ignore=("nest",))))
    arriving(office, 0, 700, "K")
    assert (office.subjects(), is_open(office)) == ([], False)
    office.restart()
    office.engine.ask_to_recompute(office.board.lines["a"], START)
    office.analyse()
    assert (office.subjects(), is_open(office)) == ([], True)


def test_a_cause_that_was_stored_just_before_a_crash_comes_late_and_says_that_it_is_over(office):
    arriving(office, 0, 700, "K")
    with time_machine.travel(START + timedelta(days=5)):
        office.restart()
        office.hook.status = 503
        assert office.heard() == []
        office.analyse(production(700, 900))
        office.restart()
        office.hook.status = 200
        [told] = office.heard()
    assert told.subject == f"[late, over by now] {NEW}"
    assert "This comes late: it was due at 2024-03-04 05:50 UTC. The cause is over by now (gone)." in told.text


def test_a_cause_from_history_is_told_once_it_spoils_live_parts(office):
    arriving(office, 0, 700, "K", late=timedelta(days=2))
    assert (office.subjects(), is_open(office)) == ([], True)
    office.restart()
    arriving(office, 6500, 100, "K")
    [told], [incident] = office.heard(), office.board.lines["a"].incidents()
    assert (told.subject, told.text.startswith(incident.cause.sentence)) == (NEW, True)
    arriving(office, 6600, 100, "K")
    assert (office.subjects(), is_open(office)) == ([], True)


def test_a_cause_from_history_that_was_mended_since_is_never_told(office):
    arriving(office, 0, 700, "K", late=timedelta(days=2))
    assert office.subjects() == []
    arriving(office, 6500, 40)
    assert (office.subjects(), is_open(office)) == ([], True)
    arriving(office, 6540, 700)
    assert (office.subjects(), is_open(office)) == ([], False)


def test_a_kept_upload_is_not_told_however_fresh_until_its_cause_spoils_live_parts(office):
    save_upload(office.database, Upload("u", START, "Kim", ["today.csv"], 1, "{}", False, send="upload-u"))
    with time_machine.travel(START + 690 * CYCLE):  # the hall's readings come live all the while
        office.engine.intake.take([Message(HTTP, reading(345, "a", humidity=50))])
    arriving(office, 0, 700, "K", send="upload-u")
    assert (office.subjects(), is_open(office)) == ([], True)
    arriving(office, 700, 100, "K")
    assert office.subjects() == [NEW]


def test_a_backlog_tells_only_the_cause_that_is_open_at_its_end(office):
    arriving(office, 0, 300)
    assert office.subjects() == []
    for first, bad_nest in ((300, "M"), (1200, None), (2100, "K")):
        arriving(office, first, 900, bad_nest, late=timedelta(days=3) - first * CYCLE)
        assert (office.subjects(), is_open(office)) == ([], bool(bad_nest))
    arriving(office, 9600, 50, "K")
    assert office.subjects() == [NEW]


def test_a_line_whose_clock_is_a_year_behind_is_told_all_the_same(office):
    arriving(office, 0, 20, "K", late=timedelta(days=365))
    with time_machine.travel(START + timedelta(days=365, hours=6)):
        office.engine.intake.take(Message(HTTP, payload) for payload in production(20, 640, "K"))
    arriving(office, 660, 40, "K", late=timedelta(days=365, minutes=30))
    assert office.subjects() == [NEW]


def test_switching_on_tells_nothing_that_was_found_before(office, monkeypatch):
    monkeypatch.delenv("SCRAPWATCH_NOTIFY")
    office.restart()
    arriving(office, 0, 700, "K")
    monkeypatch.setenv("SCRAPWATCH_NOTIFY", office.hook.address())
    office.restart()
    assert (office.subjects(), is_open(office)) == ([], True)


def test_a_tool_is_told_once_in_each_life_though_its_name_stays_and_a_change_goes_unseen(office):
    def cut(first, last):
        for number in range(first, last):
            age = number % 100
            measured = {} if age % 10 != 9 else {"Ra": 0.7 + age / 95, "Rz": 7 + age / 9.5}
            yield message(f"M{number}", START + number * CYCLE, values={"tool": "T1"}, measured=measured)

    def subjects(first, last):
        with time_machine.travel(START + last * CYCLE):
            office.analyse(cut(first, last))
            return [subject.partition(" of R")[0] for subject in office.subjects()]

    assert subjects(0, 250) == []
    assert subjects(250, 290) == ["a: tool T1 may reach the limit"]
    office.restart()
    assert subjects(290, 292) == []
    assert subjects(292, 392) == ["a: tool T1 may reach the limit"]

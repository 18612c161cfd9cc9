import json

import pytest

from scrapwatch.engine.board import Board
from scrapwatch.engine.intake import HTTP, Intake, Message, Receipt
from scrapwatch.settings import Service, Settings
from storage.database import Database
from tests.scrapwatch.folders.plant import stored_records
from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.stream.mapping.messages import PART, mapping_of


@pytest.fixture
def take(tmp_path):
    with Database(tmp_path) as database:
        intake = Intake(database, Settings(service=Service(lines=("a", "b"))), Board(database))
        yield lambda *payloads: intake.take(Message(HTTP, payload) for payload in payloads)


def test_over_http_another_monitors_line_is_refused(take):
    assert "not among this monitor's" in take(message("P", line="c")).rejected[0].reason


def test_a_tombstone_is_skipped_on_a_topic_without_a_mapping(take):
    assert take(b"") == Receipt()


def test_a_retry_adds_what_a_misspelt_mapping_left_out(tmp_path):
    payload = json.dumps(PART | {"station": "marriage", "state": "LEAK", "stator_sn": "S7", "gap": 1}).encode()
    with Database(tmp_path) as database:

        def started(result, stator):
            mapping = mapping_of(f"result = '{result}'\ncomponents.stator.part = '{stator}'")
            return Intake(database, Settings(mapping={HTTP: mapping}), Board(database))

        receipt = started("staet", "statr_sn").take([Message(HTTP, payload)])
        assert (receipt.stored, len(receipt.rejected)) == (1, 1)
        assert started("state", "stator_sn").retry_rejected() == Receipt(stored=1)
        first, last = stored_records(database, "line")
    assert (first["result"], first["texts"], first["marriage.gap"]) == ([], [], 1)
    assert (last["result"], last["components"]) == (["LEAK"], [{"role": "stator", "line": "stator", "part": "S7"}])


@pytest.mark.slow
def test_rejected_messages_are_listed_and_stored_once_the_mapping_is_mended(tmp_path):
    own = json.dumps({"serial": "P1", "at": "2026-03-02T06:00:00Z"}).encode()
    with Monitor(tmp_path) as monitor:
        receipt = monitor.post([message("P0"), b"", own, b"\x1b{oops"])
        assert (receipt["stored"], [refusal["offset"] for refusal in receipt["rejected"]]) == (1, [3, 4])
        assert monitor.request("/api/records", b"{oops")[0] == 400
        assert monitor.metric("scrapwatch_rejected_records_total", topic="http")[0].value == 3
        listing = scrapwatch("rejected", "--url", monitor.url).stdout
        assert "unknown field `serial`" in listing
        assert "\x1b" not in listing
        assert monitor.stop() == 0

        monitor.config.write_text('[mapping.http]\npart = "serial"\ntime = "at"')
        monitor.start()
        assert scrapwatch("rejected", "--retry", "--url", monitor.url).stdout.startswith(
            "1 stored, 0 duplicates, 2 still"
        )
        status = monitor.get("/api/status")
        assert (status["records"], status["rejected"]) == (2, 2)


@pytest.mark.slow
def test_a_second_monitor_on_the_same_folder_is_refused(tmp_path):
    with Monitor(tmp_path) as monitor:
        second = scrapwatch("serve", "--data", monitor.data, "--port", 0, check=False, timeout=120)
        assert second.returncode == 1
        assert "in use by another monitor" in second.stderr
        assert monitor.post([message("P")])["stored"] == 1

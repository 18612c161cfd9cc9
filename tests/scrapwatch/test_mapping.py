import json

import pytest

from tests.scrapwatch.monitor import Monitor, kafka_settings, scrapwatch
from tests.servers.process import eventually
from tests.stream.exports import features_of, parts_of, reading_of, verdicts_of

pytestmark = pytest.mark.slow
MAPPING = """
    part = "head.sn"
    time = "head.at"
    time_format = "%d.%m.%Y %H:%M"
    timezone = "Europe/Berlin"
    line = { constant = "coil-1" }
    result = "state"
    good = ["IO"]
    numbers = ["force"]
    categories = ["carrier"]
"""


def message(serial, at, state, force, carrier):
    return json.dumps({"head": {"sn": serial, "at": at}, "state": state, "force": force, "carrier": carrier}).encode()


def test_rejected_messages_are_stored_once_the_mapping_is_mended(broker, tmp_path):
    kafka, topic, _ = kafka_settings(broker)
    settings = f'{kafka}\n[mapping."{topic}"]{MAPPING}'
    # A station's update turns its numbers into text with decimal commas.
    before, after = (
        message("P1", "28.03.2026 12:00", "IO", 1.5, 17),
        message("P2", "29.03.2026 12:00", "E4", "2,500", "17"),
    )
    broker.publish(topic, [before, after, b"{not JSON"])

    with Monitor(tmp_path, settings) as monitor:
        eventually(lambda: monitor.get("/api/status")["rejected"] == 2, what="the rejections")
        assert monitor.get("/api/status")["records"] == 2  # the verdict counts already
        assert "'force': '2,500' may have a decimal mark" in scrapwatch("rejected", "--url", monitor.url).stdout
        monitor.stop()

    with Monitor(tmp_path, settings + 'decimal = ","') as monitor:
        retry = ["rejected", "--retry", "--url", monitor.url]
        assert scrapwatch(*retry).stdout == "1 stored, 0 duplicates, 1 still rejected.\n"
        assert scrapwatch(*retry).stdout == "0 stored, 0 duplicates, 1 still rejected.\n"
        scrapwatch("export", "records", tmp_path / "stored.parquet", "--url", monitor.url)

    stored = reading_of(tmp_path / "stored.parquet")
    assert features_of(stored) == {"carrier": ["17", "17"], "force": [1.5, 2.5]}
    assert verdicts_of(stored) == ["OK", "E4"]
    assert parts_of(stored).time.dt.hour.tolist() == [11, 10]  # the clocks went forward in between

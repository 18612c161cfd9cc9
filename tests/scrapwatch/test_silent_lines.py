"""A real monitor whose lines have sent for nine days, until two hours ago."""

from datetime import UTC, datetime, timedelta

import pytest

from scrapwatch.engine.board import Board
from scrapwatch.service.silence import Silence
from scrapwatch.settings import Settings
from storage.database import Database
from stream.sources.kafka.connection import Connection
from tests.scrapwatch.lines import message
from tests.scrapwatch.monitor import Monitor, scrapwatch
from tests.servers.process import eventually

pytestmark = pytest.mark.slow


def silent(monitor):
    return {sample.labels["line"] for sample in monitor.metric("scrapwatch_line_silent") if sample.value}


def test_a_dead_gateway_is_told_through_restarts_until_it_sends_and_lines_that_stand_are_not(tmp_path):
    now = datetime.now(UTC)
    end = now - timedelta(hours=2)
    always = [end - timedelta(minutes=10 * step) for step in range(9 * 144)][::-1]
    daily = [time for time in always if (end - time) % timedelta(days=1) < timedelta(hours=8)]
    lines = {"dead": always, "after hours": daily, "planned off": always, "planned on": daily}
    settings = f"""
        windows.every = "7d"
        analysis.timezone = "UTC"
        line."planned off".shifts = [{{name = "a", start = "{now + timedelta(hours=4):%H:%M}", end = "{end:%H:%M}"}}]
        line."planned on".shifts = [{{name = "a", start = "00:00", end = "24:00"}}]
    """
    (file := tmp_path / "past.csv").write_text(
        "serial,time,force,result\n" + "".join(f"P{n},{time.isoformat()},{n % 7},OK\n" for n, time in enumerate(always))
    )
    with Monitor(tmp_path, settings) as monitor:
        for line, times in lines.items():
            monitor.post([message(f"P{n}", time, line=line, result="OK") for n, time in enumerate(times)])
        columns = ["--outcome", "result", "--time", "time", "--id", "serial"]
        scrapwatch("send", file, "--url", monitor.url, "--line", "past", *columns)
        monitor.kill()
        with Database(monitor.data) as database, database.writing() as cursor:  # in place of nine days of waiting
            cursor.execute("UPDATE records SET arrived = CASE line WHEN 'past' THEN ? ELSE time END", [end])
            cursor.execute("UPDATE records SET time = '1970-01-01' WHERE line = 'dead'")  # its clock was never set

        monitor.start()
        ages = monitor.metric("scrapwatch_last_record_age_seconds")
        assert [sample.value for sample in ages] == pytest.approx([7200] * 5, abs=300)
        assert eventually(lambda: silent(monitor)) == {"dead", "planned on"}
        assert datetime.fromisoformat(monitor.get("/api/status")["lines"]["dead"]["silent_since"]) == end
        assert monitor.request("/")[1].count(f"has sent nothing since {end:%Y-%m-%d %H:%M}") == 2
        eventually(lambda: "Line dead should be running" in monitor.log.read_text())
        monitor.kill()

        with Database(monitor.data) as database:  # until it has caught up with Kafka, it keeps to what it knew
            deaf = Silence(database, Settings(kafka=Connection(brokers=("unused",))), Board(database))
            deaf.look(now + timedelta(days=2))
            assert set(deaf.lines) == {"dead", "planned on"}

        monitor.start()
        assert silent(monitor) == {"dead", "planned on"}, "at the first scrape, or the alert would resolve"
        monitor.post([message("next", datetime.now(UTC), line="dead", result="OK")])
        eventually(lambda: silent(monitor) == {"planned on"})

"""A backlog that is still being read tells nobody of a cause whose end is yet to come."""

import time
from datetime import timedelta

import pytest
import time_machine

from scrapwatch.engine import scheduler
from scrapwatch.engine.intake import HTTP, Message
from tests.scrapwatch.lines import START, production

pytestmark = pytest.mark.slow


def take(office, payloads):
    office.engine.intake.take(Message(HTTP, payload) for payload in payloads)


def test_no_window_begins_while_the_brokers_queue_is_read(office, monkeypatch):
    monkeypatch.setattr(scheduler, "QUIET_SECONDS", 0)
    take(office, production(0, 100))
    own, office.board.mqtt.behind = scheduler.Scheduler(office.engine), True
    assert own._ready() == []
    office.board.mqtt.behind = False
    assert own._ready() == [office.board.lines["a"]]


def test_a_window_amid_a_slow_backlog_is_not_shown(office, monkeypatch):
    run, line = office.engine.workers.run, office.board.line("a")

    async def while_more_comes(*job, **options):
        take(office, production(700, 60, "K"))
        line.last_arrival = time.monotonic() + 5  # slower than a backlog that nobody announces
        return await run(*job, **options)

    with time_machine.travel(START + timedelta(hours=20)):
        office.board.mqtt.behind = True
        with monkeypatch.context() as patch:
            patch.setattr(office.engine.workers, "run", while_more_comes)
            office.analyse(production(0, 700, "K"))
        assert (office.subjects(), line.catching_up) == ([], True)
        office.board.mqtt.behind = False
        office.analyse(production(760, 1200))
        assert (office.subjects(), [own.state for own in line.incidents()]) == ([], ["gone"])

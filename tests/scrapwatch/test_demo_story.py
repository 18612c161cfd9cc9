from threading import Event

import pytest

from scrapwatch.client import Client
from scrapwatch.demo.story import Script, play
from tests.scrapwatch.monitor import Monitor


@pytest.mark.slow
def test_the_plant_goes_on_while_its_records_have_not_reached_the_monitor(tmp_path):
    stop, steps = Event(), []

    def deliver(records, signals):
        steps.append(len(records))
        if len(steps) == 3:
            stop.set()

    with Monitor(tmp_path) as monitor:
        play(Script(600, 0, None, None, 1), deliver, Client(monitor.url), stop)
    assert len(steps) == 3

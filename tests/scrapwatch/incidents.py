"""An incident made to order, and a line whose windows the test runs in this process."""

import asyncio

from analysis.causes.rates import rate
from analysis.findings import Cause, Effect
from analysis.incident import Exposure, Incident
from analysis.options import Options
from analysis.schedule import Duration, Schedule
from scrapwatch.engine.hold_lists import hold_list
from scrapwatch.engine.marks import take_mark
from scrapwatch.engine.windows import Windows
from scrapwatch.public.types import NewMark
from scrapwatch.settings import Settings
from storage.findings import list_events
from tests.scrapwatch.lines import START

SETTINGS = Settings(analysis=Options(method="select-k-best"), windows=Schedule(every=Duration(hours=4)))


def incident_of(condition, **more):
    """Open since START."""
    rates, values = {"exposed": rate(5, 9), "others": rate(1, 99)}, (condition,)
    rest = {"evidence": "strong", "sentence": "", "scrap_share": 1, "since": None, "own_station": False}
    cause = Cause(features=(condition.feature,), conditions=values, **rates, **rest)
    exposure = Exposure(
        **dict.fromkeys(("conditions", "alerted_as", "held_values"), values),
        **dict.fromkeys(("found", "since", "hold_from"), START),
        **{"number": 1, "station": None, "effect": Effect(*rates.values(), 0.1, 0.0)} | rates | more,
    )
    times = {"opened": START, "alerted": START}
    return Incident(id="a", code="A", feature=condition.feature, cause=cause, exposures=(exposure,), **times)


class InProcess:
    async def run(self, function, *arguments, seconds):
        return function(*arguments)


class Watched:
    def __init__(self, plant, name="a", settings=SETTINGS):
        self.plant, self.name, self.settings = plant, name, settings
        self.restart()

    def restart(self):
        self.plant.restart()
        self.database = self.plant.database
        self.windows = Windows(self.database, self.settings, self.plant.board, InProcess())

    @property
    def line(self):
        return self.plant.board.lines[self.name]

    @property
    def clock(self):
        return self.windows.clock(self.name)

    @property
    def incident(self):
        return self.line.incidents()[-1]

    def run(self, payloads=()):
        if payloads:
            self.plant.post(*payloads)
        asyncio.run(self.windows.catch_up(self.line, self.clock, self.line.seq))
        assert self.line.failure is None

    def mark(self, action, **more):
        asked = NewMark(line=self.name, incident=self.incident.id, action=action, **more)
        return take_mark(self.database, self.settings, self.line, self.incident, asked, self.clock)

    def held(self):
        return hold_list(self.database, self.settings, self.line, self.incident, self.clock).sheet()

    def events(self):
        return [(event.id, event.event, event.incident) for event in list_events(self.database)]

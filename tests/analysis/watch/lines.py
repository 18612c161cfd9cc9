"""A small line with a watch on it, stepped by the test."""

from datetime import timedelta

import msgspec
import numpy as np

from analysis.incident import Mark, Watch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.watch.window import advance
from benchmarks import cases

PARTS_PER_HOUR = 180


def shop(hours, seed=1):
    """With `hour`, and with `force`, a sensor that is read exactly."""
    own = cases.Shop(seed, hours * PARTS_PER_HOUR, sensors=4)
    own.hour = own.row / PARTS_PER_HOUR
    own.columns["force"] = own.force = own.rng.standard_normal(own.parts).round(2)
    return own


def during(own, start, stop=np.inf):
    return (own.hour >= start) & (own.hour < stop)


def at(hour):
    return (cases.START + timedelta(hours=hour)).to_pydatetime()


class Watched:
    def __init__(self, table, *, step=6, lookback=336, options=None):
        self.history, self.step, self.lookback = cases.history_of(table), step, lookback
        self.options = options or Options(method="select-k-best")
        self.watch, self.hour, self.marks, self.events = Watch(), 0, [], []

    def window(self, hour, **more):
        start = at(hour - self.lookback)
        parts = assemble(self.history.between(start, at(hour)))
        every = timedelta(hours=self.step)
        outcome = advance(self.watch, parts, at(hour), self.options, every=every, marks=self.marks, start=start, **more)
        # As the monitor stores it.
        self.watch, self.hour = msgspec.json.decode(msgspec.json.encode(outcome.watch), type=Watch), hour
        self.events += outcome.events
        return outcome.events

    def until(self, hour):
        """The kind and first feature of each new event."""
        hours = range(self.hour + self.step, hour + 1, self.step)
        return [(event.event, event.features[0]) for own in hours for event in self.window(own)]

    def mark(self, action, **more):
        more = {"exposures": tuple(own.number for own in self.incident.running)} | more
        self.marks.append(
            Mark(id=len(self.marks) + 1, incident=self.incident.id, action=action, line_time=at(self.hour), **more)
        )

    @property
    def incident(self):
        return self.watch.incidents[-1]

    @property
    def code(self):
        return self.watch.codes[cases.CODE]

"""Records of cores that go into stators, and of stators that go into motors, by way of stock."""

from datetime import UTC, datetime, timedelta

import numpy as np

from storage.record import Component, Record

START = datetime(2024, 3, 4, tzinfo=UTC)


def minute(number):
    return START + timedelta(minutes=int(number))


class MotorPlant:
    """Core n and stator n are made at minute n and n + 1; motors take stators at random from minute `wait` on."""

    def __init__(self, count=2400, wait=3000, bad=(0, 10**6), risk=0.5):
        rng = np.random.default_rng(count)
        self.carriers, self.taken = rng.integers(1, 7, count), rng.permutation(count)
        self.exposed = (self.carriers == 3) & (np.arange(count) >= bad[0]) & (np.arange(count) < bad[1])
        self.cores, self.stators, self.motors = [], [], []
        for n, stator in enumerate(self.taken):
            values = {"carrier": str(self.carriers[n]), "force": round(rng.normal(), 2)}
            self.cores.append(Record(line="cores", part=f"C{n}", time=minute(n), station="stack", values=values))
            named, values = {"core": Component("cores", f"C{n}")}, {"turns": round(rng.normal(), 2)}
            self.stators.append(
                Record(line="stators", part=f"S{n}", time=minute(n + 1), values=values, components=named, result="OK")
            )
            result = "NOISE" if rng.random() < (risk if self.exposed[stator] else 0.004) else "OK"
            named, values = {"stator": Component("stators", f"S{stator}")}, {"gap": round(rng.normal(), 2)}
            self.motors.append(
                Record(
                    line="motors", part=f"M{n}", time=minute(wait + n), values=values, components=named, result=result
                )
            )

    def exposed_motors(self, count):
        return {f"M{n}" for n in np.flatnonzero(self.exposed[self.taken[:count]])}

    def exposed_in_stock(self, count):
        return {f"S{n}" for n in self.taken[count:] if self.exposed[n]}

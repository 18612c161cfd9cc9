"""A sensor assembly line: winding, pressing, welding and test. A part that fails is sorted out at once.

Wide wire spacing has always pushed coils out of POSITION. WELD failures have no recorded cause.
When carrier 17 wears, it nicks the wire, and its parts fail the INSULATION test.
Each coil is wound on a bobbin from another line, and those with flash fail the FIT check at welding.
"""

from datetime import datetime, timedelta

import numpy as np
from msgspec.structs import replace

from scrapwatch.demo import bobbins
from storage.record import OK, Component, Record

LINE = "coil-1"
CYCLE = timedelta(seconds=15)
CARRIERS = 24
WORN_CARRIER = 17
POSITION_LIMIT_MM = 0.30
PARTS_PER_LOT = 2500

Work = tuple[dict[str, float | str], str]  # what a station read, and its verdict


class AssemblyLine:
    def __init__(self, seed: int) -> None:
        self.carrier_worn = False
        self._rng = np.random.default_rng(seed)
        self._bobbins = bobbins.Bobbins(seed, CYCLE)
        self._warmth = 0.0  # the hall's slow drift, which moves several readings and harms nothing

    def make(self, start: datetime) -> list[Record]:
        """The records of the part that starts at this time, and of the bobbins that are moulded meanwhile."""
        number = int(start.timestamp() // CYCLE.total_seconds())
        self._warmth = 0.999 * self._warmth + self._rng.normal(0, 0.045)
        carrier = number % CARRIERS + 1
        spacing = self._rng.normal()
        records = self._bobbins.make(start)
        bobbin, has_flash = self._bobbins.take()
        stations = {
            "winding": lambda: self._wind(number, carrier, spacing),
            "pressing": lambda: self._press(spacing),
            "welding": lambda: self._weld(has_flash),
            "test": lambda: self._test(carrier),
        }
        for step, (station, work) in enumerate(stations.items()):
            values, result = work()
            values = {name: round(value, 3) if isinstance(value, float) else value for name, value in values.items()}
            time = start + step * CYCLE / len(stations)
            record = Record(line=LINE, part=f"C{number}", time=time, station=station, values=values, result=result)
            records.append(record if step else replace(record, components={"bobbin": Component(bobbins.LINE, bobbin)}))
            if result != OK:
                break
        return records

    def _wind(self, number: int, carrier: int, spacing: float) -> Work:
        return {
            "carrier": str(carrier),
            "track": "left" if carrier % 2 else "right",
            "wire_lot": f"L{number // PARTS_PER_LOT}",
            "wire_spacing": 1.9 + 0.02 * spacing,
            "wire_tension": self._rng.normal(4.2 + 0.05 * self._warmth, 0.1),
            "speed": self._rng.normal(1800, 12),
        }, OK

    def _press(self, spacing: float) -> Work:
        force = self._rng.normal()
        offset = round(0.1 + 0.04 * spacing + self._rng.normal(0, 0.075), 3)
        return {
            "force": 850 + 18 * force,
            "travel": 6.4 + 0.05 * force + self._rng.normal(0, 0.01),
            "oil_temperature": self._rng.normal(41 + 1.5 * self._warmth, 0.3),
            "coil_offset": offset,
        }, ("POSITION" if offset > POSITION_LIMIT_MM else OK)

    def _weld(self, has_flash: bool) -> Work:
        misfit = self._rng.random() < (0.04 if has_flash else 0.001)
        return {
            "current": self._rng.normal(2.4, 0.03),
            "duration": self._rng.normal(45, 0.8),
            "electrode_temperature": self._rng.normal(68 + 2 * self._warmth, 1),
        }, ("FIT" if misfit else "WELD" if self._rng.random() < 0.004 else OK)

    def _test(self, carrier: int) -> Work:
        risk = 0.45 if self.carrier_worn and carrier == WORN_CARRIER else 0.003
        return {
            "resistance": self._rng.normal(12.5 + 0.04 * self._warmth, 0.08),
            "inductance": self._rng.normal(3.3, 0.04),
        }, ("INSULATION" if self._rng.random() < risk else OK)

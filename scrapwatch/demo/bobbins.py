"""A moulding line, whose bobbins wait in a bin until the coil line takes them.

Cavity 6 of the mould leaves flash on the flange, and coils on its bobbins fail the FIT check. The bobbins pass theirs.
"""

from collections import deque
from datetime import datetime, timedelta

import numpy as np

from storage.record import OK, Record

LINE = "bobbin-1"
CAVITIES = 8
WORN_CAVITY = 6
IN_THE_BIN = 400


class Bobbins:
    def __init__(self, seed: int, cycle: timedelta) -> None:
        self._rng, self._cycle = np.random.default_rng([seed, CAVITIES]), cycle
        self._bin: deque[Record] = deque()

    def make(self, start: datetime) -> list[Record]:
        """The bobbin of this cycle. At first, also those that fill the bin."""
        made = [self._mould(start - before * self._cycle) for before in range(IN_THE_BIN - len(self._bin), 0, -1)]
        self._bin += made
        return made

    def take(self) -> tuple[str, bool]:
        """The serial of any one, and whether it has flash."""
        bobbin = self._bin[at := int(self._rng.integers(len(self._bin)))]
        del self._bin[at]
        return bobbin.part, bobbin.values["cavity"] == str(WORN_CAVITY)

    def _mould(self, time: datetime) -> Record:
        number = int(time.timestamp() // self._cycle.total_seconds())
        values: dict[str, float | str] = {
            "cavity": str(number % CAVITIES + 1),
            "melt_temperature": round(self._rng.normal(285 + 2 * np.sin(number / 900), 0.8), 1),
            "cushion": round(self._rng.normal(4.1, 0.12), 2),
        }
        return Record(line=LINE, part=f"B{number}", time=time, station="moulding", values=values, result=OK)

"""All lines on one clock."""

from datetime import datetime

from analysis.schedule import EPOCH
from scrapwatch.demo import assembly, milling
from storage.record import Record


class Plant:
    def __init__(self, start: datetime, seed: int) -> None:
        self.assembly = assembly.AssemblyLine(seed)
        self.time = start
        self._milling = milling.MillingCell(seed)
        self._next_coil = start + (EPOCH - start) % assembly.CYCLE
        self._next_cut = start + (EPOCH - start) % milling.CYCLE
        self._unsent: list[Record] = []

    def run_until(self, end: datetime) -> tuple[list[Record], list[bytes]]:
        """The records and signals that fall due."""
        signals = []
        while self._next_coil < end:
            self._unsent += self.assembly.make(self._next_coil)
            self._next_coil += assembly.CYCLE
        while self._next_cut < end:
            signal, measurement = self._milling.make(self._next_cut)
            signals.append(signal)
            self._unsent += [measurement] if measurement else []
            self._next_cut += milling.CYCLE
        due = [record for record in self._unsent if record.time < end]
        self._unsent = [record for record in self._unsent if record.time >= end]
        self.time = end
        return due, signals

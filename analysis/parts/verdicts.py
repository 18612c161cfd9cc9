"""The parts' verdicts as arrays, so that asking who failed where compares no strings."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.columns import moments
from analysis.parts.assembly import Parts
from analysis.parts.history import CODE_SEPARATOR, OK, WHOLE_PART


@dataclass(frozen=True)
class Verdicts:
    """An entry for each part, station and code. Codes and stations are held as their places in the two indexes."""

    parts: int
    row: np.ndarray
    time: np.ndarray
    code: np.ndarray
    station: np.ndarray
    codes: pd.Index
    stations: pd.Index

    @classmethod
    def of(cls, parts: Parts) -> "Verdicts":
        table = parts.verdicts
        code, codes = pd.factorize(table["code"], sort=True)
        station, stations = pd.factorize(table["station"], sort=True)
        return cls(len(parts), table["row"].to_numpy(), moments(table["time"]), code, station, codes, stations)

    def pooling(self, codes: Collection[str]) -> "Verdicts":
        """With these codes taken as one at each station, under a name that no real code can have."""
        names = self.codes.append(CODE_SEPARATOR + self.stations)
        used, code = np.unique(
            np.where(self.saying(*codes), len(self.codes) + self.station, self.code), return_inverse=True
        )
        return replace(self, code=code, codes=names[used])

    def error_codes(self) -> list[str]:
        return [code for code in self.codes if code != OK]

    def saying(self, *codes: str) -> np.ndarray:
        return self.codes.isin(codes)[self.code]

    def at(self, *stations: str) -> np.ndarray:
        return self.stations.isin(stations)[self.station]

    def parts_with(self, entries: np.ndarray) -> np.ndarray:
        found = np.zeros(self.parts, dtype=bool)
        found[self.row[entries]] = True
        return found

    def raising(self, code: str) -> list[str]:
        """The stations that raised a code, the most frequent first."""
        counts = np.bincount(self.station[self.saying(code)], minlength=len(self.stations))
        ordered = [self.stations[at] for at in np.argsort(-counts, kind="stable") if counts[at]]
        return [station for station in ordered if station != WHOLE_PART]

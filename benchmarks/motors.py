"""Three seeded lines: cores go into stators, and stators into motors, each by way of a stock that shuffles them."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from analysis.parts.assembly import Parts, assemble
from analysis.parts.components import Made, joined_lines
from analysis.parts.history import LINE_SEPARATOR, OK, History, Sheet

START = pd.Timestamp("2026-03-02", tz="UTC")
CODE, BASE_RATE = "NOISE", 0.004
CARRIERS, PARTS_PER_LOT = 8, 500
DRIFTING, STEADY = 6, 4  # readings of each line
LINES = {"cores": None, "stators": ("core", "cores"), "motors": ("stator", "stators")}


class Motors:
    """Each line makes a part a minute. One is taken at random from the `stock` oldest components."""

    def __init__(self, seed: int, parts: int = 8000, stock: int = 2000) -> None:
        self.rng, self.parts, self.stock = np.random.default_rng(seed), parts, stock
        self.values = {line: self._values() for line in LINES}
        self.taken = {line: self._shuffled() for line in ("stators", "motors")}
        self.failed = self.rng.random(parts) < BASE_RATE

    def _values(self) -> pd.DataFrame:
        rng, count = self.rng, self.parts
        columns = {"carrier": rng.integers(1, CARRIERS + 1, count), "lot": np.arange(count) // PARTS_PER_LOT}
        table = pd.DataFrame(columns).astype("str").astype("category")
        for at in range(DRIFTING):
            drift = lfilter([np.sqrt(1 - 0.999**2)], [1, -0.999], rng.normal(size=count + 3000))[3000:]
            table[f"drift{at}"] = drift + rng.normal(0, 0.1 * (1 + at), count)
        return table.assign(**{f"steady{at}": rng.normal(size=count) for at in range(STEADY)})

    def _shuffled(self) -> np.ndarray:
        waiting, taken = list(range(min(self.stock, self.parts))), []
        for next_made in range(len(waiting), len(waiting) + self.parts):
            at = self.rng.integers(len(waiting))
            taken.append(waiting[at])
            waiting[at] = next_made if next_made < self.parts else waiting[-1]
            if next_made >= self.parts:
                waiting.pop()
        return np.array(taken)

    def harm(self, line: str, bad: np.ndarray, risk: float) -> None:
        """The motors that contain these parts of that line fail this often."""
        for assembly, component in LINES.items():
            if component and component[1] == line:
                line, bad = assembly, np.asarray(bad)[self.taken[assembly]]
        self.failed |= np.asarray(bad) & (self.rng.random(self.parts) < risk)

    def histories(self) -> dict[str, History]:
        return {line: History({"": self._sheet(level, line)}) for level, line in enumerate(LINES)}

    def _sheet(self, level: int, line: str) -> Sheet:
        numbers = pd.Series(range(self.parts))
        time = START + pd.to_timedelta(numbers + level * (self.stock + 1), "min")
        result = np.where(self.failed, CODE, OK) if line == "motors" else OK
        records = pd.DataFrame({"part": line[0].upper() + numbers.astype("str"), "time": time, "result": result})
        records, named = records.astype({"time": "datetime64[us, UTC]", "result": "str"}), None
        if component := LINES[line]:
            role, made_on = component
            serials = made_on[0].upper() + pd.Series(self.taken[line]).astype("str")
            named = pd.DataFrame({role: made_on + LINE_SEPARATOR + serials})
        return Sheet(records, self.values[line], pd.DataFrame(index=records.index), named)

    def motors(self) -> Parts:
        return joined_lines({line: Made(assemble(own), own) for line, own in self.histories().items()}, "motors")

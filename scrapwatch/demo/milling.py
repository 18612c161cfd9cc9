"""A milling cell whose roughness follows from feed and tool wear. Coolant pressure and hall noise carry nothing."""

from base64 import b64encode
from datetime import datetime, timedelta

import msgspec
import numpy as np

from storage.record import Record

LINE = "mill-1"
CYCLE = timedelta(minutes=5)
MEASURING_DELAY = timedelta(hours=2)
MEASURED_ONE_IN = 4
RA_LIMIT_UM = 1.25

RATE_HZ = 10_000
SAMPLES = 500
SPINDLE_RPM = 6000
FLUTES = 3
CUTS_PER_TOOL = 110
# Kienzle's law for a mild steel: force = KC11 * depth * chip ** (1 - MC).
KC11_N_MM2, MC = 1500, 0.25


class MillingCell:
    def __init__(self, seed: int) -> None:
        self._seed, self._rng = seed, np.random.default_rng(seed)

    def make(self, start: datetime) -> tuple[bytes, Record | None]:
        """The signal of the cut that starts at this time, and its later measurement if it gets one."""
        number = int(start.timestamp() // CYCLE.total_seconds())
        feed = float(self._rng.choice([0.06, 0.08, 0.10, 0.12]))
        depth = float(self._rng.choice([1.5, 2.0]))
        tool, age = divmod(number, CUTS_PER_TOOL)
        wear_mm = self._wear_mm(tool, age + 1)
        channels = self._forces(feed, depth, wear_mm) | {
            "coolant": self._rng.normal(self._rng.normal(20, 0.3), 0.2, SAMPLES),
            "noise": self._rng.normal(0, self._rng.uniform(0.8, 1.2), SAMPLES),
        }
        signal = {
            "line": LINE,
            "part": (part := f"M{number}"),
            "time": start,
            "rate_hz": RATE_HZ,
            "channels": {name: b64encode(values.astype("<f4").tobytes()).decode() for name, values in channels.items()},
            "values": {"feed": feed, "depth": depth, "tool": f"T{tool % 10_000}"},
        }
        roughness = float((0.25 + 40 * feed**2) * (1 + 2.2 * wear_mm) * self._rng.lognormal(0, 0.025))
        measurement = Record(line=LINE, part=part, time=start + MEASURING_DELAY, measured={"Ra": round(roughness, 3)})
        return msgspec.json.encode(signal), None if number % MEASURED_ONE_IN else measurement

    def _wear_mm(self, tool: int, age: int) -> float:
        """An edge runs in, wears steadily and then breaks down. Most are changed a little too late."""
        used = age / CUTS_PER_TOOL * np.random.default_rng([self._seed, tool]).uniform(0.9, 1.1)
        return float(0.075 * (1 - np.exp(-15 * used)) + 0.12 * used + 0.105 * used**4)

    def _forces(self, feed: float, depth: float, wear_mm: float) -> dict[str, np.ndarray]:
        """Half-immersion up milling. A worn flank rubs, which adds mostly to the radial and axial force."""
        turned = 2 * np.pi * SPINDLE_RPM / 60 * np.arange(SAMPLES) / RATE_HZ
        angle = (turned + 2 * np.pi * np.arange(FLUTES)[:, None] / FLUTES) % (2 * np.pi)
        cutting = angle < np.pi / 2
        shear = KC11_N_MM2 * depth * (feed * np.sin(angle) * cutting) ** (1 - MC)
        rubbing = 250 * depth * wear_mm * cutting
        tangential, radial = shear + 0.4 * rubbing, 0.35 * shear + rubbing
        forces = {
            "fx": -tangential * np.cos(angle) - radial * np.sin(angle),
            "fy": tangential * np.sin(angle) - radial * np.cos(angle),
            "fz": 0.1 * shear + 0.8 * rubbing,
        }
        return {name: force.sum(axis=0) + self._rng.normal(0, 4, SAMPLES) for name, force in forces.items()}

"""Simulated lines whose causes are known, for the error rates and for the tests.

The sensors behave like a plant's: some drift, some are coarse, some spike, some miss readings, and some go together.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from analysis.parts.history import OK, WHOLE_PART, History, Sheet

CODE = "LEAK"
START = pd.Timestamp("2026-05-04", tz="UTC")
CYCLE = pd.Timedelta(seconds=20)
PARTS_PER_DAY = pd.Timedelta(days=1) // CYCLE
CARRIERS = 36


class Shop:
    """A line that makes one part every 20 seconds. `sensors` holds true values, in standard deviations."""

    def __init__(self, seed: int, parts: int = 20_000, sensors: int = 30, drift: float = 0.4):
        self.rng = rng = np.random.default_rng(seed)
        self.parts, self.row = parts, np.arange(parts)
        self.sensors: dict[str, np.ndarray] = {}
        common = rng.standard_normal((4, parts))
        for at in range(sensors):
            shared, slow = rng.choice([0, 0, 0.6, 0.75]), drift * rng.uniform(0.3, 1.5)
            fast = shared * common[at % 4] + np.sqrt(1 - shared**2) * rng.standard_normal(parts)
            self.sensors[f"s{at:02d}"] = (fast + slow * self.wander(rng.choice([200, 2000]))) / np.hypot(1, slow)
        self._free = [str(name) for name in rng.permutation(list(self.sensors))]
        self.carrier = self.row % CARRIERS + 1
        self.lot = np.searchsorted(np.cumsum(rng.integers(500, 1300, parts // 500 + 1)), self.row)
        self.columns: dict[str, np.ndarray] = {
            "carrier": np.char.add("C", self.carrier.astype(str)),
            "lot": np.char.add("L", (100 + self.lot).astype(str)),
            "spindle": rng.choice(["front", "middle", "rear"], parts),
        }

    def wander(self, memory: float) -> np.ndarray:
        """Drift of unit variance that forgets over about so many parts."""
        keep = 1 - 1 / memory
        steps = self.rng.standard_normal(self.parts) * np.sqrt(1 - keep**2)
        return lfilter([1], [1, -keep], steps, zi=[keep * self.rng.standard_normal()])[0]

    def sensor(self) -> tuple[str, np.ndarray]:
        """One that has no role yet."""
        name = self._free.pop()
        return name, self.sensors[name]

    def draw(self, risk: np.ndarray | float) -> np.ndarray:
        return self.rng.random(self.parts) < risk

    def jams(self, count: int, length: int = 15) -> np.ndarray:
        starts = np.bincount(self.rng.integers(0, self.parts, count), minlength=self.parts)
        return (np.convolve(starts, np.ones(length))[: self.parts] > 0) & self.draw(0.6)

    def table(self, failed: np.ndarray) -> pd.DataFrame:
        readings = {name: self._read(values) for name, values in self.sensors.items()}
        keys = {"part": np.char.mod("P%07d", self.row), "time": START + pd.to_timedelta(self.row * CYCLE.value)}
        return pd.DataFrame(keys | readings | self.columns | {"result": np.where(failed, CODE, OK)})

    def _read(self, values: np.ndarray) -> np.ndarray:
        rng, kind = self.rng, self.rng.integers(5)
        if kind == 0:
            values = np.sinh(values)
        elif kind == 1:
            values = np.round(values * 3) / 3
        elif kind == 2:
            values = np.where(self.draw(0.002), 50 * rng.standard_normal(self.parts), values)
        return np.where(self.draw(rng.choice([0, 0, 0.03])), np.nan, np.round(rng.integers(10, 90) + values, 3))


@dataclass(frozen=True)
class Case:
    """Each cause is the set of columns that may name it."""

    table: pd.DataFrame
    strong: list[set[str]] = field(default_factory=list)
    slow: list[set[str]] = field(default_factory=list)  # for which either kind of evidence will do


def history_of(table: pd.DataFrame) -> History:
    records = table[["part", "time", "result"]].astype({"part": "str", "time": "datetime64[us, UTC]", "result": "str"})
    values = table.drop(columns=records.columns)
    values = values.astype({n: float if pd.api.types.is_numeric_dtype(values[n]) else "category" for n in values})
    frames = (records, values, pd.DataFrame(index=table.index))
    return History({WHOLE_PART: Sheet(*(frame.reset_index(drop=True) for frame in frames))})


def upper_limit(seed: int) -> Case:
    shop = Shop(seed)
    name, x = shop.sensor()
    return Case(shop.table(shop.draw(0.005 + 0.025 * (x > 1.3))), [{name}])


def both_limits(seed: int) -> Case:
    shop = Shop(seed)
    name, x = shop.sensor()
    return Case(shop.table(shop.draw(0.005 + 0.03 * ((x > 1.5) | (x < -1.9)))), [{name}])


def bad_band(seed: int) -> Case:
    shop = Shop(seed)
    name, x = shop.sensor()
    return Case(shop.table(shop.draw(0.005 + 0.03 * (np.abs(x - 0.3) < 0.2))), [{name}])


def five_trends(seed: int) -> Case:
    shop = Shop(seed, 40_000)
    causes = dict(shop.sensor() for _ in range(5))
    return Case(shop.table(shop.draw(0.01 * np.exp(0.45 * sum(causes.values())))), [{name} for name in causes])


def pair(seed: int) -> Case:
    shop = Shop(seed)
    (one, x), (other, y) = shop.sensor(), shop.sensor()
    return Case(shop.table(shop.draw(0.005 + 0.06 * ((x > 0.6) & (y > 0.6)))), [{one}, {other}])


def opposite_corners(seed: int) -> Case:
    """Neither feature shows anything alone."""
    shop = Shop(seed)
    (one, x), (other, y) = shop.sensor(), shop.sensor()
    return Case(shop.table(shop.draw(0.005 + 0.04 * (x * y < -0.6))), [{one}, {other}])


def gap(seed: int) -> Case:
    """Two temperatures go together, and parts fail when they come too close."""
    shop = Shop(seed)
    ambient, margin = 20 + 4 * shop.wander(30), shop.rng.standard_normal(shop.parts)
    shop.columns |= {"inlet": ambient.round(2), "outlet": (ambient + 6 + 0.4 * margin).round(2)}
    return Case(shop.table(shop.draw(0.005 + 0.04 * (margin < -1.3))), [{"inlet", "outlet"}])


def limit_on_one_spindle(seed: int) -> Case:
    shop = Shop(seed)
    name, x = shop.sensor()
    risk = 0.005 + 0.06 * ((x > 0.8) & (shop.columns["spindle"] == "rear"))
    return Case(shop.table(shop.draw(risk)), [{name}, {"spindle"}])


def one_carrier(seed: int) -> Case:
    shop = Shop(seed)
    return Case(shop.table(shop.draw(0.005 + 0.05 * (shop.carrier == 17))), [{"carrier"}])


def numbered_carrier(seed: int) -> Case:
    shop = Shop(seed)
    shop.columns["carrier"] = shop.carrier
    return Case(shop.table(shop.draw(0.005 + 0.05 * (shop.carrier == 17))), [{"carrier"}])


def twins(seed: int) -> Case:
    shop = Shop(seed)
    force = shop.rng.standard_normal(shop.parts)
    travel = force + 0.2 * shop.rng.standard_normal(shop.parts)
    shop.columns |= {"force": (800 + 20 * force).round(1), "travel": (6 + 0.05 * travel).round(4)}
    return Case(shop.table(shop.draw(0.006 * np.exp(0.8 * force))), [{"force", "travel"}])


def mixed_variants(seed: int) -> Case:
    """One variant fails more, and has eight set points of its own that harm nothing."""
    shop = Shop(seed)
    return _with_variants(shop, shop.rng.integers(3, size=shop.parts), slow=False)


def variants_in_batches(seed: int) -> Case:
    shop = Shop(seed)
    return _with_variants(shop, shop.rng.integers(3, size=shop.parts)[shop.row // 700], slow=True)


def _with_variants(shop: Shop, variant: np.ndarray, *, slow: bool) -> Case:
    shop.columns["variant"] = np.array(["S", "M", "XL"])[variant]
    for _ in range(8):
        name, x = shop.sensor()
        shop.sensors[name] = x + shop.rng.choice([1.5, 10]) * (variant == 2)
    table = shop.table(shop.draw(0.005 + 0.02 * (variant == 2)))
    return Case(table, slow=[{"variant"}]) if slow else Case(table, [{"variant"}])


def forty_failures(seed: int) -> Case:
    shop = Shop(seed)
    name, x = shop.sensor()
    return Case(shop.table(shop.draw(0.0008 + 0.018 * (x > 1.5))), [{name}])


def forty_thousand_failures(seed: int) -> Case:
    """So much evidence that any misfit of the true causes would make a cause of a bystander."""
    shop = Shop(seed, 200_000, sensors=16)
    (one, x), (other, y) = shop.sensor(), shop.sensor()
    for name, values in ((one, x), (other, y)):
        shop.columns[name] = (50 + values).round(3)  # read exactly, or a relative would rightly add to it
    return Case(shop.table(shop.draw(0.12 + 0.4 * (x > 1.17) + 0.04 * y.clip(0) ** 2)), [{one}, {other}])


def cause_among_jams(seed: int) -> Case:
    shop = Shop(seed)
    name, x = shop.sensor()
    return Case(shop.table(shop.jams(12) | shop.draw(0.003 + 0.04 * (x > 1.3))), [{name}])


def _shots(shop: Shop) -> np.ndarray:
    """Four cavities share each shot's readings, and whatever else befalls the shot."""
    first = shop.row // 4 * 4
    shop.sensors = {name: values[first] for name, values in shop.sensors.items()}
    shop.columns["cavity"] = shop.row % 4 + 1
    return first


def bad_shots(seed: int) -> Case:
    shop = Shop(seed)
    first = _shots(shop)
    name, x = shop.sensor()
    return Case(shop.table(shop.draw(0.01 + 0.08 * (x > 1.3))[first] & shop.draw(0.9)), [{name}])


def late_onset(seed: int) -> Case:
    shop = Shop(seed)
    name, x = shop.sensor()
    return Case(shop.table(shop.draw(0.005 + 0.08 * (x > 0.8) * (shop.row > 17_500))), [{name}])


def past_spell(seed: int) -> Case:
    shop = Shop(seed)
    spell = (shop.row > 6000) & (shop.row < 9000)
    return Case(shop.table(shop.draw(0.005 + 0.3 * (shop.carrier == 5) * spell)), [{"carrier"}])


def own_set_points(seed: int) -> Case:
    shop = Shop(seed)
    variant, strayed = shop.rng.integers(12, size=shop.parts), shop.rng.standard_normal(shop.parts)
    shop.columns |= {"variant": np.char.add("V", variant.astype(str)), "depth": (strayed + 10 * variant).round(2)}
    return Case(shop.table(shop.draw(0.005 + 0.06 * (strayed > 1.5))), [{"depth"}])


def gaps_and_a_relative(seed: int) -> Case:
    """Where the cause's gauge wrote -999, a harmless relative tells what it would have read."""
    shop = Shop(seed)
    depth, own = shop.rng.standard_normal((2, shop.parts))
    shop.columns |= {"depth": np.where(shop.draw(0.2), -999, depth.round(2)), "load": 0.8 * depth + 0.6 * own}
    return Case(shop.table(shop.draw(0.004 + 0.15 * (depth > 1.5))), [{"depth"}])


def bad_lot(seed: int) -> Case:
    shop = Shop(seed)
    return Case(shop.table(shop.draw(0.006 + 0.04 * (shop.lot == shop.rng.integers(2, 18)))), slow=[{"lot"}])


def three_bad_lots(seed: int) -> Case:
    shop = Shop(seed, 30_000)
    bad = np.isin(shop.lot, shop.rng.choice(28, 3, replace=False))
    return Case(shop.table(shop.draw(0.006 + 0.04 * bad)), slow=[{"lot"}])


def tool_wear(seed: int) -> Case:
    shop = Shop(seed)
    changes = np.r_[0, np.cumsum(shop.rng.integers(1500, 3000, 20))]
    age = shop.row - changes[np.searchsorted(changes, shop.row, side="right") - 1]
    shop.columns["tool_age"] = age
    return Case(shop.table(shop.draw(0.004 + 0.03 * (age / 2500) ** 3)), slow=[{"tool_age"}])


def wear_in_a_noisy_force(seed: int) -> Case:
    shop = Shop(seed, 12_000)
    worn = shop.row % 3000 / 3000
    shop.columns["force"] = shop.rng.normal(4 * worn, 0.5).round(2)
    return Case(shop.table(shop.draw(0.004 + 0.5 * np.clip(worn - 0.7, 0, 1))), slow=[{"force"}])


def noise(seed: int) -> Case:
    shop = Shop(seed)
    return Case(shop.table(shop.draw(0.01)))


def jams(seed: int) -> Case:
    """Neighbouring parts are alike, and so are their verdicts."""
    shop = Shop(seed)
    shop.sensors = {name: 0.6 * values + 0.8 * shop.wander(25) for name, values in shop.sensors.items()}
    return Case(shop.table(shop.jams(25) | shop.draw(0.001)))


def random_shots(seed: int) -> Case:
    shop = Shop(seed)
    return Case(shop.table(shop.draw(0.012)[_shots(shop)] & shop.draw(0.9)))


def unrelated_drifts(seed: int) -> Case:
    shop = Shop(seed, drift=1.5)
    return Case(shop.table(shop.draw(0.008 * np.exp(0.8 * shop.wander(shop.rng.choice([300, 1500]))))))


def unrelated_ramps(seed: int) -> Case:
    shop = Shop(seed)
    shop.columns["humidity"] = shop.rng.normal(shop.row / shop.parts, 0.02).round(3)
    return Case(shop.table(shop.draw(0.004 + 0.03 * shop.row / shop.parts)))


@dataclass(frozen=True)
class Spell:
    table: pd.DataFrame
    feature: str
    ended: pd.Timestamp
    added_scrap: pd.Series  # its times


def spell(seed: int) -> Spell:
    """Six days. From the third until the end of the fourth, high values of one sensor double the scrap."""
    shop = Shop(seed, 6 * PARTS_PER_DAY)
    name, x = shop.sensor()
    added = shop.draw(0.05 * (x > 1.28) * np.isin(shop.row // PARTS_PER_DAY, (2, 3)))
    table = shop.table(added | shop.draw(0.005))
    return Spell(table, name, START + pd.Timedelta(days=4), table["time"][added])


Kind = Callable[[int], Case]
WITH_CAUSES: list[Kind] = [
    upper_limit,
    both_limits,
    bad_band,
    five_trends,
    pair,
    opposite_corners,
    gap,
    limit_on_one_spindle,
    one_carrier,
    numbered_carrier,
    twins,
    mixed_variants,
    forty_failures,
    forty_thousand_failures,
    cause_among_jams,
    bad_shots,
    late_onset,
    past_spell,
    own_set_points,
    gaps_and_a_relative,
]
WITH_SLOW_CAUSES: list[Kind] = [variants_in_batches, bad_lot, three_bad_lots, tool_wear, wear_in_a_noisy_force]
WITHOUT_CAUSES: list[Kind] = [noise, jams, random_shots, unrelated_drifts, unrelated_ramps]

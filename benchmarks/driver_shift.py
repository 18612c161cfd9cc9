"""How often `driver_shift` is raised, and a predictor is said to have stopped fitting.

Each story has 50 measured parts for a first predictor, a change, and 120 more, with a window after every 40.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.quality.live import retrain
from analysis.quality.measurements import Measurements
from analysis.quality.misfit import misfit_parts
from analysis.quality.options import Measure
from analysis.quality.trained import Trained
from tests.analysis.tables import parts_of

FIRST, WINDOWS = 50, (90, 130, 170)
Change = Callable[[pd.DataFrame], pd.DataFrame]
# `cause` is what Ra truly follows, and is not recorded. The force and the current both show it.
CHANGES: dict[str, Change] = {
    "nothing": lambda t: t,
    "the gauge reads 40% more": lambda t: t.assign(gain=1.4),
    "the gauge scatters four times as much": lambda t: t.assign(scatter=4 * t["scatter"]),
    "the gauge drifts": lambda t: t.assign(gain=np.linspace(1, 1.6, len(t))),
    "the feed moves to new ground": lambda t: t.assign(feed=t["feed"] + 3),
    "the force sensor gets an offset": lambda t: t.assign(fz_ts_max=t["fz_ts_max"] + 1.5),
    "A NEW DRIVER": lambda t: t.assign(cause=t["mic_ts_max"]),
}


def line(seed: int, change: Change) -> pd.DataFrame:
    rng, count = np.random.default_rng(seed), WINDOWS[-1]
    table = pd.DataFrame(rng.normal(size=(count, 4)), columns=["feed", "cause", "mic_ts_max", "scatter"]).assign(
        gain=1.0
    )
    for twin in ("fz_ts_max", "current_ts_max"):
        table[twin] = table["cause"] + rng.normal(0, 0.1, count)
    table = pd.concat([table[:FIRST], change(table[FIRST:])])
    logarithm = 0.2 * table["feed"] + 0.4 * np.tanh(table.pop("cause")) + 0.06 * table.pop("scatter")
    ra, time = table.pop("gain") * np.exp(logarithm), pd.date_range("2026-03-02", periods=count, freq="h", tz="UTC")
    return table.assign(Ra=ra, part=table.index.map("P{}".format), time=time)


def story(table: pd.DataFrame, trained: dict[str, Trained]) -> tuple[bool, bool]:
    parts, events, missed = parts_of(table, ["Ra"]), 0, []
    for count in WINDOWS:
        end = table["time"][count - 1].to_pydatetime()
        new = Measurements.of(parts, "Ra", Measure(), end).since(table["time"][FIRST + len(missed)])
        _, low, high = new.predictions(trained["Ra"].predictor)
        missed += list(~new.values.between(low, high))
        result = retrain(trained, parts, end, {})
        trained, events = result.trained, events + len(result.events)
    return events > 0, any(misfit_parts(missed[: at + 1]) for at in range(len(missed)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    counts = pd.DataFrame(0, list(CHANGES), ["driver_shift", "stopped fitting"])
    for seed in range(parser.parse_args().seeds):
        table = line(seed, CHANGES["nothing"])
        with threadpool_limits(1):
            first = retrain({}, parts_of(table, ["Ra"]), table["time"][FIRST - 1].to_pydatetime(), {}).trained
            for name, change in CHANGES.items():
                counts.loc[name] += np.array(story(line(seed, change), first))
        print(f"Of {seed + 1} stories:\n{counts}", flush=True)


if __name__ == "__main__":
    main()

"""Measured parts of a milling cell whose truth is known: Ra follows the feed and the axial force, and nothing else."""

import numpy as np
import pandas as pd

from analysis.summary import BOX_PLOT

SENSORS = ("fz", "mic", "coolant", "spindle", "ax", "ay")
NAMES = [
    "feed",
    *(f"{sensor}_{domain}_{box}" for box in reversed(BOX_PLOT) for domain in ("ts", "fd") for sensor in SENSORS),
]


def features(rng, count, width):
    """The first four are `feed`, `fz_ts_max`, `mic_ts_max` and `coolant_ts_max`."""
    return pd.DataFrame(rng.normal(size=(count, width)), columns=NAMES[:width])


def roughness(rng, table, force="fz_ts_max"):
    logarithm = 0.2 * table["feed"] + 0.4 * np.tanh(table[force]) + rng.normal(0, 0.06, len(table))
    return (0.8 * np.exp(logarithm)).rename("Ra")


def planted(rng, count, width):
    table = features(rng, count, width)
    return table, roughness(rng, table)


def skewness(rng, count, width):
    table, ra = planted(rng, count, width)
    return table, np.log(ra).rename("Rsk")


def noise(rng, count, width):
    return features(rng, count, width), pd.Series(rng.lognormal(0, 0.3, count), name="Ra")


def repeated_noise(rng, count, width):
    """Six readings of each part, scattered through the file."""
    table, ra = noise(rng, count, width)
    rows = rng.permutation(table.index.repeat(6))
    return table.loc[rows].reset_index(drop=True), ra[rows].reset_index(drop=True) * rng.lognormal(0, 0.02, len(rows))


def drift(rng, count, width):
    """Every column wanders by itself, so a part is very like its neighbours in time."""
    table = features(rng, count, width).cumsum()
    return table, pd.Series(np.exp(0.03 * rng.normal(size=count).cumsum()), name="Ra")


def on_new_parts(predictor, table, measured):
    """The mean absolute error, and the share of the measurements that are inside their intervals."""
    value, low, high = np.array([(p.value, p.low, p.high) for p in predictor.predict(table.to_dict("records"))]).T
    return np.abs(value - measured).mean(), measured.between(low, high).mean()

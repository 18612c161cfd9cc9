"""Turning trials whose truth is known, and the best that any advice could do on them."""

from itertools import product

import numpy as np
import pandas as pd

from analysis.quality.objective import Objective
from analysis.quality.options import Measure
from analysis.quality.question import Question

RANGES = {"vc": (100.0, 300.0), "f": (0.05, 0.25), "ap": (0.5, 2.5)}
LEVELS = {27: (3, 3, 3), 36: (3, 4, 3), 48: (4, 4, 3), 64: (4, 4, 4)}


def grid(levels):
    steps = (np.linspace(*own, count).round(4) for own, count in zip(RANGES.values(), levels, strict=True))
    return pd.DataFrame(product(*steps), columns=list(RANGES))


FINE = grid((21, 201, 21))


def runs(count):
    """A full factorial, written level by level."""
    return grid(LEVELS[count])


def power_law(rng):
    feed, speed, depth = rng.uniform(0.8, 1.8), rng.uniform(-0.5, -0.1), rng.uniform(0, 0.3)
    return lambda at: 1.2 * (at["f"] / 0.15) ** feed * (at["vc"] / 200) ** speed * (at["ap"] / 1.5) ** depth


def surface(rng):
    low, high = [0.5, -0.25, 0, 0, 0, -0.12, 0], [0.8, 0, 0.2, 0.25, 0.2, 0.12, 0.12]
    weights = rng.uniform(low, high)

    def truth(at):
        vc, f, ap = ((2 * at[name] - low - high) / (high - low) for name, (low, high) in RANGES.items())
        return 1.5 + sum(
            own * term for own, term in zip(weights, (f, vc, ap, f**2, vc**2, f * vc, f * ap), strict=True)
        )

    return truth


def measured(rng, table, truth, force=False):
    """The gauge errs by 3 to 8%. The force follows feed and depth, and shares some of the part's luck."""
    luck = rng.normal(0, rng.uniform(0.03, 0.08), len(table))
    if force:
        table = table.assign(
            fz_ts_max=2000 * table["f"] * table["ap"] ** 0.2 * np.exp(luck + rng.normal(0, 0.02, len(table)))
        )
    return table, (truth(table) * np.exp(luck)).rename("Ra")


def limit(rng, truth):
    """One that a quarter to two thirds of all settings meet."""
    return float(np.quantile(truth(FINE), rng.uniform(0.25, 0.67)))


def question(upper, vary=tuple(RANGES), **more):
    return Question(vary=vary, limits={"Ra": Measure(upper=upper)}, objective=Objective.parse("vc*f*ap", str), **more)


def judged(settings, truth, upper):
    """Whether the true Ra holds the limit, and the removal rate as a share of the best that does."""
    rate = settings["vc"] * settings["f"] * settings["ap"]
    return truth(settings) <= upper, rate / FINE.prod(axis=1)[truth(FINE) <= upper].max()

"""How often a contrast names a planted shift, how often it names anything else, and how often its interval holds."""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from analysis.contrast.compare import Population, contrast
from analysis.contrast.rates import rate_changes
from analysis.parts.history import OK

PARTS, COLUMNS, STRETCH = 3000, 24, 200
Rng = np.random.Generator


def slow(rng: Rng, parts: int, memory: float) -> np.ndarray:
    start = [memory * rng.normal()]
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=parts), zi=start)[0]


def kinds(rng: Rng, parts: int) -> dict[str, Callable[[], np.ndarray]]:
    """Columns as machines write them. The settings step at the same changeovers."""
    run, share = np.cumsum(rng.random(parts) < 12 / parts), np.arange(parts) / parts
    return {
        "steady": lambda: rng.normal(size=parts),
        "skewed": lambda: rng.lognormal(size=parts),
        "slow": lambda: slow(rng, parts, rng.choice([0.9, 0.99, 0.999])),
        "wandering": lambda: (
            rng.normal(size=parts).cumsum() / np.sqrt(parts) * rng.lognormal() + rng.normal(size=parts)
        ),
        "wearing": lambda: share * rng.normal(0, 2) + rng.normal(size=parts),
        "stepping": lambda: rng.normal(size=run[-1] + 1)[run] + rng.normal(0, 0.3, parts),
    }


def table(rng: Rng, parts: int = PARTS, columns: int = COLUMNS) -> pd.DataFrame:
    makers = kinds(rng, parts)
    made = {f"{kind}{n}": make() for n in range(columns // len(makers)) for kind, make in makers.items()}
    return pd.DataFrame(made).assign(tray=pd.Categorical(rng.choice(list("ABCDE"), parts)))


def layouts(rng: Rng, parts: int = PARTS) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    at, start = np.arange(parts), rng.integers(parts - STRETCH)
    stretch = (at >= start) & (at < start + STRETCH)
    return {
        "two of four nests": (at % 4 == 0, at % 4 == 1),
        "two spans": (at >= parts // 2, at < parts // 2),
        "a stretch and the rest": (stretch, ~stretch),
    }


def population(values: pd.DataFrame, result: np.ndarray | None = None) -> Population:
    time = np.datetime64("2026-03-02T00:00:00") + 60 * np.arange(len(values))
    results = pd.Series(result, values.index, "str")
    return Population(time, results, list(values), lambda names, rows: values[names].iloc[rows].reset_index(drop=True))


def named(values: pd.DataFrame, these: np.ndarray, those: np.ndarray) -> set[str]:
    return {name for own in contrast(population(values), these, those).differences for name in own.features}


def trial(layout: str, seed: int, shifted: str | None = None) -> set[str]:
    """What is named when one column, or none, is half a standard deviation higher in these."""
    rng = np.random.default_rng(seed)
    values, (these, those) = table(rng), layouts(rng)[layout]
    if shifted:
        values[shifted] += these * values[shifted].std() / 2
    return named(values, these, those)


def covers(seed: int, memory: float, swing: float, usual: float = 0.04, gain: float = -0.015) -> tuple[bool, bool]:
    """Whether the interval holds a change made halfway while scrap drifts; and whether the textbook one does."""
    rng, after = np.random.default_rng(seed), np.arange(2 * PARTS) >= PARTS
    drift = 2 * usual * (expit(swing * slow(rng, 2 * PARTS, memory)) - 0.5)
    failed = rng.random(2 * PARTS) < usual + drift - gain * ~after
    result = pd.Series(np.where(failed, "A", OK))
    [found] = rate_changes(result, after, np.arange(2.0 * PARTS), pd.DataFrame())
    assert found.interval
    textbook = 1.96 * np.sqrt(sum(failed[side].var() / PARTS for side in (after, ~after)))
    return found.interval[0] <= gain <= found.interval[1], abs(found.change - gain) <= textbook


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs = range(parser.parse_args().runs)
    for layout in layouts(np.random.default_rng(0)):
        print(f"{layout}: named with no difference in {np.mean([bool(trial(layout, seed)) for seed in runs]):.1%}")
        for column in ("steady0", "slow0"):
            found = [trial(layout, len(runs) + seed, column) for seed in runs[::3]]
            hits, others = np.mean([(column in own, bool(own - {column})) for own in found], axis=0)
            print(
                f"  half a deviation in a {column[:-1]} column: named in {hits:.0%}, another in {others:.0%}",
                flush=True,
            )
    for name, drift in {
        "none": (0, 0),
        "bursts": (0.98, 3),
        "slow": (0.998, 2),
        "slower than the trial": (0.9998, 2),
    }.items():
        own, textbook = np.mean([covers(seed, *drift) for seed in runs], axis=0)
        print(f"drift in scrap, {name}: the 95% interval holds in {own:.0%}, the textbook one in {textbook:.0%}")


if __name__ == "__main__":
    main()

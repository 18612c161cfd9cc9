"""How often `importance_shift` is raised on lines that do not change, and how often a doubled importance is flagged.

    python -m benchmarks.importance_shifts [--months 2] [--runs 10] [--first-seed 0]

The monitor's own ranking step runs at its default schedule and budget, on simulated lines with a part every 20 seconds,
12 drifting sensors and one error code. Exits 1 where a target is missed.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta

import msgspec
import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.findings import Defect, Event
from analysis.incident import CodeWatch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import dataset
from analysis.schedule import Schedule
from analysis.watch.rankings import with_ranking
from benchmarks import cases
from benchmarks.cases import PARTS_PER_DAY, Shop

SENSORS = 12
SLOW = 1.5  # the drift of a sensor on a line without a cause, against its scatter
FIRST_DAY = 5  # the days before it come as history
DAYS_BEFORE = DAYS_AFTER = 7
LEAST_FLAGGED = 0.8
SCRAP = 0.02

Risk = Callable[[Shop, np.ndarray, np.ndarray], np.ndarray]  # of each part, from a sensor and the effect's size


def slope(shop: Shop, x: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The scrap rate stays about the same."""
    return expit(np.log(SCRAP) + size * x - size**2 / 2)


def limit(shop: Shop, x: np.ndarray, size: np.ndarray) -> np.ndarray:
    return SCRAP / 2 * (1 + 6 * size**2 * (x > 1.3))


def one_spindle(shop: Shop, x: np.ndarray, size: np.ndarray) -> np.ndarray:
    return SCRAP / 2 * (1 + 2 * size**2 * (shop.columns["spindle"] == "rear"))


STEADY: dict[str, Callable[[Shop], np.ndarray]] = {
    "no cause, and scrap that drifts": lambda shop: shop.draw(0.01 * np.exp(0.5 * shop.wander(5000))),
    "no cause, and jams": lambda shop: shop.draw(0.005) | shop.jams(shop.parts // 2000),
    "a slope and a carrier": lambda shop: shop.draw(
        slope(shop, shop.sensor()[1], np.ones(1)) / 2 + 0.05 * (shop.carrier == 17)
    ),
    "a limit": lambda shop: shop.draw(limit(shop, shop.sensor()[1], np.ones(1))),
}
DOUBLING: dict[str, Risk] = {"a slope": slope, "a limit": limit, "one of three spindles": one_spindle}


def shifts(shop: Shop, failed: np.ndarray) -> Iterator[Event]:
    options, schedule = Options(), Schedule()
    whole = dataset(assemble(cases.history_of(shop.table(failed))), cases.CODE, options)
    state = CodeWatch(defect=Defect(code=cases.CODE, status="nothing found", station=None, failed=0, passed=0))
    for end in pd.date_range(cases.START + timedelta(days=FIRST_DAY), whole.time.iloc[-1], freq=schedule.every):
        data = whole.take(np.arange(*whole.time.searchsorted([end - schedule.lookback, end])))
        state = msgspec.structs.replace(
            state, defect=msgspec.structs.replace(state.defect, failed=int(data.failed.sum()))
        )
        state, events = with_ranking(state, data, (), options, end=end, age=timedelta(), codes=1)
        yield from events


def true_importance(risk: np.ndarray) -> float:
    """The balanced squared error that knowing each part's risk saves, where one feature decides it."""
    bad, good = risk / risk.mean(), (1 - risk) / (1 - risk.mean())
    return float(0.25 - np.mean(bad * good / (bad + good)) / 2)


def doubling_size(shop: Shop, x: np.ndarray, risk: Risk) -> float:
    sizes = np.linspace(1, 2.5, 61)
    importances = [true_importance(risk(shop, x, np.full(1, size))) for size in sizes]
    return float(np.interp(2 * importances[0], importances, sizes))


def days_to_flag(seed: int, risk: Risk) -> float | None:
    shop = Shop(seed, (DAYS_BEFORE + DAYS_AFTER) * PARTS_PER_DAY, SENSORS)
    name, x = shop.sensor()
    size = np.where(shop.row < DAYS_BEFORE * PARTS_PER_DAY, 1, doubling_size(shop, x, risk))
    name, change = "spindle" if risk is one_spindle else name, cases.START + timedelta(days=DAYS_BEFORE)
    flags = (own for own in shifts(shop, shop.draw(risk(shop, x, size))) if own.time > change and name in own.features)
    return next(((own.time - change) / timedelta(days=1) for own in flags), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--months", type=int, default=2, help="of each steady line")
    parser.add_argument("--runs", type=int, default=10, help="of each doubling")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    false, flagged, seeds = 0, 0, iter(range(args.first_seed, sys.maxsize))
    for name, failures in STEADY.items() if args.months else ():
        shop = Shop(
            next(seeds), (FIRST_DAY + 30 * args.months) * PARTS_PER_DAY, SENSORS, SLOW if "no cause" in name else 0.4
        )
        false += (count := len(list(shifts(shop, failures(shop)))))
        print(f"No change, {name}: {count} false in {args.months} months", flush=True)
    for name, risk in DOUBLING.items() if args.runs else ():
        days = [own for _ in range(args.runs) if (own := days_to_flag(next(seeds), risk)) is not None]
        flagged += len(days)
        median = f", after a median of {np.median(days):.1f} days" if days else ""
        print(f"Doubled, {name}: {len(days)} of {args.runs} flagged within {DAYS_AFTER} days{median}", flush=True)
    months, runs = args.months * len(STEADY), args.runs * len(DOUBLING)
    budget = Options().false_shifts_per_month * months
    print(f"{false} false in {months} line-months (budget {budget:.1f}); {flagged} of {runs} flagged (target 80%)")
    sys.exit(0 if false <= budget and flagged >= LEAST_FLAGGED * runs else 1)


if __name__ == "__main__":
    main()

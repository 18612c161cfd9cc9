"""How many links of a planted chain the search finds, and how many that it tells are false.

python -m benchmarks.chains [--seeds 60]
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.causes.defects import find_causes
from analysis.findings import Cause, Driver
from analysis.options import Options
from analysis.parts.assembly import assemble
from benchmarks import cases

FIRST_SEED = 1000  # the tests use lower ones
STATIONS = 4


def chain(seed: int, links: int, parts: int = 20_000) -> tuple[pd.DataFrame, list[str]]:
    """A line, and its chain from the nearest cause back to the root: a carrier, a spindle, a lot or a reading."""
    shop = cases.Shop(seed, parts, sensors=32)
    rng, names = shop.rng, {name: f"st1.{name}" for name in shop.columns}
    names |= {name: f"st{1 + at % STATIONS}.{name}" for at, name in enumerate(shop.sensors)}
    stations = sorted(rng.choice(np.arange(1, STATIONS), links, replace=False))
    steps = [list(shop.sensors)[station + STATIONS * rng.integers(8)] for station in stations]
    root, push = {
        0: ("carrier", 2.5 * (shop.carrier == 9)),
        1: ("spindle", 1.0 * (shop.columns["spindle"] == "rear")),
        2: ("lot", 1.5 * np.isin(shop.lot, (4, 11))),
        3: ("s00", 0.9 * shop.sensors["s00"]),
    }[seed % 4]
    for name in steps:
        values = shop.sensors[name] + push
        shop.sensors[name] = values = (values - values.mean()) / values.std()
        push = rng.uniform(0.7, 1.4) * values
    table = shop.table(shop.draw(0.003 + 0.08 * (shop.sensors[steps[-1]] > 1.3)))
    return table.rename(columns=names), [names[name] for name in reversed([root, *steps])]


def told_links(causes: Sequence[Cause | Driver]) -> Iterator[tuple[str, str]]:
    for cause in causes:
        yield from ((cause.features[0], driver.features[0]) for driver in cause.upstream)
        yield from told_links(cause.upstream)


def score(seed: int, links: int) -> Counter[str]:
    """A link that skips a step counts as false."""
    table, names = chain(seed, links)
    (defect,) = find_causes(assemble(cases.history_of(table)), Options(method="select-k-best"))
    told, true = set(told_links(defect.causes)), set(pairwise(names))
    return Counter(planted=len(true), found=len(told & true), told=len(told), false=len(told - true))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=60, help="lines for each length of chain")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    with threadpool_limits(1):
        for links in (1, 2, 3):
            row = sum((score(seed, links) for seed in seeds), Counter[str]())
            found, false = f"{row['found']} of {row['planted']}", f"{row['false']} of {row['told']}"
            print(f"chains of {links}: {found} links found (target 90%), {false} false (5%)", flush=True)


if __name__ == "__main__":
    main()

"""Causes in components: how many are found, how many are false, and what more components cost.

python -m benchmarks.components [--seeds 60]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.causes.components import bad_batches, findings_in_own_time
from analysis.causes.defects import ONE_LOOK
from analysis.options import Options
from analysis.parts.dataset import dataset
from benchmarks.motors import CODE, PARTS_PER_LOT, Motors
from scrapwatch.engine.jobs import analyse_window
from scrapwatch.engine.line_report import LineReport
from scrapwatch.engine.windows import read_job
from scrapwatch.settings import Settings
from storage.database import Database
from storage.record import OK, Component, Record
from storage.row import row_of
from storage.writer import WriteBatch, Writer

FIRST_SEED = 1000  # the tests use lower ones
BATCH = 400


def bad_carrier(plant: Motors) -> str:
    plant.harm("cores", plant.values["cores"]["carrier"] == "3", 0.05)
    return "stator/core/carrier"


def bad_lot(plant: Motors) -> str:
    plant.harm("stators", plant.values["stators"]["lot"] == str(plant.rng.integers(plant.parts // PARTS_PER_LOT)), 0.15)
    return "stator/lot"


def unmarked_batch(plant: Motors) -> None:
    """No recorded value has a part in it, so each one that is named is false."""
    first = plant.rng.integers(plant.parts - BATCH)
    plant.harm("stators", np.isin(np.arange(plant.parts), range(first, first + BATCH)), 0.15)


def healthy(plant: Motors) -> None:
    """The components drift, and harm nothing."""
    plant.failed |= plant.rng.random(plant.parts) < 0.01


def score(seed: int, plant_cause: Callable[[Motors], str | None]) -> Counter[str]:
    cause = plant_cause(plant := Motors(seed))
    data, counts = dataset(plant.motors(), CODE, Options()), Counter(batch=0)
    for order, own in (("own", data), ("assembly", replace(data, assemblies=None))):
        findings = findings_in_own_time(own, ONE_LOOK)
        counts.update(f"{order} found {one.evidence}" for one in findings if cause in one.features)
        counts.update({f"{order} false {one.evidence}" for one in findings if cause not in one.features})
    return counts + Counter(batch=any("a stator that" in told for told in bad_batches(data)))


def window_seconds(motors: int, roles: int) -> float:
    """CPU time to read and analyse one window, from the database."""
    rng, start, records = np.random.default_rng(0), Motors(0, 1).histories()["cores"].sheets[""].records["time"][0], []
    taken = [rng.permutation(motors) for _ in range(roles)]
    for at in range(motors):
        time_made = (start + at * timedelta(days=10) / motors).to_pydatetime()
        for role in range(roles):
            values = {f"x{n}": value for n, value in enumerate(rng.normal(size=10).tolist())}
            records.append(Record(line=f"c{role}", part=f"C{at}", time=time_made, values=values, result=OK))
        named = {f"c{role}": Component(f"c{role}", f"C{own[at]}") for role, own in enumerate(taken)}
        result, built = CODE if rng.random() < 0.01 else OK, time_made + timedelta(days=10)
        records.append(Record(line="motors", part=f"M{at}", time=built, components=named, result=result))
    end = records[-1].time
    with TemporaryDirectory() as folder, Database(Path(folder)) as database:
        Writer(database).append(WriteBatch([*map(row_of, records)]), end)
        began = time.process_time()
        analyse_window(LineReport(), read_job(database, Settings(), "motors", end)[1])
        return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=60, help="plants for each story")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    with threadpool_limits(1):
        for story in (bad_carrier, bad_lot, unmarked_batch, healthy):
            row = sum((score(seed, story) for seed in seeds), Counter[str]())
            print(
                f"{story.__name__.replace('_', ' ')}, of {len(seeds)} runs; a stretch of stators told in {row['batch']}"
            )
            for order in ("own", "assembly"):
                kinds = (f"{what} {how}" for what in ("found", "false") for how in ("strong", "time-linked"))
                print(
                    f"  in {order} order:", ", ".join(f"{kind} {row[f'{order} {kind}']}" for kind in kinds), flush=True
                )
        window_seconds(1000, 1)  # loads the libraries
        base = window_seconds(10_000, 1)
        for what, size in (("parts and components", (100_000, 1)), ("components in each part", (10_000, 10))):
            print(f"ten times the {what}: {window_seconds(*size) / base:.1f} times the CPU (target: about 10 at most)")


if __name__ == "__main__":
    main()

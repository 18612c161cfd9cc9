"""Every failure of a code, with good parts that were checked at about the same time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.parts.dataset import Dataset
from analysis.parts.when import CLOCK_FEATURES

BLOCK = 256  # parts in a row that count as made at about the same time
GOOD_PARTS = 10_000  # in all, within the bounds below
GOOD_PER_FAILURE = (4, 40)
DISTINCT_ROWS = 100  # how many times more combinations of values than parts there must be for a repeat to be a copy


@dataclass(frozen=True)
class CaseControlSample:
    """Only blocks with both failed and good parts are in it: the others compare nothing."""

    rows: np.ndarray  # in the data set
    features: pd.DataFrame
    failed: np.ndarray
    block: np.ndarray  # of each row, from 0 without gaps
    starts: np.ndarray  # each block's first row in the data set, and last the size of the data set


def blocks_of(parts: int) -> np.ndarray:
    """Counted back from the newest part, so that the block that matters most is full."""
    return (np.arange(parts) + -parts % BLOCK) // BLOCK


def sample_of(data: Dataset) -> CaseControlSample:
    failed, blocks = data.failed, blocks_of(len(data.failed))
    parts = np.bincount(blocks)
    failures = np.bincount(blocks[failed], minlength=len(parts))
    ratio = np.clip(GOOD_PARTS / max(failed.sum(), 1), *GOOD_PER_FAILURE)
    drawn = np.random.default_rng(0).random(len(failed)) < (ratio * failures / (parts - failures).clip(1)).repeat(parts)
    mixed = np.bincount(blocks[drawn & ~failed], minlength=len(parts)) > 0
    rows = np.flatnonzero((failed | drawn) & mixed.repeat(parts))
    starts = np.searchsorted(blocks, np.flatnonzero(mixed))
    return CaseControlSample(
        rows=rows,
        features=data.features.take(rows),
        failed=failed[rows],
        block=(np.cumsum(mixed) - 1)[blocks[rows]],
        starts=np.r_[0, starts[1:], len(failed)],
    )


def copies(sample: CaseControlSample) -> float:
    """How many times over the file holds the average failure, in different blocks: a copy is no new evidence.

    Copies that lie side by side, such as the cavities of one shot, are left to the sliding test.
    """
    failures = sample.features.drop(columns=CLOCK_FEATURES, errors="ignore")[sample.failed]
    combinations = 0.0
    for _, column in failures.items():
        combinations -= np.log(np.sum((np.bincount(pd.factorize(column)[0] + 1) / len(column)) ** 2))
        if combinations > np.log(DISTINCT_ROWS * len(failures)):
            break
    else:
        return 1.0
    seen = pd.DataFrame(
        {"row": pd.util.hash_pandas_object(failures, index=False), "block": sample.block[sample.failed]}
    )
    return float(np.median(seen.groupby("row")["block"].transform("nunique")))

"""The change in each code's rate, with an interval that allows for drift, and the part of it that is product mix."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analysis.contrast.blocks import Blocks
from analysis.contrast.results import Mix, RateChange
from analysis.parts.history import CODE_SEPARATOR, OK

ALPHA = 0.05
MOST_CODES = 20  # the commonest are told singly
MOST_PRODUCTS = 200
FEWEST_PARTS = 20  # of a product, for a rate to go by


def rate_changes(
    result: pd.Series, these: np.ndarray, seconds: np.ndarray, products: pd.DataFrame
) -> tuple[RateChange, ...]:
    """For any code, then for each. Every part has a result, and they are in order of time."""
    if these.all() or not these.any():
        return ()
    outcome, outcomes = pd.factorize(result)
    places: dict[str, list[int]] = {}
    for at, text in enumerate(outcomes):
        for code in set(text.split(CODE_SEPARATOR)) - {OK}:
            places.setdefault(code, []).append(at)
    counts = np.bincount(outcome)
    commonest = sorted(places, key=lambda code: (-counts[places[code]].sum(), code))[:MOST_CODES]
    failing: dict[str | None, np.ndarray] = {
        code: np.isin(np.arange(len(outcomes)), places[code]) for code in commonest
    }
    if len(failing) != 1:
        failing = {None: np.asarray(outcomes != OK), **failing}

    blocks, mixes = Blocks(these, seconds), _products(products, these)
    return tuple(_change(code, fails[outcome], these, blocks, mixes) for code, fails in failing.items())


def _change(
    code: str | None, failed: np.ndarray, these: np.ndarray, blocks: Blocks, mixes: dict[str, np.ndarray]
) -> RateChange:
    own, other = (int(np.count_nonzero(failed & side)) for side in (these, ~these))
    parts = int(these.sum()), int((~these).sum())
    change = own / parts[0] - other / parts[1]
    if interval := blocks.interval(failed.astype(float), ALPHA, _newcombe((own, other), parts)):
        middle, half = _wilson((own, other), parts)
        # Whatever drifted, the change cannot have added more scrap than these had.
        interval = max(interval[0], -1.0), min(interval[1], float(middle[0] + half[0]))
    mix = max((Mix(name, _mix(cells, failed)) for name, cells in mixes.items()), key=_size, default=None)
    return RateChange(code=code, failed=(own, other), parts=parts, change=change, interval=interval, mix=mix)


def _size(mix: Mix) -> float:
    return abs(mix.change)


def _newcombe(failed: tuple[int, int], parts: tuple[int, int]) -> tuple[float, float]:
    """From the two Wilson intervals (Newcombe, Statistics in Medicine 17, 1998, method 10)."""
    share, (middle, half) = np.divide(failed, parts), _wilson(failed, parts)
    down, up, change = share - (middle - half), middle + half - share, share[0] - share[1]
    return float(change - np.hypot(down[0], up[1])), float(change + np.hypot(up[0], down[1]))


def _wilson(failed: tuple[int, int], parts: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each side's interval, as its middle and half its width."""
    z, size, share = ndtri(1 - ALPHA / 2), np.array(parts), np.divide(failed, parts)
    return (share * size + z**2 / 2) / (size + z**2), z * np.sqrt(share * (1 - share) * size + z**2 / 4) / (size + z**2)


def _products(columns: pd.DataFrame, these: np.ndarray) -> dict[str, np.ndarray]:
    """For each column that can be a mix, each part's cell: twice its level, plus 1 among those."""
    found = {}
    for name, column in columns.items():
        level, levels = pd.factorize(column, use_na_sentinel=False)
        if 1 < len(levels) <= min(MOST_PRODUCTS, len(these) / FEWEST_PARTS):
            cells = 2 * level + ~these
            if np.bincount(cells, minlength=2 * len(levels)).reshape(-1, 2).all(axis=1).any():
                found[str(name)] = cells
    return found


def _mix(cells: np.ndarray, failed: np.ndarray) -> float:
    """Direct standardisation. A product that those hardly have is taken at its rate on both sides together."""
    size = cells.max() // 2 * 2 + 2
    parts, failures = (np.bincount(own, minlength=size).reshape(-1, 2).T for own in (cells, cells[failed]))
    known = parts[1] >= FEWEST_PARTS
    rates = np.where(known, failures[1], failures.sum(axis=0)) / np.where(known, parts[1], parts.sum(axis=0))
    return float((parts[0] / parts[0].sum() - parts[1] / parts[1].sum()) @ rates)

"""Rows without times. How they were typed or sorted says nothing about the process, and must not change the answer."""

import numpy as np
import pandas as pd

from analysis.quality.columns import MANY_VALUES

WANDERING = 0.5  # a correlation between neighbouring rows
WANDERING_SHARE = 0.75  # of the features


def shuffled(x: np.ndarray, y: np.ndarray, groups: pd.Series | None) -> np.ndarray:
    """The rows' places in a random order that depends on their values alone. A group's rows stay together."""
    group = np.zeros(len(y)) if groups is None else pd.factorize(groups, sort=True)[0]
    ranks = pd.DataFrame(np.column_stack([y, x, group])).rank(method="dense").to_numpy()
    places = np.random.default_rng(0).permutation(np.lexsort(ranks.T))
    return places[np.argsort(group[places], kind="stable")]


def is_log(x: np.ndarray, owner: np.ndarray, y: np.ndarray) -> bool:
    """Nearly every feature wanders from row to row, beyond what settings or sorting explain.

    Such rows were recorded one after another. Shuffled, each would be tested beside its near twins, and any
    drifting sensor would seem to predict a drifting measure.
    """
    first = ~pd.DataFrame(x).duplicated().to_numpy()
    ranks = pd.DataFrame(np.column_stack([x, y])[first]).rank()
    many = ranks.nunique().to_numpy() >= MANY_VALUES
    in_order = np.array([own.is_monotonic_increasing or own.is_monotonic_decreasing for _, own in ranks.items()])
    planned = ranks.to_numpy()[:, ~many | in_order] / len(ranks)
    if not (free := (many & ~in_order)[:-1]).any():
        return False
    plan = np.column_stack([np.ones(len(ranks)), planned, planned**2])
    rest = ranks.to_numpy()[:, :-1][:, free]
    rest = rest - plan @ np.linalg.lstsq(plan, rest)[0]
    wandering = (rest[1:] * rest[:-1]).sum(axis=0) > WANDERING * (rest**2).sum(axis=0) + 1e-6
    return bool(wandering.sum() >= WANDERING_SHARE * (owner.max() + 1 - in_order[:-1][many[:-1]].sum()))

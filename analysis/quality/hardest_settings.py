"""Roughness jumps with the feed, which is no wear. So readings are restated for the hardest settings in use."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from analysis.quality.tool_changes import Tool
from analysis.summary_versions import is_bookkeeping

MAX_LEVELS = 8
RECENT_PARTS = 100
ALPHA = 0.001  # for all settings together


def at_hardest_settings(
    readings: np.ndarray, features: pd.DataFrame, tools: list[Tool], sign: int
) -> tuple[np.ndarray, dict[str, str]]:
    """The first row of `readings` is measured. `sign` is 1 where high values are bad. Also returns those settings."""
    life, age = np.full(len(features), -1), np.zeros(len(features))
    for number, tool in enumerate(tools):
        life[tool.rows], age[tool.rows] = number, tool.age / max(tool.age[-1], 1)
    rows = np.flatnonzero(np.isfinite(readings[0]) & (life >= 0))
    settings = {
        name: pd.get_dummies(column, dtype=float).to_numpy()
        for name, column in features.loc[:, features.iloc[rows].nunique().between(2, MAX_LEVELS)].items()
        if not is_bookkeeping(name) and column.nunique() <= MAX_LEVELS
    }
    if not settings:
        return readings, {}
    # Settings scale a roughness, and shift a diameter, for which the logarithm changes nothing.
    scaled = bool(np.nanmin(readings) > 0)
    values = np.log(readings) if scaled else readings
    each = pd.get_dummies(life[rows], dtype=float).to_numpy()
    base = np.hstack([each, each * age[rows, None], age[rows, None] ** 2])
    chosen = _telling(values[0, rows], base, {name: levels[rows] for name, levels in settings.items()})
    if not chosen:
        return readings, {}
    design = np.hstack([settings[name] for name in chosen])
    effects = design @ np.linalg.lstsq(np.hstack([base, design[rows]]), values[0, rows])[0][base.shape[1] :]
    # A level that no measured part had has an unknown effect.
    known = features[chosen].notna().all(axis=1).to_numpy() & ~design[:, ~design[rows].any(axis=0)].any(axis=1)
    if not len(recent := np.flatnonzero(known)[-RECENT_PARTS:]):
        return readings, {}
    hardest = recent[(sign * effects[recent]).argmax()]
    restated = np.where(known, values - effects + effects[hardest], np.nan)
    levels = features[chosen].iloc[hardest]
    words = {name: level if isinstance(level, str) else f"{level:g}" for name, level in levels.items()}
    return np.exp(restated) if scaled else restated, words


def _telling(values: np.ndarray, base: np.ndarray, settings: dict[str, np.ndarray]) -> list[str]:
    """Forward selection by the F test."""

    def fit(design: np.ndarray) -> tuple[float, int]:
        weights, _, rank, _ = np.linalg.lstsq(design, values)
        return float(((design @ weights - values) ** 2).sum()) + 1e-18, len(values) - int(rank)

    def p_value(name: str) -> float:
        error, freedom = fit(np.hstack([base, settings[name]]))
        spent = free - freedom
        return float(fdtrc(spent, freedom, max(left - error, 0) / spent / (error / freedom))) if spent * freedom else 1

    chosen: list[str] = []
    while others := [name for name in settings if name not in chosen]:
        left, free = fit(base)
        if p_value(best := min(others, key=p_value)) >= ALPHA / len(settings):
            break
        chosen.append(best)
        base = np.hstack([base, settings[best]])
    return chosen

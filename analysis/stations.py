"""Notices a station that has gone silent, or repeats itself, while its line runs on."""

import numpy as np
import pandas as pd
from msgspec import Struct

from analysis.parts.assembly import Parts
from analysis.parts.history import WHOLE_PART

FEWEST_PARTS = 50
FEWEST_REPEATS = 30
MARGIN = 3  # times the longest that the station has ever been so before
SHORTEST_SILENCE = pd.Timedelta(hours=1)
RECENT_PARTS = 20_000
SAMPLED_FEATURES = 50


class StationHealth(Struct, frozen=True):
    station: str
    silent: bool
    frozen: bool


def station_health(parts: Parts, delays: dict[str, float]) -> tuple[StationHealth, ...]:
    """`delays` holds how many seconds each station's records have been known to lag behind the line's."""
    features: dict[str, list[str]] = {station: [] for station in parts.visits if station != WHOLE_PART}
    for name, station in parts.stations.items():
        prefix = name.partition(".")[0] if "." in name else WHOLE_PART
        if station := station or prefix:
            features.setdefault(station, []).append(name)
    health = []
    for station, names in sorted(features.items()):
        values = parts.features[names[:SAMPLED_FEATURES]]
        times = parts.visits[station] if station in parts.visits else parts.time.where(values.notna().any(axis=1))
        # From before it last spoke, or a long silence would end its own alert.
        recent = slice(max((times.last_valid_index() or 0) - RECENT_PARTS, 0), None)
        values, times = values.iloc[recent], times.iloc[recent]
        silent = _silent(times, parts.time.iloc[recent], delays.get(station, 0.0))
        health.append(StationHealth(station, silent, _frozen(values[times.notna()].select_dtypes("number"))))
    return tuple(health)


def _silent(visits: pd.Series, starts: pd.Series, delay_seconds: float) -> bool:
    """Counted in parts started since the station last spoke, so that a stopped line silences nobody."""
    seen = np.flatnonzero(visits.notna())
    if len(seen) < FEWEST_PARTS:
        return False
    missed = len(starts) - starts.searchsorted(visits.max(), side="right")
    # A station for one variant is rightly quiet while others run; its earlier pauses say for how long.
    longest_pause = max(np.diff(seen).max(), seen[0])
    in_passage = (starts.searchsorted(visits.iloc[seen]) - seen).max()
    if missed <= max(FEWEST_PARTS, MARGIN * longest_pause, MARGIN * in_passage):
        return False
    running_for = starts.iloc[-1] - starts.iloc[-missed]
    return bool(running_for > SHORTEST_SILENCE + pd.Timedelta(seconds=delay_seconds))


def _frozen(numbers: pd.DataFrame) -> bool:
    """Every number repeats, where some number used to change from almost each part to the next."""
    if len(numbers) < FEWEST_PARTS + FEWEST_REPEATS:
        return False
    changes = np.flatnonzero((numbers.ffill().diff().abs() > 0).any(axis=1))
    if len(changes) < FEWEST_PARTS:
        return False
    return bool(len(numbers) - changes[-1] > max(FEWEST_REPEATS, MARGIN * np.diff(changes).max()))

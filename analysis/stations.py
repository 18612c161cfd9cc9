"""A line's stations: which one a feature belongs to, and whether one has gone silent or repeats itself."""

import re
from collections.abc import Collection, Mapping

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
# "Max. force", "Temp.1" and "Gap [0.1 mm]" name no station.
DOTTED = re.compile(r"([^.\[(]+)\.(?!\s|\d+$|$)")
# "Station5_mp_89", "OP 20A force" and "L3_S29_F3348" do. "S1_temp" may be a sensor.
NUMBERED = re.compile(
    r"((?:l(?:ine)?\d+[ _-](?:s|stn?|station|op)|stn?|station|op)[ _-]?\d+[a-z]?)[ _:-]", re.IGNORECASE
)


def stations_of(
    recorded: Mapping[str, str], named: Collection[str] = (), pattern: str | None = None, *, any_dot: bool = False
) -> dict[str, str]:
    """The station of each feature, or WHOLE_PART where nothing says. `recorded` holds those that its records give.

    Records count first, then the user's `pattern`, then the `named` stations, then the way that the name is written.
    Unless `any_dot` will do, a few dots among plain names are taken for abbreviations.
    """
    loose = [name for name, station in recorded.items() if station == WHOLE_PART]
    numbered = {name: match[1] for name in loose if (match := NUMBERED.match(name))}
    found = {name: match[1] for name in loose if (match := DOTTED.match(name))} | numbered
    if 2 * len(found) < len(loose) and not any_dot:
        found = numbered
    if len({*found.values(), *named}) < 2 and not any_dot:
        found = {}
    for station in sorted(named, key=len):
        found |= {name: station for name in loose if name.startswith((f"{station}.", f"{station}_"))}
    found |= by_pattern(loose, pattern)
    return {name: found.get(name, station) for name, station in recorded.items()}


def by_pattern(features: Collection[str], pattern: str | None) -> dict[str, str]:
    """The station is what the pattern's first group finds in a name, or without a group the whole of what it finds."""
    matches = ((name, re.search(pattern, name)) for name in features) if pattern else ()
    return {name: station for name, match in matches if match and (station := match[min(match.re.groups, 1)])}


def without_station(feature: str) -> str:
    """`Station5_gap` is the station's `gap`."""
    match = NUMBERED.match(feature) or DOTTED.match(feature)
    return feature[match.end() :] if match else feature


def natural(name: str) -> list[str | int]:
    """Sorts st2 before st10."""
    return [int(piece) if at % 2 else piece.casefold() for at, piece in enumerate(re.split(r"(\d+)", name))]


class StationHealth(Struct, frozen=True):
    station: str
    silent: bool
    frozen: bool


def station_health(parts: Parts, delays: dict[str, float], pattern: str | None = None) -> tuple[StationHealth, ...]:
    """`delays` holds how many seconds each station's records have been known to lag behind the line's."""
    features: dict[str, list[str]] = {station: [] for station in parts.own_stations}
    for name, station in stations_of(parts.sent, pattern=pattern, any_dot=True).items():
        if station != WHOLE_PART:
            features.setdefault(station, []).append(name)
    health = []
    for station, names in sorted(features.items(), key=lambda own: natural(own[0])):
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

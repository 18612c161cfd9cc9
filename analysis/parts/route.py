"""The order of a line's stations, and where along it each error code is raised."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from analysis.columns import moments, some
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.history import WHOLE_PART
from analysis.parts.leaks import Gaps
from analysis.parts.verdicts import Verdicts
from analysis.stations import natural, stations_of

VISIT_SAMPLE = 2000


@dataclass(frozen=True)
class Route:
    stations: Mapping[str, str]  # of each feature; WHOLE_PART where nothing says
    steps: Mapping[str, float]  # each station's place; stations share one where their order is unknown
    checks: Mapping[str, tuple[str, ...]]  # for each code, the stations that may raise it, all at one step

    def step(self, code: str) -> float | None:
        return self.steps[self.checks[code][0]] if self.checks[code] else None


def find_route(parts: Parts, verdicts: Verdicts, gaps: Mapping[str, Gaps], options: Options) -> Route:
    """Settings count first, then the records' times, then what failed parts lack, then the stations' names."""
    named = {*options.stations, *options.checks.values(), *parts.own_stations} - {WHOLE_PART}
    sent = stations_of(parts.sent, named, options.station_pattern)
    of_feature = np.array([sent.get(name) for name in parts.features], dtype=object)
    members = {name: of_feature == name for name in sorted({*named, *sent.values()} - {WHOLE_PART}, key=natural)}

    reached, missed = {}, {}
    for code, gap in gaps.items():
        lacked, read = gap.lacked, gap.read
        reached[code] = {name for name, own in members.items() if read[own].sum() > lacked[own].sum()}
        missed[code] = {name for name, own in members.items() if (lacked & gap.usual)[own].sum() > read[own].sum()}
    steps = _steps(list(members), _timed_order(parts), reached, missed, options.stations)

    checks: dict[str, tuple[str, ...]] = {}
    for code in gaps:
        if stated := [options.checks[code]] if code in options.checks else verdicts.raising(code):
            checks[code] = (stated[0],)
        else:
            last = max((steps[name] for name in reached[code]), default=None)
            checks[code] = tuple(name for name in members if name in reached[code] and steps[name] == last)
    # A component's stations come just before the one that builds it in.
    built_in = {name: steps.get(at, 0) - 1 + along for name, (at, along) in parts.components.places.items()}
    return Route({**parts.stations, **sent}, built_in | steps, checks)


def station_order(parts: Parts) -> tuple[dict[str, str], dict[str, int]]:
    """Each feature's station, and the steps of the line's own stations by times and names alone."""
    sent = stations_of(parts.sent, parts.own_stations)
    names = sorted({*parts.own_stations, *sent.values()} - {WHOLE_PART}, key=natural)
    return {**parts.stations, **sent}, _steps(names, _timed_order(parts), {}, {}, ())


def _timed_order(parts: Parts) -> list[tuple[str, str]]:
    """The pairs of stations where most parts that saw both saw the first one first."""
    visits = {name: moments(parts.visits[name]) for name in parts.own_stations}
    pairs = []
    for first, times in visits.items():
        rows = some(np.flatnonzero(~np.isnat(times)), VISIT_SAMPLE)
        for second, others in visits.items():
            both = np.count_nonzero(~np.isnat(others[rows]))
            if 2 * np.count_nonzero(times[rows] < others[rows]) > both:
                pairs.append((first, second))
    return pairs


def _steps(
    names: list[str],
    timed: list[tuple[str, str]],
    reached: Mapping[str, set[str]],
    missed: Mapping[str, set[str]],
    stated: tuple[str, ...],
) -> dict[str, int]:
    place = {name: at for at, name in enumerate(names)}
    before = np.eye(len(names), dtype=bool)

    def accept(pairs: Iterable[tuple[str, str]]) -> None:
        """Take each pair, with all that follows from it, unless better evidence said the opposite."""
        for first, second in pairs:
            if not before[place[second], place[first]] and not before[place[first], place[second]]:
                before[np.ix_(before[:, place[first]], before[place[second]])] = True

    sorted_out = sorted({(had, lacked) for code in reached for had in reached[code] for lacked in missed[code]})
    accept(pairwise(stated))
    accept(timed)
    accept(sorted_out)
    # Names such as "temp.max" or "winding.gap" have an alphabetical order that means nothing, unless the data agree.
    numbered = all(re.search(r"\d", name) for name in names)
    if not np.tril(before, -1).any() and (numbered or sorted_out):
        accept(pairwise(names))
    return {name: int(before[:, place[name]].sum()) for name in names}

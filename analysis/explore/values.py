"""One feature against the verdict: how its values spread, where scrap is lowest, and how well it keeps its limits."""

from itertools import combinations

import numpy as np
from msgspec import Struct

from analysis.causes.rates import difference, rate, run_size
from analysis.columns import some
from analysis.findings import Rate
from analysis.quality.options import Measure

RANGES, FEW_VALUES, BARS = 10, 15, 40
TAILS = (0.002, 0.02, 0.98, 0.998)  # the worst values are often rare, and would be lost in a tenth
SMALLEST_SHARE = 0.15  # of the parts: nobody can run a line in a narrower range
ALPHA = 0.05
STRETCHES = 20  # of neighbours in time
FEWEST_READINGS = 30
D2 = 1.128  # the mean difference of two normal values, in standard deviations
GLANCE = 20_000  # values that are enough to place round edges by


class BestRange(Struct, frozen=True, kw_only=True):
    low: float | None  # from this value on
    high: float | None  # and below this one
    inside: Rate
    outside: Rate
    steady: bool  # it holds among parts that were made at about the same time


class Capability(Struct, frozen=True, kw_only=True):
    lower: float | None
    upper: float | None
    outside: int
    cp: float | None
    cpk: float | None
    pp: float | None
    ppk: float | None


def glance(values: np.ndarray) -> np.ndarray:
    return np.sort(values[some(np.arange(len(values)), GLANCE)])


def range_edges(ordered: np.ndarray) -> np.ndarray:
    """Round numbers that part these values into tenths and tails; or into the values themselves, where they are few."""
    if len(distinct := np.unique(ordered)) <= FEW_VALUES:
        return distinct[1:]
    tails = [own for own in TAILS if min(own, 1 - own) * len(ordered) >= FEWEST_READINGS]
    edges = np.unique(np.quantile(ordered, [*np.arange(1, RANGES) / RANGES, *tails], method="lower"))
    edges = np.unique(np.append(edges, distinct[distinct > edges[-1]][:1])) if len(edges) < 3 else edges
    if len(edges) > 1:
        edges = np.unique(edges.round(-int(np.floor(np.log10(np.diff(edges).min())))))
    return edges[edges > ordered[0]] + 0.0  # no minus zero


def bar_edges(ordered: np.ndarray) -> np.ndarray:
    """Of a histogram: a round width, no finer than the readings. Stray values would squeeze the rest into one bar."""
    distinct = np.unique(ordered)
    low, high = np.quantile(ordered, [0.001, 0.999], method="nearest")
    width = max((high - low) / BARS, np.diff(distinct).min() * 0.999 if len(distinct) > 1 else 1, abs(high) * 1e-12)
    power = int(np.floor(np.log10(width)))
    width = next(own for factor in (1, 2, 5, 10) if (own := factor * 10.0**power) >= width)
    return (np.arange(np.floor(low / width + 1e-6), np.floor(high / width + 1e-6) + 2) * width).round(-power)


def best_range(place: np.ndarray, failed: np.ndarray, edges: np.ndarray) -> BestRange | None:
    """The run of ranges whose parts fail least, where chance does not explain that. The parts are in order of time."""
    parts, failures = (np.r_[0, np.bincount(own, minlength=len(edges) + 1).cumsum()] for own in (place, place[failed]))
    first, last = np.array(list(combinations(range(len(parts)), 2))).T
    size, count = parts[last] - parts[first], failures[last] - failures[first]
    gain = difference(failures[-1] - count, parts[-1] - size, count, size) * (size >= SMALLEST_SHARE * parts[-1])
    best, cluster = gain.argmax(), run_size(failed)
    if gain[best] / cluster <= np.log(len(gain) / ALPHA) - 1:
        return None
    bounds = [None, *edges.tolist(), None]
    return BestRange(
        low=bounds[first[best]],
        high=bounds[last[best]],
        inside=rate(count[best], size[best]),
        outside=rate(failures[-1] - count[best], parts[-1] - size[best]),
        steady=_holds_among_neighbours((place >= first[best]) & (place < last[best]), failed, cluster),
    )


def _holds_among_neighbours(inside: np.ndarray, failed: np.ndarray, cluster: float) -> bool:
    """The Cochran-Mantel-Haenszel test, at three standard deviations, with stretches of time as strata."""
    starts = np.unique(np.arange(STRETCHES) * len(inside) // STRETCHES)
    size = np.diff([*starts, len(inside)])
    within, failures, both = (np.add.reduceat(own, starts, dtype=float) for own in (inside, failed, inside & failed))
    variance = within * (size - within) * failures * (size - failures) / (size**2 * np.maximum(size - 1, 1))
    return bool(np.sum(within * failures / size - both) > 3 * np.sqrt(cluster * variance.sum()))


def capability(values: np.ndarray, limits: Measure) -> Capability:
    """`values` are in order of time. Cp and Cpk take the spread from one part to the next; Pp and Ppk that of all."""
    lower, upper = limits.lower, limits.upper
    outside = np.count_nonzero(values < (-np.inf if lower is None else lower))
    outside += np.count_nonzero(values > (np.inf if upper is None else upper))

    def indices(deviation: float) -> tuple[float | None, float | None]:
        mean = float(values.mean())
        room = min(np.inf if lower is None else mean - lower, np.inf if upper is None else upper - mean)
        return None if lower is None or upper is None else (upper - lower) / (6 * deviation), room / (3 * deviation)

    cp = cpk = pp = ppk = None
    if len(values) >= FEWEST_READINGS and (moving := float(np.abs(np.diff(values)).mean())):
        (cp, cpk), (pp, ppk) = indices(moving / D2), indices(float(values.std(ddof=1)))
    return Capability(lower=lower, upper=upper, outside=int(outside), cp=cp, cpk=cpk, pp=pp, ppk=ppk)

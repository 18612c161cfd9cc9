"""When failures without a known cause happened. An engineer may know what the records do not: a start-up, a repair."""

import numpy as np

from analysis.causes import wording
from analysis.causes.describe import place_of
from analysis.causes.rates import difference, rate_of, run_size
from analysis.parts.dataset import FEWEST_FAILURES, Dataset

ENDS = 100  # failures that are tried as the first and the last of the stretch
LEAST_LOG_RATIO = 5.0  # of log-likelihood, beyond the cost of choosing among the stretches
HALF = 0.5  # at least so many of the failures lie in the stretch
THICKER = 3.0  # times the failure rate elsewhere


def burst_of(data: Dataset) -> str | None:
    """The stretch that holds most of the failures, if one stands out."""
    at, parts = np.flatnonzero(data.failed), len(data.failed)
    if len(at) < FEWEST_FAILURES:
        return None
    ends = np.unique(np.linspace(0, len(at) - 1, ENDS).astype(int))
    first, last = (ends[own] for own in np.triu_indices(len(ends), 1))
    failed, size = last - first + 1, at[last] - at[first] + 1
    gains = difference(failed, size, len(at) - failed, parts - size) * (failed >= HALF * len(at))
    start, stop = at[first[gains.argmax()]], at[last[gains.argmax()]] + 1
    own, others = rate_of(data.failed[start:stop]), rate_of(np.r_[data.failed[:start], data.failed[stop:]])
    # Runs inside the stretch make it less surprising. One long run is the very thing to tell.
    cluster_size = min(run_size(data.failed), np.sqrt(len(at)))
    if gains.max() / cluster_size < LEAST_LOG_RATIO + np.log(len(at)) or own.share < THICKER * others.share:
        return None
    return (
        f"from {place_of(data, start)} to {place_of(data, stop - 1)}, {wording.counts(own)} failed, "
        f"against {wording.counts(others)} elsewhere"
    )

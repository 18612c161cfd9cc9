"""Whether a predictor still fits, by a CUSUM of the measurements that fall outside their 90% intervals."""

import math
from collections.abc import Sequence

FITTING, BROKEN = 0.15, 0.7  # shares of misses; an interval from a few dozen parts misses more than one in ten
EVIDENCE = 7.0  # a log likelihood ratio: five misses in a row reach it, and seven hits take it back


def misfit_parts(missed: Sequence[bool]) -> int:
    """How many of the newest measurements belong to a misfit that still lasts: 0 if it fits. The oldest comes first."""
    evidence, since, broken = 0.0, 0, False
    for at, miss in enumerate(missed):
        step = math.log(BROKEN / FITTING if miss else (1 - BROKEN) / (1 - FITTING))
        evidence = min(max(evidence + step, 0), EVIDENCE)
        if evidence == 0:
            since, broken = at + 1, False
        broken |= evidence == EVIDENCE
    return len(missed) - since if broken else 0

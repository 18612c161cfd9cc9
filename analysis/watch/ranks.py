"""Notices when one established cause significantly overtakes another."""

from datetime import datetime
from itertools import permutations

import numpy as np

from analysis.causes import wording
from analysis.causes.course import WALD_BOUND, Trail
from analysis.causes.rates import difference, run_size
from analysis.watch.ledger import Ledger
from analysis.watch.trail import row_at, time_at
from analysis.zones import moment

FEWEST_FAILURES = 10  # either side of the shift
SPLITS = 12


def tell_overtaking(ledger: Ledger, after: datetime | None, alpha: float) -> bool:
    """Among the parts since `after` and since both causes began, judged by failures that only one was exposed to."""
    pairs = list(permutations(ledger.open, 2))
    for riser, faller in pairs:
        up, down = (ledger.trails.of(own.cause.conditions, dated_by=riser.feature) for own in (riser, faller))
        shared = up.read & down.read
        shared[: max(row_at(up, time) for time in (after, riser.cause.since, faller.cause.since))] = False
        up, down = up[shared], down[shared]
        split = _split(up, down, np.log(len(pairs) * SPLITS / alpha))
        if split is None:
            continue
        was, now = ([_share(trail, rows) for trail in (up, down)] for rows in (slice(split), slice(split, None)))
        # A cause that merely ends gets its own event.
        lasts = down[split:].hurting(down.effect(0, split)).sum() > -WALD_BOUND
        if was[0] < was[1] and now[0] > now[1] and lasts:
            up_was, down_was, up_now, down_now = (wording.percent(share) for share in (*was, *now))
            sentence = (
                f"{riser.feature} has overtaken {faller.feature} since {moment(time_at(up, split))}: "
                f"from about {up_was} to {up_now} of code {riser.code}, "
                f"while {faller.feature} went from {down_was} to {down_now}"
            )
            ledger.announce("rank_shift", riser, sentence)
            return True
    return False


def _split(up: Trail, down: Trail, needed: float) -> int | None:
    telling = up.failed & (up.inside != down.inside)
    at = np.flatnonzero(telling)
    if len(at) < 2 * FEWEST_FAILURES:
        return None
    newest = np.unique(np.geomspace(FEWEST_FAILURES, len(at) - FEWEST_FAILURES, SPLITS).astype(int))
    own = np.cumsum(up.inside[at][::-1])
    evidence = difference(own[newest - 1], newest, own[-1] - own[newest - 1], len(at) - newest) / run_size(telling)
    return int(at[-newest[evidence.argmax()]]) if evidence.max() > needed - 2 else None  # 2: from ratio to tail


def _share(trail: Trail, rows: slice) -> float:
    """Of the failures in these rows, those that the bad values added."""
    inside, failed = trail.inside[rows], trail.failed[rows]
    added = failed[inside].sum() - inside.sum() * failed[~inside].sum() / max((~inside).sum(), 1)
    return float(max(added, 0) / max(failed.sum(), 1))

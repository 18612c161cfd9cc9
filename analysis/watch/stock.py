"""A cause in a component is over when its line no longer makes bad ones, and the stock of them is used up too.

Within a window such an exposure counts as ended, so that the search goes on past it. Between windows it runs.
"""

from datetime import datetime

import numpy as np
from msgspec.structs import replace

from analysis.columns import moments
from analysis.incident import Exposure
from analysis.watch import words
from analysis.watch.trail import Trails, between

LAST_SEEN = 20  # exposed parts, whose gaps show how long a lull may last
LONGER = 3  # times the longest of those gaps
FEWEST_AGAIN = 3  # failures that bring back a cause whose stock seemed used up


def as_made(exposure: Exposure, fresh: Exposure | None, now: datetime) -> Exposure:
    """At the start of a window. Each component that is built in dates it better, as `fresh` does."""
    if fresh is None or exposure.fixes:
        return replace(exposure, ended=now)
    return replace(
        exposure,
        **{name: getattr(fresh, name) for name in ("since", "until", "ended", "absence", "effect")},
        hold_from=min(exposure.hold_from, fresh.hold_from),
        hold_until=fresh.hold_until and max(exposure.hold_until or fresh.hold_until, fresh.hold_until),
    )


def as_built_in(exposure: Exposure, trails: Trails, now: datetime) -> Exposure:
    """At the end of a window. Another pallet of the same batch makes it run again."""
    if not (exposure.absence and exposure.ended) or exposure.values[0].feature not in trails.parts.components.paths:
        return exposure
    covered, data = trails.covered([exposure]), trails.data
    rows = np.flatnonzero(covered)[-LAST_SEEN:]
    # A batch that is built in unbroken has no gaps, and a few other parts do not prove it gone.
    if not len(rows) or len(covered) - rows[-1] > LONGER * max(np.diff(rows).max(initial=0), LAST_SEEN):
        return exposure
    fix = exposure.fix
    if exposure.ended == now:
        fix = replace(fix, state="waiting", sentence=words.STILL_BUILT_IN) if fix and fix.state == "verified" else fix
    elif (covered[data.rows] & data.failed & between(moments(data.time), exposure.ended, None)).sum() < FEWEST_AGAIN:
        return exposure
    elif fix:
        fix = replace(fix, state="reopened", sentence=words.BUILT_IN_AGAIN)
    return replace(exposure, ended=None, fixes=(*exposure.fixes[:-1], fix) if fix else ())

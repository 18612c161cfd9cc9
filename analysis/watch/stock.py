"""A cause in a component is over when its line no longer makes bad ones, and the stock of them is used up too.

Within a window such an exposure counts as ended, so that the search goes on past it. Between windows it runs.
"""

from datetime import datetime, timedelta

import numpy as np
from msgspec.structs import replace

from analysis.columns import moments
from analysis.incident import Exposure
from analysis.watch import words
from analysis.watch.trail import Trails, between

LAST_SEEN = 20  # exposed parts, whose gaps show how long a lull may last
LONGER = 3  # times the longest of those gaps
FEWEST_AGAIN = 3  # failures that bring back a cause whose stock seemed used up
OLDEST_STOCK = timedelta(days=30)  # before the first exposed component that has been built in


def untried(exposure: Exposure) -> Exposure | None:
    """The exposure as far as nothing speaks for the components with its values. None where that is no further.

    Only components that were built in date it. One pallet of a bad lot thus begins and ends with that pallet, while the
    rest of the lot waits in stock. A start or an end clears them only where such parts beyond it did well.
    """
    # A start that good parts have shown takes some of them into its margin.
    earlier = exposure.start is None and (exposure.since is None or exposure.hold_from >= exposure.since)
    if not earlier and exposure.absence != "rare":
        return None
    if earlier:
        exposure = replace(exposure, since=None, hold_from=exposure.hold_from - OLDEST_STOCK)
    if exposure.absence == "rare":
        fixed_at = exposure.fix and exposure.hold_until and max(exposure.fix.fixed_at, exposure.hold_until)
        exposure = replace(exposure, until=None, hold_until=fixed_at)
    return replace(exposure, held_values=exposure.conditions)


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

"""Which parts are through. A station's OK clears that station only, so a good part has as many as others got."""

from collections import Counter

import numpy as np

from analysis.parts.history import OK, WHOLE_PART
from analysis.parts.verdicts import Verdicts

AS_A_WHOLE = -1


def checks_cleared(verdicts: Verdicts) -> tuple[np.ndarray, np.ndarray]:
    """For each part, how many checks it passed without failing one, or `AS_A_WHOLE`; and whether it failed one."""
    ok = verdicts.saying(OK)
    scrapped = verdicts.parts_with(~ok)
    cleared = np.bincount(verdicts.row[ok], minlength=verdicts.parts) * ~scrapped
    return np.where(verdicts.parts_with(ok & verdicts.at(WHOLE_PART)), AS_A_WHOLE, cleared), scrapped


def tally(cleared: np.ndarray) -> Counter[int]:
    numbers, parts = np.unique(cleared[cleared != 0], return_counts=True)
    return Counter(dict(zip(numbers.tolist(), parts.tolist(), strict=True)))


def finished(verdicts: Verdicts, others: Counter[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """For each part, whether it passed all checks, and whether it failed one. `others` tallies the parts before."""
    cleared, scrapped = checks_cleared(verdicts)
    usual = tally(cleared) + (others or Counter())
    if usual[AS_A_WHOLE]:
        return (cleared == AS_A_WHOLE) & ~scrapped, scrapped
    return cleared >= (np.median(np.repeat([*usual], [*usual.values()])) if usual else 1), scrapped

"""Checks an engineer's fix against the parts made since."""

from datetime import datetime

import numpy as np

from analysis.causes import wording
from analysis.causes.course import LINGERS, PROOF, excess_shown, strongest_run
from analysis.causes.rates import rate, rate_of, run_size
from analysis.findings import Cause
from analysis.incident import FixCheck
from analysis.watch.trail import Trail, moment

VERIFIED = 5.0  # less than it takes to notice an end unprompted, since the moment is known
RETURNED = 9.0  # a verified fix is watched for weeks, so it gets many chances to look undone


def started(cause: Cause, fixed_at: datetime) -> FixCheck:
    return FixCheck(
        fixed_at=fixed_at, state="waiting", before=cause.exposed, after=rate(0, 0), parts_needed=0, sentence=""
    )


def checked(fix: FixCheck, trail: Trail, *, gone: bool) -> FixCheck:
    """`gone` says that the parts show the cause's end anyway. Parts already on the line at the fix do not count."""
    later = trail.made > moment(fix.fixed_at)
    weights = trail.support()[later]
    after, all_after = rate_of(trail.failed[later & trail.inside]), rate_of(trail.failed[later])
    before = f"against {wording.counts(fix.before)} before"
    counts = f"{wording.counts(after)} exposed parts failed since, {before}"
    left = excess_shown(trail.inside[later], trail.failed[later])
    if max(strongest_run(weights)[-1], left) > (RETURNED if fix.state == "verified" else PROOF):
        state, sentence = "reopened", f"The fix did not hold: {counts}"
    elif fix.state == "verified":
        return fix
    elif gone or (weights.sum() < -VERIFIED and left < LINGERS):
        unused = f"no part has been exposed since, and {wording.counts(all_after)} of all parts failed"
        state, sentence = "verified", f"Verified: {counts if after.parts or not all_after.parts else unused}"
    else:
        state, sentence = "waiting", f"Not verified yet: {counts}"
    needed = _parts_needed(trail, float(weights.sum())) if state == "waiting" else 0
    return FixCheck(
        fixed_at=fix.fixed_at,
        state=state,  # type: ignore[arg-type]
        before=fix.before,
        after=after,
        parts_needed=needed,
        sentence=sentence + f"; about {needed:,} more parts should tell" * bool(needed),
    )


def _parts_needed(trail: Trail, shown: float) -> int:
    """Of all parts through the check, if the fix worked."""
    effect = trail.effect
    base = float(np.clip(effect.others.share, 1e-6, 0.99))
    raised = base + (1 - base) * float(np.clip(effect.excess, 1e-6, 0.9))
    each = base * np.log(base / raised) + (1 - base) * np.log((1 - base) / (1 - raised))
    parts = (
        max(VERIFIED + shown, LINGERS / 2) * run_size(trail.failed & trail.inside) / max(each * effect.exposure, 1e-9)
    )
    return max(int(float(f"{parts:.2g}")), 1)

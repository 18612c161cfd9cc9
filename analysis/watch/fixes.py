"""Checks an engineer's fix against the parts that have passed the station since."""

from datetime import datetime

import numpy as np
from msgspec.structs import replace

from analysis.causes.course import WALD_BOUND, Trail, margin, with_usual
from analysis.causes.rates import rate, rate_of
from analysis.findings import Absence, Effect
from analysis.incident import Exposure, FixCheck, Mark
from analysis.watch import words
from analysis.watch.trail import row_after, row_at, time_at


def started(exposure: Exposure, mark: Mark) -> Exposure:
    fix = FixCheck(
        mark=mark.id,
        fixed_at=mark.at or mark.line_time,
        state="waiting",
        before=exposure.exposed,
        after=rate(0, 0),
        parts_needed=0,
        sentence=words.NOT_CHECKED,
    )
    return replace(exposure, fixes=(*exposure.fixes, fix))


def checked(exposure: Exposure, trail: Trail, now: datetime) -> Exposure:
    """Wald's test from the fix on, or from an earlier end. Where it is undecided, a later end counts too."""
    fix = exposure.fixes[-1]
    row = row_after(trail, min(fix.fixed_at, exposure.until or fix.fixed_at))
    earlier, later = trail[row_at(trail, exposure.onset) : row], trail[row:]
    before = rate_of(earlier.failed[earlier.inside]) if earlier.inside.any() else fix.before
    fix = replace(fix, before=before, after=rate_of(later.failed[later.inside]), parts_needed=0)
    effect = with_usual(trail[:row], exposure.effect)
    hurting, coming = (np.r_[0, np.cumsum(series)] for series in (later.hurting(effect), later.coming(effect)))
    present, scrapping = np.minimum(hurting, coming), later.scrapping(effect)
    absent = (hurting < -WALD_BOUND) | ((coming < -WALD_BOUND) & (scrapping < -WALD_BOUND))
    decided = int((absent | (present > WALD_BOUND)).argmax())
    failed = present[decided] > WALD_BOUND

    if absent[decided] or (exposure.ended and not failed):
        absence: Absence = exposure.absence or ("harmless" if hurting[decided] < -WALD_BOUND else "rare")
        sentence = words.fix_harmless(fix) if absence == "harmless" else words.fix_rare(fix, rate_of(later.failed))
        fix = replace(fix, state="verified", sentence=sentence)
        if not exposure.ended:
            # A fix is often marked a little before it takes hold, which failures right after it give away.
            lasted = margin(later, effect) if absence == "harmless" and hurting[:decided].max() > 0 else 0
            held = time_at(later, lasted - 1) if lasted else fix.fixed_at
            exposure = replace(exposure, until=fix.fixed_at, hold_until=held, ended=now, absence=absence, effect=effect)
    elif failed:
        fix = replace(fix, state="reopened", sentence=words.fix_failed(fix))
        exposure = exposure if exposure.ended else replace(exposure, hold_until=None)
    else:
        if (scrapping > 0 and coming[-1] < 0) or (len(later) > 0 and not later.read.any()):
            fix = replace(fix, sentence=words.fix_unseen(rate_of(later.failed)))
        else:
            fix = replace(fix, parts_needed=_parts_needed(later, effect, hurting[-1], coming[-1]))
            fix = replace(fix, sentence=words.fix_waiting(fix))
        # Parts made since are held as soon as the evidence leans against the fix.
        exposure = replace(exposure, hold_until=None if present[-1] > 0 else fix.fixed_at)
    return replace(exposure, fixes=(*exposure.fixes[:-1], fix))


def undone(fix: FixCheck, back: Exposure, trail: Trail) -> Exposure:
    """The exposure that came after a verified fix, which it shows not to have held."""
    later = trail[row_at(trail, back.since) : row_after(trail, back.until) if back.until else None]
    after = rate_of(later.failed[later.inside])
    sentence = words.fix_undone(after, back.since or back.hold_from)
    return replace(back, fixes=(*back.fixes[:-1], replace(fix, state="reopened", after=after, sentence=sentence)))


def _parts_needed(later: Trail, effect: Effect, hurting: float, coming: float) -> int:
    """Of all parts through the check, if the fix worked and the bad values go on coming as they have since."""
    share = (later.inside.sum() + 1) / (len(later) + 1 / max(effect.share, 1e-6))
    base = float(np.clip(effect.others.share, 1e-6, 0.99))
    raised = base + (1 - base) * float(np.clip(effect.excess, 1e-6, 0.9))
    harmless = share * (base * np.log(base / raised) + (1 - base) * np.log((1 - base) / (1 - raised)))
    rare = effect.excess * (effect.share - effect.usual - share * np.log(effect.share / max(effect.usual, 1e-9)))
    parts = later.run * min((WALD_BOUND + hurting) / max(harmless, 1e-9), (WALD_BOUND + coming) / max(rare, 1e-9))
    return max(int(float(f"{parts:.2g}")), 1)

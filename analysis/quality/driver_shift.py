"""Tells a real change in what drives quality from the wobble of importances between two trainings.

Three things must hold: the old predictor stopped fitting; no offset or gain repairs it, as one would after a gauge's
recalibration; and a predictor of the later parts leans on other features, twins counted as one.
"""

from datetime import datetime

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from analysis.findings import Event
from analysis.quality.measurements import Measurements
from analysis.quality.skill import p_value_of_gain
from analysis.quality.trained import Trained, Upset
from analysis.quality.training_report import Importance, TrainingReport
from analysis.zones import moment

TOLERATED_MISSES = 0.2  # outside the 90% interval; one from a few dozen parts may be that far off
UPSET_EVIDENCE = 9.0  # a log likelihood ratio, as high as that of six misses in a row
SHIFT_ALPHA = 0.01
TWIN_CORRELATION = 0.7
MAJOR_SHARE = 0.2
MINOR_RATIO = 0.25  # of its share in the other predictor


def find_upset(current: Trained, unseen: Measurements) -> Upset | None:
    """The likeliest time from which measurements fell outside their intervals far too often."""
    _, low, high = unseen.predictions(current.predictor)
    values = unseen.values.to_numpy()
    lengths = np.arange(1, len(unseen) + 1)
    rates = np.maximum(((values < low) | (values > high))[::-1].cumsum() / lengths, TOLERATED_MISSES)
    evidence = lengths * (rel_entr(rates, TOLERATED_MISSES) + rel_entr(1 - rates, 1 - TOLERATED_MISSES))
    if evidence.max(initial=0) < UPSET_EVIDENCE:
        return None
    since = unseen.time.iloc[-lengths[evidence.argmax()]].to_pydatetime()
    return Upset(since=since, predictor=current.predictor, drivers=current.report.kept)


def driver_shift(upset: Upset, report: TrainingReport, later: Measurements, end: datetime) -> Event | None:
    """`report` is from training on `later`: parts made since the upset."""
    if not (upset.drivers and report.skill) or _is_repairable(upset, report, later):
        return None
    gained = _only_in(report.kept, upset.drivers, later.features)
    lost = _only_in(upset.drivers, report.kept, later.features)
    if not (gained or lost):
        return None
    changes = [f"now depends on {', '.join(gained)}"] * bool(gained)
    changes += [f"no longer follows {', '.join(lost)}"] * bool(lost)
    sentence = f"{report.measure} {' and '.join(changes)}, in {len(later):,} parts measured since {moment(upset.since)}"
    return Event(time=end, event="driver_shift", code=report.measure, features=(*gained, *lost), sentence=sentence)


def _is_repairable(upset: Upset, report: TrainingReport, later: Measurements) -> bool:
    values = later.values.to_numpy()
    old = np.column_stack([later.predictions(upset.predictor)[0], np.ones(len(later))])
    repaired = old @ np.linalg.lstsq(old, values)[0]
    return p_value_of_gain(np.abs(repaired - values) - np.abs(np.array(report.predicted) - values)) >= SHIFT_ALPHA


def _only_in(ours: tuple[Importance, ...], theirs: tuple[Importance, ...], features: pd.DataFrame) -> list[str]:
    """The leaders of those groups of twins that matter in our predictor and hardly in theirs."""
    names = list(dict.fromkeys(item.feature for item in (*ours, *theirs)))
    numbers = features.select_dtypes(float).reindex(columns=names)
    close = numbers.rank().corr().abs() >= TWIN_CORRELATION
    leaders, placed = [], set[str]()
    for item in ours:
        if item.feature not in placed:
            twins = {item.feature, *close.index[close[item.feature]]}
            own, other = (sum(one.share for one in side if one.feature in twins) for side in (ours, theirs))
            placed |= twins
            if own >= MAJOR_SHARE and other < MINOR_RATIO * own:
                leaders.append(item.feature)
    return leaders

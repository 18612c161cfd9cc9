"""Keeps a line's predictors up to date, a window at a time."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np
from msgspec.structs import replace

from analysis.errors import AnalysisError
from analysis.findings import Event
from analysis.parts.assembly import Parts
from analysis.quality.driver_shift import driver_shift, find_upset
from analysis.quality.measurements import Measurements
from analysis.quality.options import Measure
from analysis.quality.skill import p_value_of_gain
from analysis.quality.trained import Retraining, Trained
from analysis.summary_versions import VERSION_NAME, clashes, is_bookkeeping, versions_of

MIN_LIVE_PARTS = 20
MIN_NEW_PARTS = 20
MIN_LONE_GROUP_PARTS = 10
NEW_SHARE = 0.1  # of the parts that the predictor learned from; fewer would hardly change it
MIN_JUDGES, MAX_JUDGES = 10, 40
REPLACE_ALPHA = 0.2  # lenient, since swapping two equal predictors does little harm
UPSET_PARTS = 150  # so many later parts without a sign of other drivers close the question


def retrain(current: Mapping[str, Trained], parts: Parts, end: datetime, measures: Mapping[str, Measure]) -> Retraining:
    """Covers every measure of `parts`, set in `measures` or not. Takes seconds for each that has enough new parts."""
    trained, events, waiting = dict(current), [], {}
    for name in parts.measured:
        measure = measures.get(name, Measure())
        try:
            measured = _of_one_meaning(Measurements.of(parts, name, measure, end))
            if name in current and not _is_barred(current[name], measure, measured):
                trained[name], event = _challenge(current[name], measured, end)
                events += [event] if event else []
            else:
                trained.pop(name, None)
                trained[name] = _train(measured, end)
        except AnalysisError as error:
            waiting[name] = str(error)
    return Retraining(trained, tuple(events), waiting)


def _of_one_meaning(measured: Measurements) -> Measurements:
    """Parts from before the summaries changed their meaning have lost them, and would teach from the settings alone."""
    for prefix, versions in versions_of(measured.features).items():
        if 1 not in versions:
            measured = measured.since(measured.time[measured.features[prefix + VERSION_NAME].notna()].min())
    return measured


def _is_barred(current: Trained, measure: Measure, measured: Measurements) -> bool:
    """The settings or the summaries have changed. An ignored feature often leaks, and no challenger could beat that."""
    used = current.predictor.features
    changed = clashes(measured.features.tail(1), used, current.summaries).any()
    return bool(changed) or not {*measure.ignore, measure.group}.isdisjoint(used)


def _train(measured: Measurements, end: datetime) -> Trained:
    if len(measured) < MIN_LIVE_PARTS:
        raise AnalysisError(f"{len(measured)} measured parts so far; a predictor needs {MIN_LIVE_PARTS}")
    from analysis.quality.train import train  # most windows train nothing, and need not load scikit-learn

    # The first tool may still be in use, or the second hardly begun.
    sizes: list[int] = [] if measured.groups is None else list(measured.groups.astype("str").value_counts(dropna=False))
    several = len(sizes) > 2 or (len(sizes) == 2 and min(sizes) >= MIN_LONE_GROUP_PARTS)
    features = measured.features.drop(columns=list(filter(is_bookkeeping, measured.features)))
    groups = measured.groups if several else None
    predictor, report = train(features, measured.values, groups=groups, sensors=measured.sensors)
    summaries = versions_of(measured.features)
    return Trained(predictor=predictor, report=report, trained_at=end, seen=tuple(measured.ids), summaries=summaries)


def _challenge(current: Trained, measured: Measurements, end: datetime) -> tuple[Trained, Event | None]:
    measured = measured.since(current.since)
    unseen = measured.where(~measured.among(current.seen))
    new = int(np.count_nonzero(~unseen.among(current.checked)))
    if new < max(MIN_NEW_PARTS, NEW_SHARE * len(current.seen)):
        return current, None

    upset = current.upset or find_upset(current, unseen)
    judges = _judges(unseen, measured, min(max(new // 2, MIN_JUDGES), MAX_JUDGES))
    lessons = measured.where(~measured.among(judges.ids))
    later = lessons.since(upset.since) if upset else lessons
    # Parts from before an upset mislead if the process changed, and help if it only moved to new ground. Try both.
    options = {current.since: lessons}
    if upset and len(later) < len(lessons):
        options[upset.since] = later
    challengers = [
        replace(_train(own, end), since=since)
        for since, own in options.items()
        if len(own) >= MIN_LIVE_PARTS and own.values.nunique() > 1
    ]

    winner, event = current, None
    if challengers:
        best = min(challengers, key=lambda one: judges.misses(one.predictor).mean())
        if p_value_of_gain(judges.misses(current.predictor) - judges.misses(best.predictor)) < REPLACE_ALPHA:
            winner = best
    if upset and winner is not current and winner.seen == tuple(later.ids):
        event = driver_shift(upset, winner.report, later, end)
    if event or len(later) >= UPSET_PARTS:
        upset = None
    checked = tuple(measured.ids[~measured.among(winner.seen)])
    return replace(winner, checked=checked, upset=upset), event


def _judges(unseen: Measurements, measured: Measurements, count: int) -> Measurements:
    """The newest unseen parts. Where it leaves enough, none shares its group with a part that a challenger learns."""
    judges = unseen.where(np.arange(len(unseen)) >= len(unseen) - count)
    if judges.groups is None or measured.groups is None:
        return judges
    apart = ~judges.groups.isin(measured.groups[~measured.among(judges.ids)])
    return judges.where(apart) if apart.sum() >= MIN_JUDGES else judges

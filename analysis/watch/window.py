"""The alert logic: takes a line from one window to the next. The monitor and `replay` both run this."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np

from analysis.causes.rates import rate_of
from analysis.columns import moments
from analysis.findings import Event, Rate
from analysis.incident import CodeWatch, Incident, Mark, Outcome, Watch
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.dataset import FEWEST_FAILURES, Dataset, Datasets, without_features
from analysis.parts.history import OK, WHOLE_PART
from analysis.parts.verdicts import Verdicts
from analysis.progress import Progress, silent
from analysis.watch.error_code import Look, advance_code, counted
from analysis.watch.marks import with_marks

FIRST_PASS_PARTS = 2000
CLOSED_KEPT = 100


def advance(
    watch: Watch,
    parts: Parts,
    end: datetime,
    options: Options,
    *,
    every: timedelta,
    marks: Iterable[Mark] = (),
    ranking_age: timedelta | None = None,
    progress: Progress = silent,
) -> Outcome:
    """`parts` is the look-back up to `end`. The same arguments give the same outcome, and no event comes twice.

    `every` is the usual time between windows, from which the thresholds follow. A code is ranked anew once its
    ranking is `ranking_age` old, or never where that is None. Marks of unknown incidents are passed over.
    """
    watch = with_marks(watch, marks)
    remembered = {incident.code for incident in watch.incidents}
    remembered |= {code for code, state in watch.codes.items() if state.rejected or state.marked_defining}
    datasets = Datasets(parts, options, wanted=remembered)
    failures = datasets.failures
    good, scrapped = _finished(datasets.verdicts)
    searched = sum(count >= FEWEST_FAILURES for count in failures.values())
    look = Look(parts, end, options, every, ranking_age, max(searched, 1))

    names = sorted({*failures, *remembered})
    codes: dict[str, CodeWatch] = {}
    incidents: list[Incident] = []
    events: list[Event] = []
    for done, code in enumerate(names):
        progress(f"code {code}", done, len(names))
        state = watch.codes.get(code)
        data = datasets.of(code) if code in failures else _without_failures(parts, code, state, good)
        if code in datasets.rare:
            codes[code] = counted(data, state)
            continue
        own = [incident for incident in watch.incidents if incident.code == code]
        codes[code], own, raised = advance_code(look, data, state, own)
        incidents += own
        events += raised
    first_pass = _first_pass(good, scrapped)
    return Outcome(Watch(end=end, codes=codes, incidents=_bounded(incidents), first_pass=first_pass), tuple(events))


def _finished(verdicts: Verdicts) -> tuple[np.ndarray, np.ndarray]:
    """For each part, whether it passed all checks, and whether it failed one."""
    ok = verdicts.saying(OK)
    scrapped = verdicts.parts_with(~ok)
    if (whole := ok & verdicts.at(WHOLE_PART)).any():
        return verdicts.parts_with(whole) & ~scrapped, scrapped
    cleared = np.bincount(verdicts.row[ok], minlength=verdicts.parts) * ~scrapped
    return cleared >= (np.median(cleared[cleared > 0]) if cleared.any() else 1), scrapped


def _first_pass(good: np.ndarray, scrapped: np.ndarray) -> Rate | None:
    """A part fails sooner than it passes, so the newest failures count only once their neighbours are through."""
    rows = np.flatnonzero(good | scrapped)
    if good.any():
        last = np.flatnonzero(good)[-1]
        if 2 * np.count_nonzero(rows > last) < rows[-1] - last:
            rows = rows[rows <= last]
    return rate_of(scrapped[rows[-FIRST_PASS_PARTS:]]) if len(rows) else None


def _without_failures(parts: Parts, code: str, state: CodeWatch | None, good: np.ndarray) -> Dataset:
    """For a code whose last failure has left the look-back: the good parts can still show that a cause is over."""
    rows = np.flatnonzero(good)
    station = state.defect.station if state else None
    return without_features(parts, code, station, rows, moments(parts.time)[rows], np.zeros(len(rows), dtype=bool))


def _bounded(incidents: list[Incident]) -> tuple[Incident, ...]:
    closed = sorted((incident.closed, incident.id) for incident in incidents if incident.closed)
    forgotten = {name for _, name in closed[:-CLOSED_KEPT]}
    kept = (incident for incident in incidents if incident.id not in forgotten)
    return tuple(sorted(kept, key=lambda incident: (incident.opened, incident.code, incident.feature)))

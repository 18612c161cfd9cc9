"""The alert logic: takes a line from one window to the next. The monitor and `replay` both run this."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np

from analysis.causes.rates import rate_of
from analysis.columns import moments
from analysis.findings import Event, Rate
from analysis.incident import CodeWatch, Incident, Mark, Outcome, Watch, remembered, standing
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.dataset import FEWEST_FAILURES, Dataset, Datasets, without_features
from analysis.parts.finished import finished
from analysis.parts.when import with_clock
from analysis.progress import Progress, silent
from analysis.watch.error_code import Look, advance_code, counted
from analysis.watch.marks import with_marks

FIRST_PASS_PARTS = 2000
MOST_CODES = 1000  # those with the most failures; the parts with other codes still count as scrap


def advance(
    watch: Watch,
    parts: Parts,
    end: datetime,
    options: Options,
    *,
    every: timedelta,
    marks: Iterable[Mark] = (),
    start: datetime | None = None,
    ranking_age: timedelta | None = None,
    again: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """`parts` is the look-back from `start` to `end`. The same arguments give the same outcome; no event comes twice.

    `every` is the usual time between windows, from which the thresholds follow. A code with something new is ranked
    once its ranking is `ranking_age` old, or never where that is None.
    Marks of unknown incidents are passed over. Where
    the past is computed `again`, its alerts are no news, so they leave acknowledgements standing.
    """
    marks = standing(marks)
    marked = [with_marks(incident, marks, end) for incident in watch.incidents]
    known = {incident.code for incident in marked}
    datasets = Datasets(parts, options, wanted=known)
    failures = datasets.failures
    good, scrapped = finished(datasets.verdicts)
    searched = sum(count >= FEWEST_FAILURES for count in failures.values())
    last_mark = marks[-1].id if marks and not again else 0
    look = Look(with_clock(parts, options), start, end, options, every, ranking_age, max(searched, 1), last_mark)

    names = sorted({*sorted(failures, key=lambda code: (-failures[code], code))[:MOST_CODES], *known})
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
        own = [incident for incident in marked if incident.code == code]
        withdrawn = sum(len(one.withdrawn) for one in own)
        codes[code], own, raised = advance_code(look, data, state, own)
        if sum(len(one.withdrawn) for one in own) < withdrawn:  # found again, so the marks that it had apply at once
            own = [with_marks(incident, marks, end) for incident in own]
            codes[code], own, more = advance_code(look, data, codes[code], own)
            raised += more
        incidents += [with_marks(incident, marks, end) for incident in own]
        events += raised
    watch = Watch(end=end, codes=codes, incidents=remembered(incidents), first_pass=_first_pass(good, scrapped))
    return Outcome(watch, tuple(events))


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

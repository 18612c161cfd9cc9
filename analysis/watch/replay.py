"""Runs a history through the windows that the monitor would have run."""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from analysis.columns import moments
from analysis.incident import Outcome, Watch
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.history import OK, History
from analysis.progress import Progress, silent
from analysis.schedule import ENOUGH_FAILURES, EPOCH, Schedule
from analysis.watch.trail import moment
from analysis.watch.window import advance


def replay(history: History, options: Options, schedule: Schedule, progress: Progress = silent) -> Iterator[Outcome]:
    """Each window sees no record later than its end. Windows in which no record came are passed over."""
    times = pd.concat(sheet.records["time"] for sheet in history.sheets.values())
    ends = [
        EPOCH + int(step) * schedule.every for step in np.unique(-((EPOCH - times) // pd.Timedelta(schedule.every)))
    ]
    everything = assemble(history)
    verdicts, starts = everything.verdicts, moments(everything.time)
    failures = [np.sort(moments(own["time"])) for code, own in verdicts.groupby("code") if code != OK]
    del everything

    watch = Watch()
    for done, end in enumerate(ends):
        progress(f"window to {end:%Y-%m-%d %H:%M}", done, len(ends))
        known = [own[: np.searchsorted(own, moment(end), side="right")][-ENOUGH_FAILURES:] for own in failures]
        start = schedule.start(end, [[_time(time) for time in own] for own in known])
        if (older := np.searchsorted(starts, moment(end), side="right") - schedule.max_parts) > 0:
            start = max(start, _time(starts[older] - np.timedelta64(1, "us")))
        parts = assemble(history.between(start, end))
        outcome = advance(watch, parts, end, options, every=schedule.every, start=start)
        watch = outcome.watch
        yield outcome


def _time(time: np.datetime64) -> datetime:
    return pd.Timestamp(time, tz=UTC).to_pydatetime()

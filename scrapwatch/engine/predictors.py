"""Keeps each line's predictors trained, and predicts every new part with them."""

import asyncio
import logging
from datetime import datetime

import msgspec
import numpy as np
import pandas as pd

from analysis.parts.assembly import Parts
from analysis.quality.options import Measure
from analysis.quality.trained import Retraining, Trained
from analysis.selection import counted_parts
from analysis.summary_versions import clashes
from scrapwatch.engine.board import Board, Line
from scrapwatch.engine.facts import save_events
from scrapwatch.engine.jobs import retrain_predictors
from scrapwatch.engine.line_report import LiveQuality
from scrapwatch.engine.spans import completed, for_predictors
from scrapwatch.engine.workers import Workers
from scrapwatch.settings import Settings
from storage import predictions, records
from storage.database import Database
from storage.dating import EARLIEST
from storage.errors import StorageError
from storage.findings import load_states, save_state
from storage.predictions import Measurement, StoredPrediction
from stream.histories import parts_of

TRAINING_PARTS = 5000
ARRIVALS_AT_ONCE = 20_000
NEWEST_PARTS = 20
CHECKED_PARTS = 50
PAUSE_SECONDS = 0.5

log = logging.getLogger(__name__)


class Predictors:
    """Predicting follows the stored records at its own pace, so ingest never waits for it and a crash skips none."""

    def __init__(self, database: Database, settings: Settings, board: Board, workers: Workers) -> None:
        self._database, self._settings, self._board, self._workers = database, settings, board, workers
        self._trained_through: dict[str, int] = {}
        self._predicted_through = {line: seq for line, (seq, _) in load_states(database, "predicted").items()}
        self._other_summaries: dict[tuple[str, str], bool] = {}  # by line and measure: whether the newest part has them
        self._predicting = asyncio.Lock()
        for name, (seq, body) in load_states(database, "predictors").items():
            try:
                line, stored = board.line(name), msgspec.json.decode(body, type=Retraining)
            except msgspec.ValidationError:
                log.warning("The predictors of line %s are of another version, and will be trained anew", name)
                continue
            self._trained_through[name], line.trained, line.untrained = seq, stored.trained, stored.waiting
            self._refresh(line)

    async def retrain(self, line: Line) -> None:
        """Does nothing unless measurements have come."""
        known, start, end = self._trained_through.get(line.name, 0), line.report.start, line.report.watch.end
        seq = await asyncio.to_thread(records.last_measurement, self._database, line.name, known)
        if seq == known or start is None or end is None:
            return
        schedule = self._settings.windows
        earliest, seconds = end - schedule.longest_lookback, schedule.timeout.total_seconds()
        span = await asyncio.to_thread(records.read_measured, self._database, line.name, earliest, end, TRAINING_PARTS)
        named = [name for own in line.trained.values() for name in own.predictor.columns]
        span = await asyncio.to_thread(completed, self._database, self._settings, line.name, span, named)
        options = self._settings.options(line.name)
        try:
            result = await self._workers.run(
                retrain_predictors, line.trained, span, self._settings.measures, options, seconds=seconds
            )
        except Exception as error:
            line.window_failed("retraining", error)
            return
        async with self._predicting:
            await asyncio.to_thread(self._save, line, result, seq, start)
            line.trained, line.untrained = result.trained, result.waiting
        self._board.changed()

    async def forget(self, line: Line, since: datetime) -> None:
        """Drops the predictors that were trained from `since` on, so that the next window trains them anew."""
        async with self._predicting:
            kept = Retraining({name: own for name, own in line.trained.items() if own.trained_at < since}, (), {})
            await asyncio.to_thread(self._save, line, kept, 0, since)
            line.trained, line.untrained = kept.trained, {}
            await asyncio.to_thread(self._refresh, line)

    def _save(self, line: Line, result: Retraining, seq: int, start: datetime) -> None:
        resume_after = self._predicted_through.get(line.name, 0)
        if fresh := [name for name, own in result.trained.items() if _reaches_more(own, line.trained.get(name))]:
            self._other_summaries |= {(line.name, name): False for name in fresh}
            resume_after = records.first_arrival(self._database, line.name, start) - 1
        with self._database.writing() as cursor:
            save_state(cursor, line.name, "predictors", seq, msgspec.json.encode(result).decode())
            save_state(cursor, line.name, "predicted", resume_after, "null")
            save_events(cursor, line.name, list(result.events))
        self._trained_through[line.name], self._predicted_through[line.name] = seq, resume_after

    async def keep_predicting(self) -> None:
        while True:
            await asyncio.sleep(PAUSE_SECONDS)
            for line in self._board.lines.values():
                try:
                    while line.trained and self._predicted_through[line.name] < line.seq:
                        async with self._predicting:
                            await asyncio.to_thread(self._predict, line)
                        self._board.changed()
                except StorageError as error:
                    log.error("Predictions for line %s wait: %s", line.name, error)
                except Exception as error:  # one line's odd values must not stop the others, now or after a restart
                    line.window_failed("predicting", error)
                    self._predicted_through[line.name] = line.seq

    def _predict(self, line: Line) -> None:
        after = self._predicted_through[line.name]
        through = min(line.seq, after + ARRIVALS_AT_ONCE)
        span = records.read_arrivals(self._database, line.name, after, through)
        parts = parts_of(for_predictors(self._database, self._settings, line.name, span, line.trained.values()))
        options = self._settings.options(line.name)
        parts = counted_parts(parts, options.exclude, options.timezone)
        with self._database.writing() as cursor:
            for name, trained in line.trained.items():
                measure = self._settings.measures.get(name, Measure())
                rows = _predictable(parts, trained)
                other = clashes(parts.features, trained.predictor.features, trained.summaries)[rows]
                made = _predictions(parts, rows[~other], name, trained, measure)
                if len(unmeasured := other[parts.measured.reindex(columns=[name])[name].isna().to_numpy()[rows]]):
                    self._other_summaries[line.name, name] = bool(unmeasured[-1])
                predictions.add_predictions(cursor, line.name, made)
                predictions.join_measurements(cursor, line.name, _measurements(parts, name))
            save_state(cursor, line.name, "predicted", through, "null")
        self._predicted_through[line.name] = through
        self._refresh(line)

    def _refresh(self, line: Line) -> None:
        live = {}
        for name in line.trained:
            source = (self._database, line.name, name)
            checked = predictions.newest_predictions(*source, CHECKED_PARTS, measured=True)
            unmeasured = predictions.count_predictions(*source, checked[0].time if checked else EARLIEST)
            measure = self._settings.measures.get(name, Measure())
            live[name] = LiveQuality(
                predictions.newest_predictions(*source, NEWEST_PARTS),
                checked,
                unmeasured,
                predictions.count_to_measure(*source, measure.lower, measure.upper),
                self._other_summaries.get((line.name, name), False),
            )
        line.live = live


def _reaches_more(new: Trained, old: Trained | None) -> bool:
    """Then the parts that had to wait get their predictions too."""
    return old is None or new.summaries != old.summaries or new.predictor.informed > old.predictor.informed


def _predictable(parts: Parts, trained: Trained) -> np.ndarray:
    """Not a part that the predictor learned from: it would flatter the live error."""
    kept = parts.features.filter(items=trained.predictor.features)
    rows = np.flatnonzero((kept if trained.predictor.features else parts.features).notna().any(axis=1))
    return rows[~parts.keys(rows).isin(trained.seen)]


def _predictions(
    parts: Parts, rows: np.ndarray, name: str, trained: Trained, measure: Measure
) -> list[tuple[StoredPrediction, datetime]]:
    def out(value: float) -> bool | None:
        return measure.out_of_tolerance(value) if trained.predictor.informed else None

    kept = parts.features.filter(items=trained.predictor.columns)
    columns = {feature: column[rows].tolist() for feature, column in kept.items()}
    inputs = [{f: values[i] for f, values in columns.items() if pd.notna(values[i])} for i in range(len(rows))]
    made = [
        StoredPrediction(part, name, time, p.value, p.low, p.high, out(p.value), p.unusual)
        for part, time, p in zip(parts.ids[rows], parts.time[rows], trained.predictor.predict(inputs), strict=True)
    ]
    return list(zip(made, parts.last_seen[rows], strict=True))


def _measurements(parts: Parts, name: str) -> list[tuple[Measurement, datetime]]:
    values = parts.measured[name].dropna() if name in parts.measured else {}
    return [
        (Measurement(parts.ids[row], name, parts.time[row], own), parts.last_seen[row]) for row, own in values.items()
    ]

"""Brings a line's ledger up to date. Only the slices that new records touch are assembled again."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.conditions.rules import Rules
from analysis.explore.part_rows import EXCLUDED, fates
from analysis.parts.components import making_times
from analysis.parts.finished import checks_cleared, tally
from analysis.parts.verdicts import Verdicts
from analysis.selection import columns_of, excluded, results
from scrapwatch.engine.ledger import LABELS
from scrapwatch.engine.spans import completed
from scrapwatch.settings import Settings
from storage.components import lines_behind, list_roles
from storage.database import Database
from storage.dating import EARLIEST
from storage.names import used_names
from storage.records import LATEST, Span
from storage.slices import FATE, LAST_SEEN, RESULT, SERIAL, TIME, Index, Slice, SliceFiles
from storage.stretches import Snapshot, read_stretch, record_times, snapshot
from stream.histories import made_of

VERSION = 4  # of the files, and of what counts as a part
# In a slice. Smaller ones are quicker to renew after a record, and more to open for a page.
SLICE_PARTS, FEWEST_PARTS, SLICE_CELLS, MOST_STATIONS = 10_000, 1000, 2_000_000, 10


def brought_up_to_date(
    database: Database, settings: Settings, line: str, progress: Callable[[float], None], *, retry: bool = False
) -> Index:
    """With `retry`, archives that could not be read are tried again. Blocks, and raises StorageError."""
    files, options, reach = SliceFiles(database.folder, line), settings.options(line), settings.retention.archive_after
    old = files.load_index()
    rules = options.condition_rules
    behind = lines_behind({name: [own for _, own in roles] for name, roles in list_roles(database).items()}, line)
    behind |= {hall for name in behind for hall in settings.options(name).conditions_from} - {line}
    now = snapshot(database, line, old.through, rules.sources, sorted(behind))
    basis = repr((VERSION, version("scrapwatch"), options.exclude, options.timezone, rules, now.retracted))
    follows = (basis, now.records) == (old.basis, old.records + len(now.news))
    known = old.slices if follows and now.arrived_then in (None, old.arrived) else ()
    stale = _touched(files, known, now, reach) | {own.start for own in known if retry and own.faults}
    stale |= _newly_read(known, now, rules)
    stale |= {own.start for own in known if own.parts and own.last_seen >= (now.new_components or LATEST)}
    kept = {own.start: own for own in known if own.start not in stale}
    bounds = [*([own.start for own in known] or [EARLIEST]), LATEST]
    spans = [
        piece for span in pairwise(bounds) for piece in ([span] if span[0] in kept else _cut(database, line, *span))
    ]

    slices: list[Slice] = []
    for span in spans:
        progress(len(slices) / len(spans))
        slices.append(kept.get(span[0]) or _assembled(database, settings, line, span, now.through, slices))
    index = Index(basis=basis, through=now.through, arrived=now.arrived, records=now.records, slices=tuple(slices))
    if index != old:
        files.save_index(index)
    return index


def _touched(files: SliceFiles, slices: tuple[Slice, ...], now: Snapshot, reach: timedelta) -> set[datetime]:
    """The starts of the slices with a part that a new record may belong to, or whose records have been deleted."""
    stale = {own.start for own in slices if own.parts and own.first < (now.earliest or LATEST)}
    if not slices or not len(now.news):
        return stale
    times, (lowest, highest) = now.news["dated"].to_numpy(), pc.min_max(now.news["part"]).as_py().values()
    first, last = pc.min_max(now.news["dated"]).as_py().values()
    serials = pc.unique(now.news["part"])
    namesakes = [
        rows.filter(pc.is_in(rows[SERIAL], serials))
        for own in slices
        if own.serials[0] <= highest
        and own.serials[1] >= lowest
        and first - reach <= own.last
        and own.first <= last + reach
        for rows in [files.read(own.file, [TIME, SERIAL])]
    ]
    if namesakes:  # where serials come round, only the parts just before and after a record can be its own
        old = pa.concat_tables(namesakes).rename_columns(["time", "part"]).to_pandas()
        new = now.news.to_pandas().astype({"dated": old["time"].dtype}).sort_values("dated")
        for side in ("backward", "forward"):
            near = pd.merge_asof(new, old, left_on="dated", right_on="time", by="part", direction=side)
            times = np.append(times, near["time"].dropna().to_numpy("datetime64[us]"))
    starts = pd.DatetimeIndex([own.start for own in slices]).to_numpy("datetime64[us]")
    return stale | {slices[place - 1].start for place in np.unique(np.searchsorted(starts, times, "right"))}


def _newly_read(slices: tuple[Slice, ...], now: Snapshot, rules: Rules) -> set[datetime]:
    """The starts of the slices with a part that a new reading may hold for."""
    if now.new_readings is None:
        return set()
    first, last = now.new_readings
    return {own.start for own in slices if own.parts and first <= own.last_seen and own.first <= last + rules.reach}


def _cut(database: Database, line: str, start: datetime, end: datetime) -> Iterator[tuple[datetime, datetime]]:
    """The last piece is never so short that its parts lack neighbours to be judged by."""
    times, stations = record_times(database, line, start, end)
    parts = np.clip(SLICE_CELLS // max(len(used_names(database, line, "value")), 1), FEWEST_PARTS, SLICE_PARTS)
    size = int(parts * np.clip(stations, 1, MOST_STATIONS))
    cuts = np.sort(times.to_numpy())[size : max(len(times) - size // 10, 0) : size]
    return pairwise(sorted({start, *(time.replace(tzinfo=UTC) for time in cuts.tolist()), end}))


def _assembled(
    database: Database,
    settings: Settings,
    line: str,
    span: tuple[datetime, datetime],
    through: int,
    before: list[Slice],
) -> Slice:
    options, (start, end) = settings.options(line), span
    records, faults = read_stretch(database, line, span, settings.retention.archive_after, through)
    named = [name for one in before[-1:] for name in (*one.conditions, *one.components)]
    parts, history = made_of(completed(database, settings, line, Span(records, *span), named))
    own = ((parts.time >= start) & (parts.time < end)).to_numpy()
    first, last, last_seen = (
        time.to_pydatetime() if own.any() else start
        for time in (parts.time[own].min(), parts.time[own].max(), parts.last_seen[own].max())
    )
    lately = (Counter(one.cleared) for one in before if one.last_seen > last - settings.windows.lookback)
    fate = fates(history, parts, sum(lately, Counter()))
    if options.exclude:
        fate[excluded(options.exclude, columns_of(parts), len(parts), options.timezone)] = EXCLUDED
    fixed = {TIME: parts.time, FATE: fate, RESULT: results(parts).astype("category"), SERIAL: parts.ids}
    values = dict(parts.measured.items()) | dict(parts.features.items()) | making_times(parts)
    table = pa.table({name: _column(one) for name, one in (fixed | {LAST_SEEN: parts.last_seen} | values).items()})
    table = table.slice(int(np.count_nonzero(parts.time < start)), int(own.sum()))
    lowest, highest = pc.min_max(table[SERIAL]).as_py().values()
    return Slice(
        start=start,
        file=SliceFiles(database.folder, line).write(table),
        parts=len(table),
        first=first,
        last=last,
        last_seen=last_seen,
        serials=(lowest or "", highest or ""),
        cleared=dict(tally(checks_cleared(Verdicts.of(parts))[0][own])),
        conditions=tuple(sorted(parts.conditions)),
        components=parts.components.paths,
        faults=tuple(faults),
    )


def _column(values: pd.Series | np.ndarray) -> pa.Array:
    """Of the same type in every slice."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return pa.array(values).cast(LABELS)
    if isinstance(values.dtype, pd.StringDtype):
        return pa.array(values, pa.string())
    return pa.array(np.asarray(values) if values.dtype == np.float64 else values)

"""A line's parts as the analysis assembles them, kept in columns so that a page reads only what it shows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.columns import some
from analysis.explore.part_rows import EXCLUDED, PartRows
from analysis.options import Options
from analysis.parts.assembly import as_labels
from analysis.selection import PartTest, check_column
from analysis.stations import natural
from storage.dating import TICK
from storage.records import TIME as MOMENT
from storage.slices import FATE, LAST_SEEN, OWN, RESULT, SERIAL, TIME, Index, Slice, SliceFiles
from stream.histories import of_one_type

TESTED = {"time": TIME, "result": RESULT, "part": SERIAL}  # what a test may name besides the values
MOST_LISTED = 30
LABELS = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class Ledger:
    """As it stood at one moment. Reading blocks, and raises StorageError."""

    files: SliceFiles
    index: Index
    options: Options
    names: Sequence[str]  # of the features and measures

    @cached_property
    def slices(self) -> list[Slice]:
        return [own for own in self.index.slices if own.parts]

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(fault for own in self.index.slices for fault in own.faults))

    def between(self, since: datetime, until: datetime) -> list[Slice]:
        return [own for own in self.slices if own.last >= since and own.first < until]

    def read(
        self,
        since: datetime,
        until: datetime,
        names: Collection[str] = (),
        where: Sequence[PartTest] = (),
        most: int | None = None,
        among: np.ndarray | None = None,
    ) -> PartRows:
        """The parts that count, were first seen in the span and pass the tests; or a fair sample of about `most`.

        `among` takes only these rows, in order, of what it would give otherwise.
        Raises AnalysisError for a test of an unknown column.
        """
        most = most if among is None else len(among)
        known = TESTED | {name: name for name in self.names}
        for test in where:
            check_column(test, known)
        tested = {name: known[name] for test in where for name in test.names(known)}
        slices = self.between(since, until)
        if most is None:
            tables = [self.files.read(own.file, [TIME, FATE, RESULT, *names, *tested.values()]) for own in slices]
        else:
            tables = [self.files.read(own.file, [TIME, FATE, *tested.values()]) for own in slices]
        time, fate = (_joined(tables, name, kind).to_numpy() for name, kind in ((TIME, MOMENT), (FATE, pa.int8())))
        kept = fate != EXCLUDED
        first, last = np.searchsorted(time, pd.DatetimeIndex([since, until]).to_numpy("datetime64[us]"))
        kept[:first] = kept[last:] = False
        columns = {name: self._values(tables, own) for name, own in tested.items()}
        for test in where:
            kept &= test.holds(columns, len(kept), self.options.timezone)
        if most is not None:
            rows, ends = np.flatnonzero(kept), np.cumsum([0, *map(len, tables)])
            rows = some(rows, most) if among is None else rows[among]
            tables = [
                self.files.read(own.file, [RESULT, *names]).take(chosen - start)
                for own, start, chosen in zip(
                    slices, ends, np.split(rows, np.searchsorted(rows, ends[1:])), strict=False
                )
                if len(chosen)
            ]
            time, fate, kept = time[rows], fate[rows], kept[rows]
        values = pd.DataFrame(
            {name: self._values(tables, name) for name in names}, pd.RangeIndex(len(time)), copy=False
        )
        return PartRows(time, fate, self._values(tables, RESULT), values).only(kept)

    def levels(self, until: datetime) -> dict[str, list[str]]:
        """The categories of the last parts before that time, each with its levels where they are few."""
        newest = [own.file for own in self.slices if own.first < until][-2:]
        texts = {name for file in newest for name in self.files.categories(file)}
        names = sorted(texts | {name for name in self.options.categories if name in self.names}, key=natural)
        tables = [self.files.read(file, [TIME, *names[:MOST_LISTED]]) for file in newest]
        levels = {
            name: self._values(tables, name).astype("category").cat.categories.astype("str")
            for name in names[:MOST_LISTED]
        }
        return {
            name: sorted(own, key=natural) if len(own := levels.get(name, ())) <= MOST_LISTED else [] for name in names
        }

    def find(self, serial: str, spans: Collection[tuple[datetime, datetime]]) -> list[tuple[datetime, datetime, int]]:
        """When each part with this serial was first and last seen, and its fate. `spans` hold all its records."""
        found = []
        for own in self.slices:
            if own.serials[0] <= serial <= own.serials[1] and any(
                own.first <= last and own.last >= first for first, last in spans
            ):
                there = pc.equal(self.files.read(own.file, [SERIAL])[SERIAL], serial)
                if pc.any(there).as_py():
                    rows = self.files.read(own.file, [TIME, FATE, LAST_SEEN]).filter(there)
                    found += [(row[TIME], row[LAST_SEEN], row[FATE]) for row in rows.to_pylist()]
        return found

    def around(self, serial: str, first_seen: datetime, reach: int) -> tuple[PartRows, int]:
        """A part that `find` gave, with up to `reach` parts on either side and all its values; and its row."""
        [own] = self.between(first_seen, first_seen + TICK)
        at, table = self.slices.index(own), self.files.read(own.file, [*OWN, *self.names])
        place = pc.index(pc.and_(pc.equal(table[SERIAL], serial), pc.equal(table[TIME], first_seen)), True).as_py()
        names = [
            name for name, value in table.slice(place, 1).to_pylist()[0].items() if pd.notna(value) and name not in OWN
        ]
        before = [one for one in self.slices[:at][-1:] if place < reach]
        after = [one for one in self.slices[at + 1 :][:1] if place + reach >= own.parts]
        place += sum(one.parts for one in before)
        tables = [table if one is own else self.files.read(one.file, [*OWN, *names]) for one in (*before, own, *after)]
        starts, first, last = np.cumsum([0, *map(len, tables)]), max(place - reach, 0), place + reach + 1
        tables = [one[max(first - start, 0) : max(last - start, 0)] for one, start in zip(tables, starts, strict=False)]
        time, fate = (_joined(tables, name, kind).to_numpy() for name, kind in ((TIME, MOMENT), (FATE, pa.int8())))
        values = pd.DataFrame({name: self._values(tables, name) for name in names}, pd.RangeIndex(len(time)))
        return PartRows(time, fate, self._values(tables, RESULT), values), place - first

    def _values(self, tables: Sequence[pa.Table], name: str) -> pd.Series:
        """A value may be numbers in one slice and names in the next."""
        kinds = {own.field(name).type for own in tables if own.schema.get_field_index(name) >= 0}
        if len(kinds) > 1:
            column = of_one_type(*(_joined(tables, name, kind).to_pandas() for kind in (pa.float64(), LABELS)))
        else:
            absent = {TIME: MOMENT, RESULT: LABELS, SERIAL: pa.string()}.get(name, pa.float64())
            column = _joined(tables, name, next(iter(kinds), absent)).to_pandas()
        if name in self.options.categories and column.dtype == np.float64:
            codes, numbers = pd.factorize(column)
            levels, names = pd.factorize(as_labels(pd.Series(numbers)))
            return pd.Series(pd.Categorical.from_codes(np.append(levels, -1)[codes], names))
        return column


@lru_cache(maxsize=4096)
def hourly(files: SliceFiles, file: str) -> tuple[np.ndarray, ...]:
    """How many of a slice's parts have each hour, fate and result: four arrays, the counts last."""
    rows = files.read(file, [TIME, FATE, RESULT])
    hours = pa.table(
        [pc.floor_temporal(rows[TIME].cast(pa.timestamp("us")), unit="hour"), rows[FATE], rows[RESULT]], OWN[:3]
    )
    counted = hours.group_by(OWN[:3], use_threads=False).aggregate([([], "count_all")])
    return tuple(np.asarray(own.cast(pa.string()) if own.type == LABELS else own) for own in counted.columns)


def _joined(tables: Sequence[pa.Table], name: str, kind: pa.DataType) -> pa.ChunkedArray:
    """Blank where a slice lacks the column, or has it as another type."""
    chunks: list[pa.Array] = []
    for table in tables:
        place = table.schema.get_field_index(name)
        own = table.column(place) if place >= 0 else None
        chunks += own.chunks if own is not None and own.type == kind else [pa.nulls(len(table), kind)]
    return pa.chunked_array(chunks, kind)

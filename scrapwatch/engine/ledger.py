"""A line's parts as the analysis assembles them, kept in columns so that a page reads only what it shows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.columns import some
from analysis.explore.part_rows import EXCLUDED, PartRows
from analysis.options import Options
from analysis.parts.assembly import as_labels
from analysis.selection import PartTest, check_column
from storage.records import TIME as MOMENT
from storage.slices import FATE, LAST_SEEN, RESULT, SERIAL, TIME, Index, Slice, SliceFiles
from stream.histories import of_one_type

TESTED = {"time": TIME, "result": RESULT, "part": SERIAL}  # what a test may name besides the values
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
    ) -> PartRows:
        """The parts that count, were first seen in the span and pass the tests; or a fair sample of about `most`.

        Raises AnalysisError for a test of an unknown column.
        """
        known = TESTED | {name: name for name in self.names}
        for test in where:
            check_column(test, known)
        tested = {name: known[name] for test in where for name in test.names(known)}
        slices = self.between(since, until)
        if most is None:
            tables = [self.files.read(own, [TIME, FATE, RESULT, *names, *tested.values()]) for own in slices]
        else:
            tables = [self.files.read(own, [TIME, FATE, *tested.values()]) for own in slices]
        time, fate = (_joined(tables, name, kind).to_numpy() for name, kind in ((TIME, MOMENT), (FATE, pa.int8())))
        kept = fate != EXCLUDED
        first, last = np.searchsorted(time, pd.DatetimeIndex([since, until]).to_numpy("datetime64[us]"))
        kept[:first] = kept[last:] = False
        columns = {name: self._values(tables, own) for name, own in tested.items()}
        for test in where:
            kept &= test.holds(columns, len(kept), self.options.timezone)
        if most is not None:
            rows, ends = some(np.flatnonzero(kept), most), np.cumsum([0, *map(len, tables)])
            tables = [
                self.files.read(own, [RESULT, *names]).take(chosen - start)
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

    def categories(self, part: Slice) -> list[str]:
        return sorted({*self.files.categories(part), *(name for name in self.options.categories if name in self.names)})

    def find(self, serial: str) -> list[tuple[datetime, datetime, int]]:
        """When each part with this serial was first and last seen, and its fate. The oldest first."""
        found = []
        for own in self.slices:
            if own.serials[0] <= serial <= own.serials[1]:
                there = pc.equal(self.files.read(own, [SERIAL])[SERIAL], serial)
                if pc.any(there).as_py():
                    rows = self.files.read(own, [TIME, FATE, LAST_SEEN]).filter(there)
                    found += [(row[TIME], row[LAST_SEEN], row[FATE]) for row in rows.to_pylist()]
        return found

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


def _joined(tables: Sequence[pa.Table], name: str, kind: pa.DataType) -> pa.ChunkedArray:
    """Blank where a slice lacks the column, or has it as another type."""
    chunks: list[pa.Array] = []
    for table in tables:
        place = table.schema.get_field_index(name)
        own = table.column(place) if place >= 0 else None
        chunks += own.chunks if own is not None and own.type == kind else [pa.nulls(len(table), kind)]
    return pa.chunked_array(chunks, kind)

"""Names with a serial or a time in them come once and say nothing. They are stored, and left out of the analysis."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.records import CELLS_PER_WINDOW, COMMON_SHARE
from stream.limits import MAX_STATIONS_PER_LINE

RARE = 10  # a name that fewer parts have shows nothing
MANY_RARE = 50  # a line that has just started has only rare names, but not so many


def usable_names(counts: np.ndarray, widest: int, records: int) -> np.ndarray:
    """`counts` holds each name's number of records, and `widest` the most names in one record."""
    usable, rare = counts > 0, (counts > 0) & (counts < min(RARE, records / RARE))
    if rare.sum() > MANY_RARE + widest:
        usable &= ~rare
    if usable.sum() > (room := CELLS_PER_WINDOW // records):
        usable &= (counts >= COMMON_SHARE * records) | (counts > np.sort(counts)[-room - 1])
    return usable


def with_real_stations(table: pa.Table) -> pa.Table:
    """Stations like `test-1041`, one for each part, become `test-#`. They keep only their verdicts."""
    if pc.count_distinct(table["station"]).as_py() <= MANY_RARE:
        return table
    parts = table.group_by("station").aggregate([("part", "count_distinct")])
    parts = parts.sort_by([("part_count_distinct", "descending"), ("station", "ascending")])
    counts = parts["part_count_distinct"].to_numpy()
    usual = int((counts >= min(RARE, pc.count_distinct(table["part"]).as_py() / RARE)).sum())
    real = min(usual if len(counts) - usual > MANY_RARE else len(counts), MAX_STATIONS_PER_LINE)
    is_real = pc.is_in(table["station"], parts["station"][:real].combine_chunks())
    junk = table.filter(pc.invert(is_real))
    kinds = pc.replace_substring_regex(junk["station"], r"(?i)[0-9a-f-]{8,}|\d+", "#")
    columns = {"station": kinds if len(pc.unique(kinds)) <= MANY_RARE else pa.repeat("#", len(junk))}
    for name in ("numbers", "texts"):
        columns[name] = pa.nulls(len(junk), junk[name].type)
    junk = pa.table({name: columns.get(name, junk[name]) for name in junk.column_names}, junk.schema)
    return pa.concat_tables([table.filter(is_real), junk])

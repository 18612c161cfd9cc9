"""Parts as people list them: a row each, with its result and its values."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from analysis.causes.exposure import exposed
from analysis.history import OK, WHOLE_PART
from analysis.incident import Incident
from analysis.parts import Parts, assemble
from analysis.quality.options import Measure
from analysis.quality.tolerance import tolerance_code
from storage.database import Database
from storage.records import read_span
from stream.histories import line_history

PENDING = "pending"
READ_AT_ONCE = timedelta(days=1)


def part_table(parts: Parts, features: Sequence[str], check: str | None = None) -> pd.DataFrame:
    """The result is the part's error codes; or OK once the station `check`, by default the last, has passed it."""
    verdicts = parts.verdicts
    passes = verdicts[verdicts["code"] == OK]
    clearing = passes["station"].isin([WHOLE_PART, check if check is not None else _last_station(passes)])
    result = pd.Series(PENDING, parts.ids.index, dtype="str")
    result[passes.loc[clearing, "row"]] = OK
    codes = verdicts[verdicts["code"] != OK].groupby("row")["code"].agg(", ".join)
    result[codes.index] = codes
    own = pd.DataFrame({"part": parts.ids, "first seen": parts.time, "result": result})
    return pd.concat([own, parts.features.reindex(columns=features), parts.measured], axis=1)


def _last_station(passes: pd.DataFrame) -> str:
    """Where the parts with the most verdicts mostly got their last."""
    cleared = passes.groupby("row")["station"].transform("size")
    last = passes[cleared == cleared.max()].sort_values(["time", "station"]).groupby("row")["station"].last()
    return last.mode().iloc[0] if len(last) else WHOLE_PART


def exposed_parts(
    database: Database,
    line: str,
    incident: Incident,
    span: tuple[datetime, datetime],
    check: str | None,
    measures: Mapping[str, Measure],
) -> Iterator[pd.DataFrame]:
    """Every part with the cause's bad values, whatever became of it, in one table at least. Blocks."""
    cause, (start, end) = incident.cause, span
    features = list(dict.fromkeys([*(name for own in cause.conditions for name in own.features), *cause.features]))
    judged_by = {name: measure for name, measure in measures.items() if tolerance_code(name) == incident.code}
    listed: set[str] = set()
    while True:
        parts = assemble(line_history(read_span(database, line, start, start + min(READ_AT_ONCE, end - start))))
        table = part_table(parts, features, check).iloc[:, : 3 + len(features)]
        for name, measure in judged_by.items():
            values = parts.measured.reindex(columns=[name])[name]
            verdict = np.where(values.map(measure.out_of_tolerance), incident.code, OK)
            table.isetitem(2, np.where(values.isna(), PENDING, verdict))
            table = pd.concat([table, values], axis=1)
        rows = exposed(parts.features, cause.conditions) & np.array([part not in listed for part in parts.ids], bool)
        listed.update(parts.ids[rows])
        yield table[rows]
        if (start := start + READ_AT_ONCE) >= end:
            return

"""Parts with what became of them, a row each: what the pages count."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.parts.assembly import Parts
from analysis.parts.finished import finished
from analysis.parts.history import OK, WHOLE_PART, History
from analysis.parts.verdicts import Verdicts

# The last two failed a first attempt, and a recovered part then passed its retest.
EXCLUDED, PENDING, GOOD, RECOVERED, SCRAPPED = FATES = range(5)


@dataclass(frozen=True)
class PartRows:
    """In order of `time`. `result` and `values` share a RangeIndex."""

    time: np.ndarray  # first seen, as datetime64 in UTC
    fate: np.ndarray
    result: pd.Series  # a category: OK, or the codes of its first attempts
    values: pd.DataFrame  # features and measures

    @property
    def failed(self) -> np.ndarray:
        return self.fate >= RECOVERED

    @property
    def finished(self) -> np.ndarray:
        return self.fate >= GOOD

    def only(self, kept: np.ndarray) -> "PartRows":
        if kept.all():
            return self
        result, values = (own[kept].reset_index(drop=True) for own in (self.result, self.values))
        return PartRows(self.time[kept], self.fate[kept], result, values)

    def __len__(self) -> int:
        return len(self.time)


def fates(history: History, parts: Parts, others: Counter[int]) -> np.ndarray:
    """`parts` were assembled from `history`. For `others`, see `finished`."""
    good, failed = finished(Verdicts.of(parts), others)
    attempts = pd.concat(
        sheet.records.assign(row=parts.record_rows[station], station=station)
        for station, sheet in history.sheets.items()
    ).dropna(subset="result")
    attempts = attempts[np.append(failed, False)[attempts["row"]]].sort_values("time", kind="stable")
    last = attempts.drop_duplicates(["row", "station"], keep="last")
    released = last[(last["station"] == WHOLE_PART) & (last["result"] == OK)].set_index("row")["time"]
    overruled = released.reindex(last["row"]).array > last["time"].array
    fate = np.select([good, failed], [GOOD, RECOVERED], PENDING).astype(np.int8)
    fate[last["row"][(last["result"] != OK) & ~overruled]] = SCRAPPED
    return fate

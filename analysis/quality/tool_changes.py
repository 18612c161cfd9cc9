"""Which tool made each part, how old it was, and which tools are still in use."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.parts.assembly import as_labels

TOOL_NAME = re.compile(r"(.*\.)?(tool|cutter|werkzeug)[_ -]?(id|no|nr|number|serial)?", re.IGNORECASE)
CLEAR_FALL = 8  # times the usual step from one measurement to the next


@dataclass(frozen=True)
class Tool:
    """One life: from one tool change to the next."""

    name: str
    rows: np.ndarray  # of its parts, in order
    age: np.ndarray  # at each of them

    def in_use(self, last_row: int) -> bool:
        """Tools that take turns pause as a rule. One that never paused is out as soon as another cuts."""
        return bool(last_row - self.rows[-1] <= 2 * (np.diff(self.rows).max(initial=1) - 1))


def tool_feature(names: Iterable[str]) -> str | None:
    """The one feature that is plainly called the tool."""
    found = [name for name in names if TOOL_NAME.fullmatch(name)]
    return found[0] if len(found) == 1 else None


def tools_of(names: pd.Series | None, counter: pd.Series | None, wear: np.ndarray) -> list[Tool]:
    """In the order of their last parts. `wear` rises with age, and is NaN where a part was not measured.

    A tool is new when its name is, when its counter falls, or when its wear falls most of the way back.
    """
    labels = pd.Series("", range(len(wear))) if names is None else as_labels(names).reset_index(drop=True)
    counts = None if counter is None else counter.to_numpy(float)
    tools = []
    for name, own in (labels if counts is None else labels[np.isfinite(counts)]).dropna().groupby(labels):
        rows = own.index.to_numpy()
        falls = rows[:0] if counts is None else np.flatnonzero(np.diff(counts[rows]) < -counts[rows[:-1]] / 2) + 1
        for counted in np.split(rows, falls):
            for number, life in enumerate(np.split(counted, _recoveries(wear[counted]))):
                before = 0 if counts is None or not number else counts[life[0]] - 1
                age = np.arange(1.0, len(life) + 1) if counts is None else np.maximum.accumulate(counts[life] - before)
                tools.append(Tool(str(name), life, age))
    return sorted(tools, key=lambda tool: tool.rows[-1])


def _recoveries(wear: np.ndarray) -> np.ndarray:
    """The places just after the last measurements of worn tools. Two must agree on either side: one may be a slip."""
    places = np.flatnonzero(np.isfinite(wear))
    if len(values := wear[places]) < 4:
        return places[:0]
    falls = np.minimum(values[:-3], values[1:-2]) - np.maximum(values[2:-1], values[3:])
    clear = max(np.ptp(np.quantile(values, [0.05, 0.95])) / 2, CLEAR_FALL * np.median(np.abs(np.diff(values))) / 2)
    return places[1:-2][falls > clear] + 1

"""A row's verdict, from words, error codes, flags, counts and limits. In doubt, a part is never good."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis.vocabulary import BAD, GOOD, NO_DEFECT, PENDING, plain
from storage.record import OK
from stream.errors import InputError
from stream.formats.cells import ITEM_SEPARATOR
from stream.limits import MAX_CODES_PER_LINE
from stream.mapping.batch import ColumnBatch, text_of
from stream.mapping.mapping import Mapping, several, span
from stream.mapping.numbers import read_number
from stream.names import clean, shown

UNNAMED_CODE = "NOK"
NO_CODE = PENDING | NO_DEFECT | GOOD  # what stands for a code where the station has none to give

Verdict = str | None  # OK, error codes on a line each, or None while pending


class VerdictReader:
    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._paths = several(mapping.result)
        self._bad = {plain(text_of(word)): text_of(word) for word in mapping.bad}
        self._pending = {plain(text_of(word)) for word in mapping.pending}
        self._good = (GOOD - self._bad.keys() - self._pending) | {plain(text_of(word)) for word in mapping.good}

    def read(self, batch: ColumnBatch, more: Iterable[np.ndarray] = ()) -> Sequence[Verdict] | np.ndarray:
        """`more` are the verdicts of other checks. A check whose column the batch lacks has no say."""
        coded = [code for code in several(self._mapping.code) if code in batch.columns]
        checks = [
            *(batch.each(partial(self._said, path), path, *coded) for path in self._paths if path in batch.columns),
            *(
                batch.each(partial(self._within, name, low, high), name)
                for name, low, high in map(span, self._mapping.limits)
                if name in batch.columns
            ),
            *more,
        ]
        if len(checks) == 1:
            return checks[0]
        columns: dict[str, Any] = {str(at): check for at, check in enumerate(checks)}
        both = ColumnBatch(pd.DataFrame(columns) if isinstance(batch.columns, pd.DataFrame) else columns, batch.rows)
        return both.each(lambda *verdicts: combined(verdicts), *columns)

    def _said(self, path: str, cell: Any, code: Any = None) -> Verdict:
        verdict = combined([self._meaning(path, item) for item in self._items(path, cell) or [None]])
        if verdict in (OK, None) or code is None:
            return verdict
        codes = [clean(text_of(item, "code")) for item in self._items(str(self._mapping.code), code)]
        return combined([code for code in codes if plain(code) not in NO_CODE]) or verdict

    def _items(self, path: str, cell: Any) -> list[Any]:
        labels = self._mapping.labels.get(path)
        items = cell.split(ITEM_SEPARATOR) if isinstance(cell, str) else cell if isinstance(cell, list) else [cell]
        if labels:
            texts = (text_of(item, path) for item in items)
            items = [code for text in texts for code in labels.get(text, text).split(ITEM_SEPARATOR)]
        if len(items) > MAX_CODES_PER_LINE:
            raise InputError(f"the result has {len(items):,} codes; the limit is {MAX_CODES_PER_LINE:,}")
        return items

    def _meaning(self, path: str, cell: Any) -> Verdict:
        word = clean(text_of(cell, path))
        if (key := plain(word)) in self._good:
            return OK
        if key not in self._bad:
            if key in self._pending or key in PENDING:
                return None
            if self._bad:
                raise InputError(f"the result {shown(cell)} is in none of `good`, `bad` and `pending`")
            if not self._mapping.good and not isinstance(cell, str):
                raise InputError(f"the result is {shown(cell)}: say in `good` what a good part has")
        if path in self._mapping.flags or (len(self._paths) > 1 and key in BAD):
            return path
        if key in self._bad:  # "0" or "false" would make a poor name for an error code
            return (
                self._bad[key] if any(map(str.isalpha, key)) and key not in {"true", "false", *GOOD} else UNNAMED_CODE
            )
        return word

    def _within(self, name: str, low: float, high: float, cell: Any) -> Verdict:
        """On a limit is within it. No reading gives no verdict."""
        try:
            value = cell if type(cell) is float else read_number(text_of(cell, name), self._mapping.decimal)
        except InputError:
            return None  # the reader of values says why
        if value is None or value != value or value in self._mapping.fillers.get(name, ()):
            return None
        return OK if low <= value <= high else self._mapping.rename.get(name, name)


def combined(verdicts: Sequence[Verdict]) -> Verdict:
    """Failed with every code that any check gave; good if all checks say so; otherwise pending."""
    codes = {code for verdict in verdicts if verdict for code in verdict.split(ITEM_SEPARATOR)} - {OK}
    return ITEM_SEPARATOR.join(sorted(codes)) or (OK if verdicts and all(verdicts) else None)

"""A plant's own words for good, bad and pending, read as a result."""

from collections.abc import Iterable
from typing import Any

from storage.record import OK
from stream.errors import InputError
from stream.formats.paths import shown, text_of
from stream.limits import MAX_CODES_PER_LINE
from stream.mapping.fields import FieldMapping, Word
from stream.mapping.values import NOT_READ

UNNAMED_CODE = "NOK"
NO_CODE = NOT_READ | {"0", OK.casefold()}  # what a code field holds when the station has no code to give


class Verdicts:
    def __init__(self, mapping: FieldMapping) -> None:
        self._mapping = mapping
        self._good = _spellings(mapping.good or [OK])
        self._bad = _spellings(mapping.bad)
        self._pending = _spellings(mapping.pending)

    def result(self, verdict: Any, code: Any) -> str | list[str] | None:
        """OK, error codes, or None while pending. Either argument may be a list."""
        results = [self._meaning(word) for word in _items(verdict) or [None]]
        if failures := [result for result in results if result not in (OK, None)]:
            codes = [text_of(item, self._mapping.code or "code") for item in _items(code)]
            return [code for code in codes if code.casefold() not in NO_CODE] or list(filter(None, failures))
        return None if None in results else OK

    def _meaning(self, verdict: Any) -> str | None:
        word = text_of(verdict, self._mapping.result or "result")
        key = word.casefold()
        if key in self._good:
            return OK
        if key in self._bad:
            # "0" or "false" would make a poor name for an error code.
            named = any(map(str.isalpha, key)) and key not in ("true", "false", OK.casefold())
            return self._bad[key] if named else UNNAMED_CODE
        if key in self._pending or not key:
            return None
        if self._bad:
            raise InputError(f"the result {shown(verdict)} is in none of `good`, `bad` and `pending`")
        if not self._mapping.good and not isinstance(verdict, str):
            raise InputError(f"the result is {shown(verdict)}: say in `good` what a good part has")
        return word


def _spellings(words: Iterable[Word]) -> dict[str, str]:
    return {text.casefold(): text for text in (text_of(word, "") for word in words)}


def _items(value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [value]
    if len(value) > MAX_CODES_PER_LINE:
        raise InputError(f"the result has {len(value):,} codes; the limit is {MAX_CODES_PER_LINE:,}")
    return value

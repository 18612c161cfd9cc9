"""Each row's verdict, from error codes, pass/fail words, flags or counts. In doubt, a part is never good."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from analysis.parts.assembly import as_labels
from analysis.parts.history import CODE_SEPARATOR, OK
from stream.errors import InputError
from stream.limits import MAX_CODES_PER_LINE
from stream.mapping.numbers import NO_VALUE
from stream.names import clean, listed, words

GOOD = frozenset(
    {"ok", "okay", "pass", "passed", "good", "accept", "accepted", "io", "gut", "conforming", "合格", "양품"}
)
BAD = frozenset(
    {"nok", "notok", "ng", "nio", "ko", "fail", "failed", "bad", "reject", "rejected", "scrap", "scrapped"}
    | {"schlecht", "ausschuss", "defect", "defective", "nonconforming", "不合格", "불량"}
)
WAITING = (NO_VALUE | {"pending", "untested", "not tested", "tbd"}) - {"none", "nil", "*"}
NO_CODE = frozenset({"0", "none", "nil"})
YES_OR_NO = {"1": True, "true": True, "yes": True, "y": True, "ja": True, "wahr": True, "x": True}
YES_OR_NO |= {"0": False, "-1": False, "false": False, "no": False, "n": False, "nein": False, "falsch": False}
FAILURE_WORDS = BAD | {"failure", "failures", "defects", "fault", "faulty", "error", "errors", "rejects", "fehler"}
NUMBER = re.compile(r"[+-]?\d{1,15}(?:[.,]\d+)?")
CLEAR_MAJORITY = 0.75  # of the parts, for their value to be taken as good without being told


def is_verdict_word(text: str) -> bool:
    return _letters(text) in GOOD | BAD


def verdicts(
    outcomes: Mapping[str, pd.Series], ok: Sequence[str], *, counts: bool, notes: list[str]
) -> list[pd.Series]:
    """For each check, OK, error codes or missing, as categories. Raises InputError where good is not clear."""
    cells = {name: as_labels(values).fillna("").astype("category") for name, values in outcomes.items()}
    tallies = {name: _tally(values) for name, values in cells.items()}
    told = {_plain(value) for value in ok}
    if len(cells) == 2 and not counts and (coded := _with_codes(cells, tallies, ok, notes)) is not None:
        return [coded]
    several = len(cells) > 1
    flags = [name for name, tally in tallies.items() if _is_flag(tally, told, counts=counts or several)]
    pooled = pd.concat([tallies[name] for name in flags]).groupby(level=0).sum() if flags else None

    result, said = [], set()
    for name, values in cells.items():
        tally = tallies[name]
        good = {value for value in tally.index if value in told or _letters(value) in GOOD}
        if not told - {""} and not good - {""}:
            good |= _good_untold(name, pooled if name in flags else tally, told)
        said |= good
        codes = _codes(name, values, good, by_name=name in flags, several=several)
        categories = pd.Index(sorted(set(filter(None, codes))), dtype="str")
        places = categories.get_indexer(codes)[values.cat.codes]
        result.append(pd.Series(pd.Categorical.from_codes(places, categories)))
    judged = pd.concat(tallies.values()).groupby(level=0).sum().sort_values(ascending=False)
    if not said & set(judged.index) and not set(judged.index) <= WAITING | BAD:
        raise _which_is_good(
            listed(cells), judged, "no part is good" + (f" with --ok {listed(ok, 'or')}" if ok else "")
        )
    shown = sorted({value or "empty" for value in said if value in judged.index})
    guessed = not told and not all(map(is_verdict_word, shown))
    if shown:
        reason = ", as most parts have it (--ok VALUE says otherwise)" if guessed else ""
        notes.append(
            f"outcome: {listed(cells, most=4)}; {listed((OK if s == 'ok' else s for s in shown), 'or')} is good{reason}"
        )
    if len(cells) == 1 and not flags and sorted(set(judged.index) - WAITING)[:3] == ["0", "1", "2"]:
        notes.append(f"{listed(cells)}: its numbers are taken as error codes (--counts if they count defects)")
    return result


def _with_codes(
    cells: Mapping[str, pd.Series], tallies: Mapping[str, pd.Series], ok: Sequence[str], notes: list[str]
) -> pd.Series | None:
    """The verdicts, if one column says whether a part failed and the other only why."""
    for whether, why in permutations(cells):
        said, reasons = (set(tallies[name].index) - WAITING for name in (whether, why))
        reasons -= NO_CODE
        worded = all(map(is_verdict_word, said))
        if (
            not (worded or said <= YES_OR_NO.keys())
            or reasons <= YES_OR_NO.keys()
            or any(map(is_verdict_word, reasons))
        ):
            continue
        if not worded and all(map(NUMBER.fullmatch, reasons)) and "code" not in words(why):
            continue  # a flag beside a count
        own: list[str] = []
        (verdict,) = verdicts({whether: cells[whether]}, ok, counts=False, notes=own)
        spelt = np.array(_codes(why, cells[why], set(NO_CODE), by_name=False, several=False), dtype=object)
        code = pd.Series(spelt[cells[why].cat.codes], dtype="str")
        named = code.notna() & (code != OK)
        if (verdict[named] == OK).mean() < 1 - CLEAR_MAJORITY:  # otherwise they are two checks
            notes += [*own, f"error codes: {why}"]
            return code.where(named, verdict.astype("str")).astype("category")
    return None


def combined(checks: Sequence[pd.Series]) -> pd.Series:
    """Failed with every code that any check gave; good if all checks say so; otherwise pending."""
    if len(checks) == 1:
        return checks[0].astype("str")
    good = np.logical_and.reduce([(check == OK).to_numpy() for check in checks])
    failures = pd.concat([check[check.notna() & (check != OK)].astype("str") for check in checks])
    result = pd.Series(OK, range(len(good)), "str").where(good)
    result.update(failures.groupby(level=0).agg(joined))
    return result


def joined(results: Iterable[str]) -> str:
    """Several failed verdicts as one."""
    return CODE_SEPARATOR.join(sorted({code for result in results for code in result.split(CODE_SEPARATOR)}))


def _letters(text: str) -> str:
    """`n.i.O.` is `nio`."""
    return re.sub(r"[\s._-]", "", text).casefold()


def _plain(text: str) -> str:
    """One spelling for `OK` and ` ok`, and for `1`, `+1` and `1.0`."""
    text = unicodedata.normalize("NFKC", clean(text)).casefold().replace("−", "-")
    return f"{float(text.replace(',', '.')) + 0.0:.15g}" if NUMBER.fullmatch(text) else text


def _tally(values: pd.Series) -> pd.Series:
    counts = values.value_counts()
    if len(counts) > 10 * MAX_CODES_PER_LINE:
        raise InputError(
            f"--outcome {values.name} has {len(counts):,} different values; for a measurement give --limits"
        )
    return counts.groupby([_plain(value) for value in counts.index]).sum().sort_values(ascending=False)


def _is_flag(tally: pd.Series, told: set[str], *, counts: bool) -> bool:
    """Whether the column's name is the error code, and its cells only say whether."""
    values = set(tally.index) - WAITING
    return all(value in YES_OR_NO or (counts and (value in told or NUMBER.fullmatch(value))) for value in values)


def _good_untold(name: str, tally: pd.Series, told: set[str]) -> set[str]:
    """The values that mean good in a column of flags or numbers, if that is beyond doubt."""
    judged = tally[~tally.index.isin(WAITING)]
    if judged.empty or not all(value in YES_OR_NO or NUMBER.fullmatch(value) for value in judged.index):
        return set()
    no = {value for value in judged.index if YES_OR_NO.get(value) is False}
    if "" in told:
        return no - {"-1"}
    if {"0", "-1"} <= no:
        no.remove("-1")
    yes = {value for value in judged.index if YES_OR_NO.get(value)}
    says_bad, says_good = bool(words(name) & FAILURE_WORDS), bool(words(name) & GOOD)
    two_valued = set(judged.index) <= no | yes
    if judged[list(no)].sum() >= CLEAR_MAJORITY * judged.sum() and not (two_valued and says_good and not says_bad):
        return no
    if no and says_bad and not says_good and judged[list(no)].sum() > judged.sum() / 2:
        return no
    # Empty cells count against a yes: where only failures are marked, the marks are all there is.
    if two_valued and judged[list(yes)].sum() >= CLEAR_MAJORITY * tally.sum() and (says_good or (no and not says_bad)):
        return yes
    raise _which_is_good(name, tally, "it is not clear which value is good")


def _which_is_good(name: str, tally: pd.Series, trouble: str) -> InputError:
    tally = tally.sort_values(ascending=False)
    if len(tally) > 20 and sum("." in value and bool(NUMBER.fullmatch(value)) for value in tally.index) > 10:
        return InputError(f"--outcome {name} is a measurement: give --limits '{name}=LOW..HIGH' instead")
    held = listed(f"{value or 'empty'} ({count:,})" for value, count in tally.items())
    empty = ", or --ok '' if empty cells are" if "" in tally.index else ""
    return InputError(f"--outcome {name}: {trouble}. It holds {held}. Name the good value with --ok VALUE{empty}")


def _codes(name: str, values: pd.Series, good: set[str], *, by_name: bool, several: bool) -> list[str | None]:
    """The verdict for each of the column's categories. Spellings of one code all get the commonest."""
    spelling: dict[str, str] = {}
    for text in values.value_counts().index:
        fraction = NUMBER.fullmatch(clean(text)) and not clean(text).isdigit()
        spelling.setdefault(_plain(text), _plain(text) if fraction else clean(text))

    def verdict(text: str) -> str | None:
        plain = _plain(text)
        if plain in good:
            return OK
        if plain in WAITING:
            return None
        if by_name or (several and _letters(plain) in BAD):
            return name
        codes = [code for line in text.split(CODE_SEPARATOR) if (code := clean(line))]
        pieces = [_plain(piece) for piece in re.split(r"[,;+|]", text)]
        if len(pieces) > 1 and not NUMBER.fullmatch(plain) and set(pieces) <= spelling.keys() - good - WAITING:
            return joined(spelling[piece] for piece in pieces)  # each is a code of its own elsewhere
        return joined(code for code in codes if code.upper() != OK) or OK if len(codes) > 1 else spelling[plain]

    return [verdict(text) for text in values.cat.categories]

"""Which value of a file's outcome is good, and what its error codes are. In doubt, it asks."""

import math
import re
from itertools import permutations

import numpy as np
import pandas as pd

from analysis.parts.assembly import as_labels, fillers
from analysis.vocabulary import (
    BAD,
    FAILURE_WORDS,
    GOOD,
    NO_DEFECT,
    NUMBER,
    PENDING,
    YES_OR_NO,
    is_verdict_word,
    listed,
    plain,
    words,
)
from stream.errors import InputError
from stream.formats.cells import ITEM_SEPARATOR
from stream.limits import MAX_CODES_PER_LINE
from stream.mapping.batch import text_of
from stream.mapping.mapping import span
from stream.mapping.table import Table, commonest_spellings
from stream.mapping.verdicts import NO_CODE
from stream.names import column, counted

CLEAR_MAJORITY = 0.75  # of the parts, for their value to be taken as good without being told


def propose_outcome(table: Table, outcomes: dict[str, pd.Series]) -> None:
    """Raises InputError where good is not clear."""
    written = {name: _written(cells) for name, cells in outcomes.items()}
    tallies = {name: counts.groupby(plain).sum() for name, counts in written.items()}
    given = table.mapping
    counts = set(given.flags) | {name for name in list(tallies)[:1] if _stands_among_counts(table, name)}
    if code := given.code or (len(tallies) == 2 and not counts and _code_column(table, outcomes, tallies)) or None:
        del tallies[code]
    told = {plain(text_of(word)) for word in given.good}
    flags = [name for name in tallies if name in given.flags or _is_flag(tallies[name], told, counts, len(tallies))]
    pooled = pd.concat([tallies[name] for name in flags]).groupby(level=0).sum() if flags else None
    guessed = {
        name: _good_untold(name, pooled if name in flags else tally, told)
        for name, tally in tallies.items()
        if not (told - {""} or given.bad or GOOD.intersection(tally.index))
    }
    good = told.union(*guessed.values())
    judged = pd.concat(tallies.values()).groupby(level=0).sum()
    if any((good - told - own).intersection(tallies[name].index) for name, own in guessed.items()):
        raise _which_is_good(listed(tallies), judged, "they differ in which value is good")
    said = [text for name in tallies for text in written[name].index if plain(text) in good | GOOD]
    if not (said or table.good_is_settled or set(judged.index) <= PENDING | BAD):
        if not told and NO_DEFECT.intersection(judged.index):
            raise _which_is_good(listed(tallies), judged, "it is not clear which value is good")
        trouble = f" with --ok {listed(map(text_of, given.good), 'or')}" if told else ""
        raise _which_is_good(listed(tallies), judged, f"no part is good{trouble}")
    table.propose(result=tuple(tallies), code=code, flags=tuple(flags), good=(*given.good, *sorted(good - told)))
    for name in written.keys() - flags:
        table.propose_labels(name, _spellings(written[name], good | NO_CODE if name == code else good | GOOD | PENDING))
    if said:
        shown = listed(sorted({plain(text): text or "empty" for text in reversed(said)}.values()), "or")
        reason = ", as most parts have it (--ok VALUE says otherwise)" * bool(good - told)
        table.notes.append(f"outcome: {listed(tallies, most=4)}; {shown} is good{reason}")
    if code:
        table.notes.append(f"error codes: {code}, for the parts that failed")
    elif len(tallies) == 1 and not flags and sorted(set(judged.index) - PENDING)[:3] == ["0", "1", "2"]:
        table.notes.append(f"{listed(tallies)}: its numbers are taken as error codes (--counts if they count defects)")


def propose_limits(table: Table, frame: pd.DataFrame) -> None:
    limits, unread = [], dict(table.mapping.fillers)
    for text in table.mapping.limits:
        given, low, high = span(text)
        if frame[name := column(frame, given, "--limits")].dtype != np.float64:
            raise InputError(f"--limits {text}: {name} does not hold numbers")
        limits.append(f"{name}={text.rpartition('=')[2]}")
        good = f"up to {high:.15g}" if low == -math.inf else f"from {low:.15g}" + f" to {high:.15g}" * (high < math.inf)
        table.notes.append(f"outcome: {name} is good {good}")
        if name not in unread and (found := fillers(frame[name].to_numpy())):
            unread[name] = tuple(found)
        if rows := frame[name].isin(unread.get(name, ())).sum():
            numbers = listed(f"{number:g}" for number in unread[name])
            table.notes.append(
                f"{name}: {numbers} stands for no reading, so it gives no verdict in {counted(rows, 'row')}"
            )
    table.propose(limits=tuple(limits), fillers=unread)


def is_count(values: pd.Series) -> bool:
    filled = values.dropna()
    return bool(filled.dtype == np.float64 and not (filled % 1).any() and (filled == 0).mean() > 0.5)


def _written(cells: pd.Series) -> pd.Series:
    """How often each word stands in the column, the commonest first."""
    counts = as_labels(cells).fillna("").value_counts()
    if len(counts) > 10 * MAX_CODES_PER_LINE:
        raise InputError(
            f"--outcome {cells.name} has {len(counts):,} different values; for a measurement give --limits"
        )
    items = pd.DataFrame({"word": counts.index.str.split(ITEM_SEPARATOR), "count": counts.to_numpy()}).explode("word")
    return items.groupby(items["word"].map(text_of))["count"].sum().sort_values(ascending=False, kind="stable")


def _stands_among_counts(table: Table, outcome: str) -> bool:
    """Under a heading such as Defects, where the other columns count defects too."""
    heading = table.headings.get(outcome)
    beside = [name for name in table.frame if name != outcome and heading and table.headings.get(name) == heading]
    return len(beside) > 1 and "code" not in words(outcome) and all(is_count(table.frame[name]) for name in beside)


def _code_column(table: Table, outcomes: dict[str, pd.Series], tallies: dict[str, pd.Series]) -> str | None:
    """Where one column says whether a part failed and the other only why. Otherwise they are two checks."""
    for whether, why in permutations(tallies):
        said, reasons = set(tallies[whether].index) - PENDING, set(tallies[why].index) - PENDING - NO_DEFECT
        worded = all(map(is_verdict_word, said))
        if (
            not (worded or said <= YES_OR_NO.keys())
            or reasons <= YES_OR_NO.keys()
            or any(map(is_verdict_word, reasons))
        ):
            continue
        if not worded and all(map(NUMBER.fullmatch, reasons)) and "code" not in words(why):
            continue  # a flag beside a count
        told = {plain(text_of(word)) for word in table.mapping.good}
        good = GOOD | told | (set() if told - {""} else _good_untold(whether, tallies[whether], told))
        verdict, code = (as_labels(outcomes[name]).fillna("").astype("category").map(plain) for name in (whether, why))
        if len(verdict) == len(code) and verdict[code.isin(reasons)].isin(good).mean() < 1 - CLEAR_MAJORITY:
            return why
    return None


def _is_flag(tally: pd.Series, told: set[str], counts: set[str], columns: int) -> bool:
    """Whether the column's name is the error code, and its cells only say whether."""
    counting = bool(counts) or columns > 1
    values = set(tally.index) - PENDING
    return all(value in YES_OR_NO or (counting and (value in told or NUMBER.fullmatch(value))) for value in values)


def _good_untold(name: str, tally: pd.Series, told: set[str]) -> set[str]:
    """The values that mean good in a column of flags or numbers, if that is beyond doubt."""
    judged = tally[~tally.index.isin(PENDING)]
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


def _spellings(counts: pd.Series, no_codes: frozenset[str] | set[str]) -> dict[str, str]:
    """Each code in its commonest spelling. `WELD, LEAK` is two, if each is a code of its own elsewhere."""
    counts = counts[[plain(text) not in no_codes for text in counts.index]]
    spelt = {text: text for text in counts.index} | commonest_spellings(counts, plain)
    spelt = {text: plain(own) if NUMBER.fullmatch(own) and not own.isdigit() else own for text, own in spelt.items()}
    codes = {plain(text): code for text, code in spelt.items()}
    for text in spelt:
        pieces = [plain(piece) for piece in re.split(r"[,;+|]", text)]
        if not NUMBER.fullmatch(plain(text)) and set(pieces) <= codes.keys():
            spelt[text] = ITEM_SEPARATOR.join(codes[piece] for piece in pieces)
    return {text: code for text, code in spelt.items() if text != code}

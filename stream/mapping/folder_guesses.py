"""Guesses how a gauge's files are read from the few rows that there are so far. What is settled once stays so.

A whole export shows at one look what a growing file shows bit by bit. So a question stays open until rows answer it,
and where rows cannot be read without the answer, they wait.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import Struct, structs

from analysis.parts.serials import FEWEST_SERIALS, NEARLY_ALL
from analysis.vocabulary import FAILURE_WORDS, GOOD, NO_VALUE, is_verdict_word, words
from stream.errors import InputError
from stream.formats.cells import Cells, spelt
from stream.histories import FEW_WORDS
from stream.mapping.component_files import in_table
from stream.mapping.folder_rows import Cell, Form, Understanding
from stream.mapping.guess.numbers import NUMBERS_SHARE, PADDED
from stream.mapping.guess.places import REAL_TIMES, TIME_WORDS, evident_time
from stream.mapping.guess.roles import CODE_NAME, NAMING_WORDS, NUMBERING_WORDS, PART_WORDS, propose_roles
from stream.mapping.guess.times import LOOKS_LIKE_CLOCK, LOOKS_LIKE_DATE, OPEN_ORDER, is_clock, utc_times
from stream.mapping.guess.verdicts import propose_outcome
from stream.mapping.mapping import DateOrder, Mapping, several, span
from stream.mapping.numbers import readings
from stream.mapping.table import Table
from stream.mapping.tables import table_of
from stream.mapping.times import FORMATS, MOMENT, read_clock, read_day
from stream.mapping.values import Values
from stream.names import clean, column, columns, matching
from stream.sources.files import Source

Rows = Sequence[dict[str, Cell]]

FEWEST_FLAGS = 30  # for the commoner of 0 and 1 to be taken as good
PLAINLY_SERIAL = {"serial", "sn", "barcode", "dmc", "seriennummer", "uid", "uuid"}
DIGIT = re.compile(r"\d")
# What was guessed about one column does not hold for another that the settings name.
GOING_WITH: dict[str, tuple[str, ...]] = {
    "result": ("code", "flags", "good"),
    "time": ("time_format", "time_unit", "epoch", "epoch_is_local", "date_order"),
    "limits": ("result", "code", "flags", "good"),
}
KINDS = ("ignore", "numbers", "categories")
KEPT_ROWS = 40


class Learned(Struct, kw_only=True):
    """It is stored, so it names the mapping's keys as the settings do."""

    form: Form
    given: dict[str, Any] = {}  # the settings when it was learned
    keys: dict[str, Any] = {}
    units: dict[str, str] = {}
    serials: dict[str, str] | None = None  # by row, while it is in doubt whether their column names the part
    on_trial: dict[str, list[str]] = {}  # by column, its cells while it is in doubt whether they are numbers
    order_open: bool = False  # every date so far is the same with the day or the month first
    sample: list[dict[str, Cell]] = []  # to learn from again when the settings change

    def is_for(self, given: Mapping) -> bool:
        return self.given == _keys(given)

    def under(self, given: Mapping) -> "Learned":
        """Without the guesses that changed settings put in doubt."""
        if (now := _keys(given)) == self.given:
            return structs.replace(self, keys=dict(self.keys), units=dict(self.units))
        changed = {key for key in {*now, *self.given} if now.get(key) != self.given.get(key)}
        changed.update(*(GOING_WITH.get(key, ()) for key in tuple(changed)))
        keys = {key: value for key, value in self.keys.items() if key not in changed}
        patterns = [own for told in (now, self.given) for key in (*KINDS, "keep") for own in told.get(key, ())]
        told = {name for own in patterns for name in (own, *matching(self.form.names, own, self.form.headings))}
        keys |= {key: [*now.get(key, ()), *(n for n in self.keys.get(key, ()) if n not in told)] for key in KINDS}
        serials = None if "part" in changed else self.serials
        return structs.replace(self, keys=keys, units=dict(self.units), serials=serials)

    def understanding(self, given: Mapping) -> Understanding:
        return Understanding(mapping=msgspec.convert(_keys(given) | self.keys, Mapping), units=self.units)

    def has_questions(self, given: Mapping, rows: Rows) -> bool:
        """Whether these rows may answer one. It is far quicker than learning."""
        if not (self.is_for(given) and self.keys) or self.serials is not None:
            return True
        mapping = self.understanding(given).mapping
        if self.order_open and not _either_order(_days(rows, several(mapping.time))):
            return True
        if not mapping.decimal and any(re.search("[.,]", str(row.get(n))) for row in rows for n in mapping.numbers):
            return True
        unsettled = set(self.form.names) - _used(mapping, self.form.names)
        cells = {str(row[name]) for name in unsettled for row in rows if name in row}
        return any(DIGIT.search(cell) or (not mapping.result and is_verdict_word(cell)) for cell in cells)


def learn(earlier: Learned, given: Mapping, rows: Rows, name: str, written: date | None) -> Learned:
    """`written` is the day on which the file was last changed. Raises InputError with what must be set."""
    learned = structs.replace(earlier.under(given), given=_keys(given), sample=list(rows[:KEPT_ROWS]))
    learned.on_trial = dict(earlier.on_trial)
    if learned.order_open:
        learned.keys.pop("date_order", None)
    form, rows = learned.form, _with_real_times(rows)
    mapping = learned.understanding(given).mapping
    if not mapping.date_order:
        order = _order_by(written, _days(rows, several(mapping.time) or form.names))
        mapping = structs.replace(mapping, date_order=order)
    table = table_of_rows(name, form, rows, _as_plain_rows(mapping, form) if given.name_column else mapping)
    proposed = propose_roles(table)
    of_parts = not given.of_conditions
    if of_parts and proposed.name_column and not given.name_column:
        raise InputError("it seems to have a row for each measurement: set `part`, `name_column` and `value_column`")
    _spell_out(table)
    if of_parts and ("part" not in learned.keys or learned.serials is not None):
        table.propose(part=tuple(column(form.names, own, "`part`") for own in several(given.part)))
        table.propose(part=table.mapping.part or _serial(learned, table, rows))
    if "time" not in learned.keys or learned.order_open:
        _learn_time(learned, table, several(mapping.time) or evident_time(table) or several(proposed.time), rows)
    if of_parts and "result" not in learned.keys and not is_judged_by_name(given, form):
        _learn_verdict(table, several(mapping.result) or (() if mapping.limits else _verdicts(table, proposed)))
    if is_judged_by_name(given, form) and not (given.good or given.bad or given.flags):
        _refuse_flags(given, form, rows)
    _learn_values(learned, table, rows)
    found = table.mapping
    telling = found.result or found.limits or found.measured or found.components or given.name_column
    if of_parts and not (telling or (found.numbers and len(form.names) > 1)):
        raise InputError("it holds neither verdicts nor measurements; if it is no table of parts, name it in `skip`")
    keys = {key: value for key, value in _keys(found).items() if key not in ("timezone", "line", "station")}
    keys |= {key: own for key in ("line", "station") if isinstance(own := getattr(found, key), str)}
    learned.keys = msgspec.json.decode(msgspec.json.encode(keys | {"part": found.part}))  # having none is settled too
    return learned


def table_of_rows(name: str, form: Form, rows: Rows, mapping: Mapping, lines: np.ndarray | None = None) -> Table:
    return table_of([_Sample(name, "delimited", name, form=form, rows=rows, lines=lines)], mapping)


def is_judged_by_name(given: Mapping, form: Form) -> bool:
    """A long table's verdict may be one of its measurements, and no column."""
    return bool(given.name_column) and not all(matching(form.names, own) for own in several(given.result))


def measurement_names(given: Mapping, form: Form, rows: Rows) -> list[str]:
    """Each row's, in a long table."""
    naming = [name for own in several(given.name_column) for name in matching(form.names, own)]
    return [clean(" ".join(str(row.get(name, "")) for name in naming)) for row in rows if naming]


def _refuse_flags(given: Mapping, form: Form, rows: Rows) -> None:
    """Each file would settle anew which of 0 and 1 is good, and a file of one failed part would settle it wrongly."""
    names, value = measurement_names(given, form, rows), column(form.names, str(given.value_column), "`value_column`")
    verdicts = {name for own in several(given.result) for name in matching(dict.fromkeys(names), own)}
    for name, row in zip(names, rows, strict=False):
        if name in verdicts and spelt(row.get(value)) in ("0", "1"):
            raise InputError(f"{name} holds {spelt(row[value])}: set `good` to what a good part has")


def _as_plain_rows(long: Mapping, form: Form) -> Mapping:
    """A long table's rows show their dates and numbers as any others do."""
    naming = columns(form.names, several(long.name_column), "`name_column`")
    unset: dict[str, Any] = dict.fromkeys(("value_column", "lower_column", "upper_column", "nominal_column"))
    unset |= {"result": (), "code": None, "flags": ()} if is_judged_by_name(long, form) else {}
    return structs.replace(long, name_column=(), limits=(), categories=(*long.categories, *naming), **unset)


@dataclass(frozen=True, kw_only=True)
class _Sample(Source):
    """Rows of several files, as if they were one."""

    form: Form
    rows: Rows
    lines: np.ndarray | None  # where they are of one file

    def cells(self, *_: Any, **__: Any) -> Cells:
        made = {}
        for name in self.form.names:
            cells = [row.get(name) for row in self.rows]
            numbers = {type(cell) for cell in cells} - {type(None)} == {float}
            made[name] = pa.array(cells, pa.float64()) if numbers else pa.array(map(spelt, cells), pa.string())
        form = self.form
        return Cells(
            columns=made,
            lines=np.arange(1, len(self.rows) + 1) if self.lines is None else self.lines,
            line_word="part" if self.lines is None else "line",
            usual_decimal=form.usual_decimal,
            headings=dict(form.headings),
            labels=form.labels,
            roles=dict(form.roles),
        )


def _keys(mapping: Mapping) -> dict[str, Any]:
    """Those that are set."""
    plain = Mapping()
    keys = {key: own for key, own in structs.asdict(mapping).items() if own != getattr(plain, key)}
    return msgspec.json.decode(msgspec.json.encode(keys))


def _used(mapping: Mapping, names: Iterable[str]) -> set[str]:
    """The columns whose meaning is settled."""
    if mapping.tag:  # the values are then named by their tags, and each is read by its looks
        return set(names)
    keys = ("part", "time", "line", "station", "result", "code", "quality")
    uses = {name: values.use(name) for values in [Values(mapping)] for name in names}
    valued = {name for name, use in uses.items() if use is None or use.number or use.category}
    return valued | {name for key in keys for name in several(getattr(mapping, key))}


def _spell_out(table: Table) -> None:
    """A message's fields must be named exactly, and a file's columns need not."""
    if table.mapping.tag:
        table.propose(value=table.mapping.value_field)
    names = list(table.frame)
    given = table.mapping = in_table(table.mapping, names)
    for key in ("line", "station", "code", "value", "quality"):
        if isinstance(name := getattr(given, key), str):
            table.propose(**{key: column(names, name, f"`{key}`")})
    for key in ("result", "flags", "tag"):
        table.propose(**{key: tuple(columns(names, several(getattr(given, key)), f"`{key}`", table.headings))})
    for key in ("ignore", "keep", "numbers", "categories", "measured"):
        found = (name for own in getattr(given, key) for name in matching(names, own, table.headings) or [own])
        table.propose(**{key: tuple(dict.fromkeys(found))})
    limits = (f"{column(names, span(own)[0], '`limits`')}={own.rpartition('=')[2]}" for own in given.limits)
    table.propose(limits=tuple(limits))


def _serial(learned: Learned, table: Table, rows: Rows) -> tuple[str, ...]:
    """In a file of one row, the number of the drawing looks like a serial too. So a vague name is on trial."""
    if "id" in table.roles:
        return (table.roles["id"],)
    free = list(table.frame.columns.difference(list(_used(table.mapping, table.frame)), sort=False))
    named = [name for name in free if words(name) & PART_WORDS and words(name) <= PART_WORDS | NUMBERING_WORDS]
    if plain := [name for name in named if words(name) & PLAINLY_SERIAL]:
        return (plain[0],)
    for name in sorted(named, key=lambda name: words(name) == {"id"})[:1]:
        by_row = (learned.serials or {}) | {str(sorted(row.items())): str(row[name]) for row in rows if name in row}
        serials = list(by_row.values())
        learned.serials = by_row if len(serials) < FEWEST_SERIALS else None
        counts_rows = "1" in serials  # and would start again in the next file
        return (name,) if len(set(serials)) >= NEARLY_ALL * len(serials) and not counts_rows else ()
    return ()


def _with_real_times(rows: Rows) -> Rows:
    """A row with a broken time is rejected by itself, and must not hide which column the time is."""

    def is_real(text: str) -> bool:
        if match := MOMENT.fullmatch(text):
            text = match["clock"] or "0:0"
            if not any(read_day(match["day"], order) for order in FORMATS):
                return False
        try:
            read_clock(text)
        except InputError:
            return False
        return True

    real = rows
    for name in {name for row in rows for name in row}:
        texts = {str(row[name]) for row in rows if name in row}
        if 2 * sum(bool(LOOKS_LIKE_DATE.fullmatch(own) or LOOKS_LIKE_CLOCK.fullmatch(own)) for own in texts) >= len(
            texts
        ):
            real = [row for row in real if name not in row or is_real(str(row[name]))] or real
    return real


def _days(rows: Rows, names: Sequence[str]) -> set[str]:
    cells = (str(row[name]) for name in names for row in rows if name in row)
    return {day[1] for cell in cells if LOOKS_LIKE_DATE.fullmatch(cell) and (day := re.match(OPEN_ORDER, cell))}


def _order_by(written: date | None, days: set[str]) -> DateOrder | None:
    """The one by which the newest date is when the file was written. With dots, custom settles it."""
    if written is None or all("." in day for day in days):
        return None
    read = {tuple(read_day(day, order) for day in days): order for order in reversed(FORMATS)}
    near = [order for own, order in read.items() if all(own) and abs(max(filter(None, own)) - written) <= timedelta(1)]
    return near[0] if len(near) == 1 else None


def _either_order(days: set[str]) -> bool:
    return all(read_day(day, "day") == read_day(day, "month") and "." not in day for day in days)


def _learn_time(learned: Learned, table: Table, clock: tuple[str, ...], rows: Rows) -> None:
    given, frame = table.mapping, table.frame
    if not clock:
        # Its first date would otherwise be a category for good.
        for name in (name for name in frame if words(name) and words(name) <= TIME_WORDS and _days(rows, [name])):
            utc_times(table, [name])
        return
    if utc_times(table, clock).max() < REAL_TIMES:
        raise InputError(f"`time` names {clock[0]}, which holds no dates; leave it out to go by when files are written")
    days = _days(rows, several(table.mapping.time))
    learned.order_open = table.mapping.date_order in ("day", "month") and "date_order" not in learned.given
    learned.order_open &= _either_order(days)
    table.propose(timezone=given.timezone)


def _verdicts(table: Table, proposed: Mapping) -> tuple[str, ...]:
    """The first parts may all have failed, and the column of their reasons is empty while none has."""
    if "outcome" in table.roles:
        return ()
    texts = table.frame.select_dtypes("str").drop(columns=list(_used(table.mapping, table.frame)), errors="ignore")
    worded = [name for name, cells in texts.items() if cells.count() and all(map(is_verdict_word, cells.dropna()))]
    said = [name for name in several(proposed.result) if not CODE_NAME.search(name.casefold())]
    said = said or [name for name in worded if not words(name) & NAMING_WORDS][-1:]
    codes = [name for name in table.frame if CODE_NAME.search(name.casefold())][-1:]
    return (*said, *codes) if len(said) == 1 else tuple(said) or several(proposed.result)


def _learn_verdict(table: Table, names: tuple[str, ...]) -> None:
    given, frame = table.mapping, table.frame
    if not names:
        table.propose(result=() if given.limits else several(table.roles.get("outcome")))
        return
    names = tuple(columns(frame, names, "`result`", table.headings))
    coded = [name for name in names if CODE_NAME.search(name.casefold()) or "code" in words(name)]
    reasons = coded or [name for name in names if not frame[name].count()]
    code = given.code or (reasons[0] if len(names) == 2 and len(reasons) == 1 else None)
    names = tuple(name for name in names if name != code)
    table.propose(result=names, code=code)
    try:
        if any(frame[name].count() for name in names):
            propose_outcome(table, {name: frame[name] for name in (*names, *several(code))})
    except InputError:
        if not given.good:  # with it, the first parts have simply all failed
            raise
    told = any(words(name) & (FAILURE_WORDS | GOOD) for name in names)
    if table.mapping.good != given.good and not told and len(frame) < FEWEST_FLAGS:
        raise InputError(f"too few parts show which value of {names[0]} is good: set `good`, or wait for more parts")
    flags = tuple(name for name in table.mapping.flags if name in given.flags or name not in coded)
    table.propose(flags=flags, labels=given.labels)  # which spelling is the commonest changes


def _learn_values(learned: Learned, table: Table, rows: Rows) -> None:
    """A column that is empty so far, or holds only words such as `ERR`, may yet turn out to hold numbers."""
    given = table.mapping
    kinds: dict[str, list[str]] = {key: list(getattr(given, key)) for key in KINDS}
    used, values, own_verdict = _used(given, table.frame), Values(given), table.roles.get("outcome")
    for name, cells in table.frame.items():
        texts = [own for row in rows if isinstance(own := row.get(name), str) and own.lower() not in NO_VALUE]
        if cells.dtype == np.float64 and (unit := next(filter(None, (readings(own).unit for own in texts[:9])), "")):
            learned.units.setdefault(name, unit)
        if name in used or not (use := values.use(name)) or not (name == own_verdict or _has_digits(cells, texts)):
            continue
        naming = words(name.rpartition(".")[2]) - NUMBERING_WORDS
        is_name = bool(naming) and naming <= NAMING_WORDS
        if name == own_verdict or ((cells.dtype.kind == "M" or is_clock(cells)) and name not in given.keep):
            kinds["ignore"].append(name)
        elif cells.dtype == np.float64 and name not in learned.on_trial:
            kinds["categories" if is_name and not (cells % 1 > 0).any() else "numbers"].append(use.name)
        elif kind := "categories" if is_name or name in given.keep else _kind_by_trial(learned, name, texts):
            kinds[kind].append(use.name)
    table.propose(**{key: tuple(dict.fromkeys(names)) for key, names in kinds.items()}, decimal=table.decimal)


def _kind_by_trial(learned: Learned, name: str, texts: list[str]) -> str | None:
    """Of cells that are not all numbers. Among a few, `E01` may be a gauge's error as well as a name."""
    if len(texts) >= KEPT_ROWS and name not in learned.on_trial:
        return "categories"
    texts = [*learned.on_trial.pop(name, ()), *texts]
    numbers = [own for own in texts if _is_number(own, learned.units.get(name, ""))]
    if not (strays := set(texts).difference(numbers)):  # the format says that they are text
        return "categories"
    if len(strays) <= FEW_WORDS and any(re.search("[.,]", own) for own in numbers):
        return "numbers"
    if len(texts) >= KEPT_ROWS:
        return "numbers" if len(numbers) >= NUMBERS_SHARE * len(texts) else "categories"
    learned.on_trial[name] = texts
    return None


def _is_number(text: str, shared_unit: str) -> bool:
    point, comma, unit = readings(text)
    return unit in ("", shared_unit) and not (np.isnan([point, comma]).all() or re.match(PADDED, text))


def _has_digits(cells: pd.Series, texts: list[str]) -> bool:
    return any(map(DIGIT.search, texts)) or (cells.dtype != "str" and cells.count() > 0)

"""Joins the conditions in files to the parts in files, and says how far they met."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import pandas as pd
from msgspec.structs import replace

from analysis.columns import moments
from analysis.conditions.join import OWN_NAME_TAKEN, Tags, with_conditions
from analysis.conditions.rules import Rules
from analysis.conditions.tags import Course
from analysis.parts.assembly import Parts
from analysis.parts.history import History
from analysis.vocabulary import listed
from storage.record import DEFAULT_LINE
from stream.errors import InputError
from stream.mapping import mapping as mappings
from stream.mapping.choice import Choice
from stream.mapping.condition_files import read_historian
from stream.mapping.guess.places import REAL_TIMES, evident_time
from stream.mapping.guess.times import utc_times
from stream.mapping.record_files import holds_records, read_records
from stream.mapping.table import Table
from stream.names import counted, matching
from stream.readings import serving
from stream.sources.files import Paths, sources

NEEDS_TIMES = "--conditions needs to know when each part was made: name the column with --time"


@dataclass(frozen=True)
class Conditions:
    """What `--conditions` gave."""

    lines: Mapping[str, Tags]
    notes: tuple[str, ...]  # the first says what was read
    names: tuple[str, ...]  # of all tags, the ignored ones too

    @classmethod
    def read(cls, paths: Paths, mapping: mappings.Mapping) -> "Conditions":
        """From records, or from a historian's export. Raises InputError."""
        files = sources(paths, mapping)
        if not holds_records(first := next(files)):
            lines, notes = read_historian(chain([first], files), replace(mapping, ignore=()))
        else:
            histories, lines, _, summary = read_records(chain([first], files), mappings.Mapping(line=mapping.line))
            if histories:
                raise InputError(f"--conditions {first.name}: it holds records of parts, so give it as a FILE")
            notes = [summary]
        names = tuple({name: None for own in lines.values() for name in own})
        return cls(without_ignored(lines, mapping), tuple(notes), names)

    def placed(self, histories: Mapping[str, History], choice: Choice) -> dict[str, Tags]:
        """Readings that name no line, or all one that nothing else knows, are for every line among the parts."""
        if not all(history.timed for history in histories.values()):
            raise InputError(NEEDS_TIMES)
        known = {name for line in histories for name in (line, *choice.options(line).conditions_from)}
        common = next(iter(self.lines)) if len(self.lines) == 1 and known.isdisjoint(self.lines) else DEFAULT_LINE
        placed = {line: own for line, own in self.lines.items() if line != common}
        return placed | {line: serving(self.lines, line, [common]) for line in histories}


def naming_tags(mapping: mappings.Mapping, tags: Collection[str]) -> list[str]:
    """What the mapping leaves out or takes for names, as far as that is tags and need not be a column of the parts."""
    return [pattern for pattern in (*mapping.ignore, *mapping.categories) if matching(tags, pattern)]


def without_ignored(lines: Mapping[str, Tags], mapping: mappings.Mapping) -> dict[str, Tags]:
    return {
        line: {name: tag for name, tag in own.items() if name not in ignored}
        for line, own in lines.items()
        for ignored in [{name for pattern in mapping.ignore for name in matching(own, pattern)}]
    }


def joined(
    parts: dict[str, Parts], histories: Mapping[str, History], tags: Mapping[str, Tags], choice: Choice
) -> dict[str, Parts]:
    return {
        line: with_conditions(own, histories[line], serving(tags, line, rules.sources), rules)
        for line, own in parts.items()
        for rules in [choice.options(line).condition_rules]
    }


def add_to_table(table: Table, clock: Sequence[str], conditions: Conditions, rules: Rules) -> None:
    """For a table whose rows are taken as they stand, each as a part: a column for each tag, at the row's time."""
    clock = clock or evident_time(table)
    if not clock or not (times := utc_times(table, clock)).max() >= REAL_TIMES:
        raise InputError(NEEDS_TIMES)
    if len(conditions.lines) > 1:
        raise InputError(f"the conditions are of {listed(conditions.lines)}: give those of one line or hall")
    columns = {}
    for name, tag in next(iter(conditions.lines.values())).items():
        if (values := pd.Series(Course(tag, rules.max_age(name)).at(moments(times)))).notna().any():
            columns[name + OWN_NAME_TAKEN * (name in table.frame)] = values.astype("str") if tag.is_text else values
    if not columns:
        raise InputError(_unmet(conditions, times))
    table.frame = pd.concat([table.frame, added := pd.DataFrame(columns)], axis=1)
    table.notes += [f"conditions from {conditions.notes[0]}", *conditions.notes[1:], _met(added)]


def account(parts: Mapping[str, Parts], tags: Mapping[str, Tags], choice: Choice) -> Iterator[str]:
    served = {name for line in parts for name in (line, *choice.options(line).conditions_from)}
    if parts and (idle := [name for name in tags if name not in served]):
        yield f"the conditions of {listed(idle)} serve none of these lines; the setting `conditions_from` can say which"
    for line, own in parts.items():
        if serving(tags, line, choice.options(line).conditions_from):
            yield f"{line}: " * (len(parts) > 1) + _met(own.features[list(own.conditions)])


def _met(features: pd.DataFrame) -> str:
    met = f"{features.notna().any(axis=1).sum():,} of {counted(len(features), 'part')}"
    return f"the conditions give {counted(features.shape[1], 'feature')} to {met}"


def check_met(parts: Mapping[str, Parts], conditions: Conditions) -> None:
    """Raises InputError where no part has any reading, as when the export is of other weeks."""
    if parts and not any(own.conditions for own in parts.values()):
        raise InputError(_unmet(conditions, pd.concat(own.time for own in parts.values())))


def _unmet(conditions: Conditions, times: pd.Series) -> str:
    span = f"{times.min():%Y-%m-%d %H:%M} to {times.max():%Y-%m-%d %H:%M} UTC"
    lines = f", for {listed(conditions.lines)}" * (list(conditions.lines) != [DEFAULT_LINE])
    return (
        f"no part met any of the conditions. The parts are from {span}; the readings are {conditions.notes[0]}{lines}"
    )

"""Gives each part the conditions that it met."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from analysis.conditions.passages import Passages
from analysis.conditions.rules import Rules
from analysis.conditions.tags import Course, Tag
from analysis.parts.assembly import Parts
from analysis.parts.history import WHOLE_PART, History

MOST_CELLS = 50_000_000  # parts times the features that tags give: 400 MB
OWN_NAME_TAKEN = " (condition)"  # follows the name of a tag where the parts have a value of that name

Tags = Mapping[str, Tag]  # by full name, such as `oven.zone1`
Feature = tuple[str, str, np.ndarray | pd.Categorical]  # its name, its station and its values


def with_conditions(parts: Parts, history: History, tags: Tags, rules: Rules, *, named: Collection[str] = ()) -> Parts:
    """`parts` are as assembled from `history`.

    The line's own tags are taken when a part was first seen, and again at each station that is far from there.
    Which those are depends on the parts at hand. So they are also taken wherever a text of `named` has a feature such
    as `humidity at paint`, on which an incident, a predictor or a setting already rests.
    """
    if not tags or not len(parts) or not parts.timed:
        return parts
    passages = Passages(parts, history, rules)
    columns, stations = {}, {}
    for name, station, values in islice(_features(tags, passages, named, rules), MOST_CELLS // len(parts)):
        name = name + OWN_NAME_TAKEN if name in parts.features or name in parts.measured else name
        columns[name], stations[name] = values, station
    joined = dict(parts.features.items()) | {name: pd.Series(own, copy=False) for name, own in columns.items()}
    stations |= parts.stations
    return replace(
        parts,
        features=pd.DataFrame({name: joined[name] for name in sorted(joined)}, parts.features.index, copy=False),
        stations={name: stations[name] for name in sorted(joined)},
        conditions=frozenset({*parts.conditions, *columns}),
    )


def _features(tags: Tags, passages: Passages, named: Collection[str], rules: Rules) -> Iterator[Feature]:
    """Those that some part has a value of. The tags with the most readings come first, in case there is no room."""
    further, said = passages.further(), "\n".join(named)
    visited = [*further, *sorted(own for own in passages.visited if own not in further and f" at {own}" in said)]
    for name, tag in sorted(tags.items(), key=lambda own: (-len(own[1].times), own[0])):
        course = Course(tag, rules.max_age(name))
        begun = (own for own in {*passages.stations, *rules.stays} if name.startswith(f"{own}."))
        place = tag.station or max(begun, key=len, default=WHOLE_PART)
        station, passage = place if place in passages.stations else WHOLE_PART, passages.of(place)
        made: list[Feature] = [(name, station, course.at(passage.at))]
        if passage.stay and not tag.is_text and name not in rules.plain:
            made += [(f"{name} ({kind})", station, own) for kind, own in course.over(*passage.stay).items()]
        if station == WHOLE_PART and name not in rules.plain:
            again = (own for own in visited if own in further or f"{name} at {own}" in said)
            made += [(f"{name} at {own}", own, course.at(passages.of(own).at)) for own in again]
        yield from (feature for feature in made if not pd.isna(feature[2]).all())

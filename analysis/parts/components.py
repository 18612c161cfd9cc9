"""Gives parts the values of the components that were built into them, as `stator/winding.carrier`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.columns import is_category, moments, seconds_of
from analysis.parts.assembly import Components, Parts, as_labels
from analysis.parts.history import OK, WHOLE_PART, History
from analysis.parts.links import NEVER, faults_of, judged_at, links_of
from analysis.parts.route import station_order

DEEPEST = 4  # levels of components below a part
INTO = "/"
LINE, VERDICT, RETESTED = "line", "first_verdict", "retested"  # what a component has besides its own values


class Made(NamedTuple):
    """The parts of a component's line, and the records that they were assembled from."""

    parts: Parts
    history: History


def with_components(line: str, parts: Parts, history: History, made: Mapping[str, Made]) -> Parts:
    """`made` is by line, and its parts have their own components already."""
    if not history.has_components:
        return parts
    made = {name: own for name, own in made.items() if len(own.parts)}
    links = links_of(line, parts, history, {name: own.parts for name, own in made.items()})
    supplied = {name: as_component(name, own) for name, own in made.items()}
    features: dict[str, pd.Series] = {}
    visits: dict[str, pd.Series] = {}
    stations, paths, places, conditions = {}, {}, {}, set(parts.conditions)
    looped, judged = np.zeros(len(links), dtype=bool), judged_at(parts)
    for (role, name), own in links[links["counts"]].groupby(["role", "line"]):
        component, prefix, rows = supplied[name], f"{role}{INTO}", own["row"].to_numpy()
        source = np.full(len(parts), -1)
        source[rows] = own["source"]
        loops = list(_loops(line, parts, component, source))
        looped[own.index] = np.any([np.zeros(len(parts), dtype=bool), *(inside for _, inside in loops)], axis=0)[rows]
        # What a component went through after its assembly's verdict is rework, unless the two clocks disagree.
        in_step = parts.timed and component.timed
        until = np.where(in_step & (moments(component.time)[source] <= judged), judged, NEVER)
        sources = {}
        for station, times in component.visits.items():
            late = moments(times)[source] > until
            sources[station] = np.where(
                np.any([late, *(at for path, at in loops if station.startswith(path))], 0), -1, source
            )
        columns = {n: _taken(column, sources[component.stations[n]]) for n, column in component.features.items()}
        columns |= {
            n: own for n, own in _verdicts(made[name], source, until).items() if n not in made[name].parts.features
        }
        for feature, column in columns.items():
            if (full := prefix + feature) not in parts.features and column.notna().any():
                features[full] = _merged(features[full], column) if full in features else column
                stations[full] = prefix + component.stations[feature]
                paths[full] = prefix + component.components.paths.get(feature, "")
                conditions.update([full] * (feature in component.conditions))
        fitted_at = own["station"].mode()[0]
        for station, times in component.visits.items():
            passed = _taken(times, sources[station])
            visits[prefix + station] = visits[prefix + station].fillna(passed) if prefix + station in visits else passed
            places[prefix + station] = fitted_at, component.components.places[station][1]
    untimed = [name for name, own in supplied.items() if not own.timed or own.components.untimed]
    joined = pd.concat([parts.features, pd.DataFrame(features, parts.features.index, copy=False)], axis=1)
    return replace(
        parts,
        features=joined[sorted(joined.columns)],
        visits=parts.visits.assign(**{name: own for name, own in visits.items() if name not in parts.visits}),
        stations=dict(sorted({**parts.stations, **stations}.items())),
        conditions=frozenset(conditions),
        components=Components(
            links=links[["row", "role", "line", "part", "source", "counts"]],
            made=supplied,
            paths=paths,
            places={name: own for name, own in places.items() if name not in parts.visits},
            untimed=bool(untimed),
            faults=tuple(faults_of(links, parts, looped)),
        ),
    )


def making_times(parts: Parts) -> dict[str, pd.Series]:
    """By path, such as `stator/`, when each part's component was made, in seconds."""
    paths = dict.fromkeys(parts.components.paths.values())
    return {path: pd.Series(seconds_of(moments(parts.visits[path]))) for path in paths}


def as_component(line: str, made: Made) -> Parts:
    """With all that an assembly may ask of it: its measures, line and verdicts as features, and each station's time."""
    parts, rows = made.parts, np.arange(len(made.parts))
    stations, steps = station_order(parts)
    extra = {LINE: pd.Series(pd.Categorical.from_codes(rows * 0, pd.Index([line], dtype="str")))}
    extra |= _verdicts(made, rows, np.full(len(rows), NEVER)) | dict(parts.measured.items())
    extra = {name: column for name, column in extra.items() if name not in parts.features}
    last = max(steps.values(), default=0) + 1
    places = {name: (WHOLE_PART, step / (last + 1)) for name, step in (steps | {WHOLE_PART: last}).items()}
    visits = {name: parts.time for name in places if name not in parts.visits} | {WHOLE_PART: parts.time}
    return replace(
        parts,
        features=pd.concat([parts.features, pd.DataFrame(extra, parts.features.index)], axis=1),
        visits=parts.visits.assign(**visits),
        stations=stations | dict.fromkeys(extra, WHOLE_PART),
        components=replace(parts.components, places={**parts.components.places, **places}),
    )


def _verdicts(made: Made, source: np.ndarray, until: np.ndarray) -> dict[str, pd.Series]:
    """Of the component in each of these rows, up to that time. One that failed and was built in has been reworked."""
    parts, verdicts = made.parts, made.parts.verdicts.sort_values(["time", "code"])
    if verdicts.empty:
        return {}
    failures = verdicts[verdicts["code"] != OK].drop_duplicates("row")
    code, names = pd.factorize(failures["code"])
    first, failed_at, again_at = np.full(len(parts), len(names)), *np.full((2, len(parts)), NEVER)
    first[failures["row"]], failed_at[failures["row"]] = code, moments(failures["time"])
    for station, sheet in made.history.sheets.items():
        judged = pd.DataFrame({"row": parts.record_rows[station], "time": sheet.records["time"]})
        judged = judged[sheet.records["result"].notna() & (judged["row"] >= 0)].drop_duplicates().sort_values("time")
        again = judged[judged.duplicated("row")].drop_duplicates("row")
        again_at[again["row"]] = np.minimum(again_at[again["row"]], moments(again["time"]))
    known = (source >= 0) & np.isin(source, verdicts["row"])

    def labels(levels: np.ndarray, words: list[str]) -> pd.Series:
        column = pd.Series(pd.Categorical.from_codes(np.where(known, levels, -1), pd.Index(words, dtype="str")))
        return _tidy(column)

    return {
        VERDICT: labels(np.where(failed_at[source] <= until, first[source], len(names)), [*names, OK]),
        RETESTED: labels((again_at[source] <= until) & (again_at[source] < NEVER), ["no", "yes"]),
    }


def _loops(line: str, parts: Parts, component: Parts, source: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The paths within a component that lead back to the part itself, each with the parts for which they do."""
    links = component.components.links
    for (role, name), own in () if links is None else links[links["counts"]].groupby(["role", "line"]):
        inner, within = component.components.made[name], np.full(len(component) + 1, -1)
        within[own["row"]] = own["source"]
        deeper = within[source]
        if name == line and (same := (deeper >= 0) & (inner.ids.array.take(deeper) == parts.ids.array)).any():
            yield f"{role}{INTO}", np.asarray(same)
        yield from ((f"{role}{INTO}{path}", inside) for path, inside in _loops(line, parts, inner, deeper))


def _taken(column: pd.Series, source: np.ndarray) -> pd.Series:
    taken = pd.Series(column.array.take(source, allow_fill=True), dtype=column.dtype)
    return _tidy(taken) if is_category(taken) else taken


def _tidy(column: pd.Series) -> pd.Series:
    names = column.dtype.categories
    used = np.bincount(column.array.codes + 1, minlength=len(names) + 1)[1:] > 0
    return column.cat.set_categories(names[used].sort_values())


def _merged(column: pd.Series, other: pd.Series) -> pd.Series:
    """Two lines make the same component."""
    if column.dtype == other.dtype == np.float64:
        return column.fillna(other)
    return as_labels(column).fillna(as_labels(other)).astype("category")


def joined_lines(lines: Mapping[str, Made], line: str, depth: int = DEEPEST) -> Parts:
    """One of these lines' parts, with their components from the others."""
    parts, history = lines[line]
    return with_components(line, parts, history, joined_made(lines, history, depth - 1)) if depth else parts


def joined_made(lines: Mapping[str, Made], history: History, depth: int) -> dict[str, Made]:
    """Those of the lines that this history names, with their own components."""
    named = (name for name in history.component_lines() if name in lines)
    return {name: lines[name]._replace(parts=joined_lines(lines, name, depth)) for name in named}

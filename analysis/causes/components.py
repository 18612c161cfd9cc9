"""Judges a component's features in the order in which the components were made.

Stock shuffles them. In the order of assembly, one bad batch is then spread thin among good neighbours, and any reading
that drifted while the batch was made looks like a strong cause. So the search in that order only says which components
to look at. Each of those is searched again in its own order, where a batch is one stretch of time, as it really was.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.causes.bursts import burst_of
from analysis.causes.conclusions import findings_of
from analysis.causes.finding import Alphas, Finding
from analysis.causes.values import names_of
from analysis.columns import moments, numbers
from analysis.findings import Condition
from analysis.parts.components import INTO, LINE
from analysis.parts.dataset import Dataset


def findings_in_own_time(data: Dataset, alphas: Alphas, standing: Sequence[Condition] = ()) -> list[Finding]:
    """As `findings_of`, which it is for parts without components."""
    screened = findings_of(data, alphas, standing)
    named = list(dict.fromkeys(name for own in screened for name in (*own.features, *_columns(own))))
    paths = [path for path in dict.fromkeys(map(data.path_of, named)) if path not in ("", data.in_time_of)]
    if not paths:
        return screened
    slow = {name for own in screened if own.evidence == "time-linked" for name in own.features}
    findings = [own for own in screened if data.path_of(own.features[0]) not in paths]
    for path in paths:
        for own in _searched(data, path, named, alphas, standing):
            known = any(own.features[0] in other.features for other in findings)
            if not known and path in map(data.path_of, own.features):
                evidence = "time-linked" if own.features[0] in slow else own.evidence
                findings.append(replace(own, evidence=evidence, seen=(0, len(data.failed))))
    proven = {name for own in findings if data.path_of(own.features[0]) in paths for name in own.features}
    proven |= {name for name in named if data.path_of(name) not in paths}
    return [kept for own in findings if (kept := _without_unproven(own, data, proven))]


def _columns(finding: Finding) -> list[str]:
    return [name for condition in finding.conditions for name in condition.columns]


def _searched(
    data: Dataset, path: str, named: list[str], alphas: Alphas, standing: Sequence[Condition]
) -> list[Finding]:
    """The suspects from elsewhere take part too, as rivals and partners. Each feature keeps its share of alpha."""
    names = [name for name in data.features if data.path_of(name) == path or name in named]
    share = len(names) / data.features.shape[1]
    own = _as_made(replace(data, features=data.features[names]), path)
    return findings_of(
        own, replace(alphas, strong=alphas.strong * share, time_linked=alphas.time_linked * share), standing
    )


def _without_unproven(finding: Finding, data: Dataset, proven: set[str]) -> Finding | None:
    """A partner in another component may only have stood in for a batch."""
    allowed = proven | {name for name in _columns(finding) if data.path_of(name) == data.path_of(finding.features[0])}
    first, *partners = finding.conditions
    if not names_of((first,)) <= allowed:
        return None
    return replace(finding, conditions=(first, *(own for own in partners if names_of((own,)) <= allowed)))


def _as_made(data: Dataset, path: str, *, by_line: bool = True) -> Dataset:
    """The parts whose component is known. Of two lines that make it, each one's stay together."""
    assert data.assemblies
    time, lines = moments(data.assemblies.visits[path])[data.rows], data.assemblies.features.get(path + LINE)
    order = np.lexsort((time, numbers(lines, data.rows)) if by_line and lines is not None else (time,))
    return _ordered(data, path, order[~np.isnat(time[order])], time)


def in_own_time(data: Dataset, feature: str) -> tuple[Dataset, np.ndarray]:
    """All the parts, as their components passed the feature's station; and the row that each had before."""
    if not data.assemblies or (path := data.path_of(feature)) in ("", data.in_time_of):
        return data, np.arange(len(data.failed))
    time = moments(data.assemblies.visits[data.stations[feature]])[data.rows]
    time = np.where(np.isnat(time), moments(data.time), time)
    order = np.argsort(time, kind="stable")
    return _ordered(data, path, order, time), order


def _ordered(data: Dataset, path: str, order: np.ndarray, time: np.ndarray) -> Dataset:
    return replace(
        data,
        rows=data.rows[order],
        time=pd.Series(pd.DatetimeIndex(time[order], tz="UTC")),
        features=data.features.only(order),
        failed=data.failed[order],
        timed=bool(data.assemblies and not data.assemblies.components.untimed),
        in_time_of=path,
    )


def bad_batches(data: Dataset) -> Iterator[str]:
    """A bad batch that no recorded value marks shows only in when its components were made."""
    bare = replace(data, features=data.features[[]])
    for path in sorted(set(data.assemblies.components.paths.values())) if data.assemblies else ():
        if burst := burst_of(_as_made(bare, path, by_line=False)):
            yield f"with a {path.removesuffix(INTO)} that was made {burst}"


def comes_first(data: Dataset, name: str, target: str) -> bool | None:
    """Whether one feature can have brought about another's values. None where their stations must tell."""
    own, theirs = data.path_of(name), data.path_of(target)
    if own == theirs or (not theirs and data.stations.get(target) in data.steps):
        return None
    return own.startswith(theirs)

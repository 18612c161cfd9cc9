"""Gives the levels or tails of one feature a finding each where their rates differ, and one together where not."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analysis.causes.case_control import BLOCK
from analysis.causes.course import WALD_BOUND
from analysis.causes.exposure import exposed
from analysis.causes.finding import Finding
from analysis.causes.rates import SHOWN_ALONE, difference_of
from analysis.causes.terms import within
from analysis.causes.values import distinct, joined, split
from analysis.parts.dataset import Dataset

WORTH_SAYING = 1.3  # times another failure rate


def regrouped(data: Dataset, findings: list[Finding]) -> Iterator[Finding]:
    """Of two findings that are about the same values, the first stays."""
    by_feature: dict[str, list[Finding]] = {}
    for finding in findings:
        known = by_feature.setdefault(finding.features[0], [])
        # Each feature of a pair tells the same conditions, so those stay whole.
        for values in [finding.conditions] if finding.paired else split(finding.conditions):
            if all(distinct(values, other.conditions) for other in known):
                known.append(replace(finding, conditions=values))
    for pieces in by_feature.values():
        yield from _grouped(data, pieces) if len(pieces) > 1 else pieces


def _grouped(data: Dataset, pieces: list[Finding]) -> list[Finding]:
    failed, rows = data.failed, np.arange(len(data.failed))
    insides = [exposed(data.features, piece.conditions) & within(piece.seen, rows) for piece in pieces]
    rest = ~np.any(insides, axis=0)
    groups: list[tuple[Finding, np.ndarray]] = []
    for piece, inside in sorted(zip(pieces, insides, strict=True), key=lambda pair: -_rate(failed[pair[1]])):
        if difference_of(inside[own := (inside | rest) & within(piece.seen, rows)], failed[own]) <= SHOWN_ALONE:
            continue
        if piece.conditions[0].levels and inside.sum() > BLOCK * np.count_nonzero(inside[1:] > inside[:-1]):
            piece = replace(piece, evidence="time-linked")  # it ran in batches, so the other levels' proof is not its
        for at, (group, theirs) in enumerate(groups):
            worse = _rate(failed[theirs]) > WORTH_SAYING * _rate(failed[inside])
            worse = worse and difference_of(theirs[theirs | inside], failed[theirs | inside]) > WALD_BOUND
            if not (worse or group.paired or piece.paired) and group.evidence == piece.evidence:
                groups[at] = replace(group, conditions=joined([piece.conditions, group.conditions])), theirs | inside
                break
        else:
            groups.append((piece, inside))
    return [group for group, _ in groups]


def _rate(failed: np.ndarray) -> float:
    return float(failed.sum() / max(len(failed), 1))

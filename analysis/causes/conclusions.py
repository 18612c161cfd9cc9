"""Turns the tests' answers into one finding for each cause: its twins, its bad values and when it was seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np
import pandas as pd
from msgspec import structs
from scipy.special import bdtr

from analysis.causes.case_control import sample_of
from analysis.causes.differences import differences_of
from analysis.causes.exposure import column_of, exposed, holds
from analysis.causes.limits import contrast_of, sharpened
from analysis.causes.rates import difference_of
from analysis.causes.screen import Shares
from analysis.causes.search import CauseSearch, Model
from analysis.causes.set_points import deviations_of
from analysis.causes.slow import time_links
from analysis.causes.terms import Shape, Span, Trend, within
from analysis.findings import Condition, Evidence
from analysis.parts.dataset import FEWEST_FAILURES, Dataset
from analysis.twins import twin_pairs

WIDEST_GROUP = 5
SUSPECTS = 30  # a cause's twin looks bad on its own too, so only so many features need comparing
ALONE = 0.2  # a cause needs its partner if without it less than this share of its excess, as a ratio, is left
ALONE_ALPHA = 0.001
SHOWN_ALONE, AVOIDS = 3.0, 3.0  # log-likelihood ratios


@dataclass(frozen=True)
class Finding:
    features: tuple[str, ...]
    evidence: Evidence
    conditions: tuple[Condition, ...]  # its own first, then those of the causes that it needs
    seen: Span


@dataclass(frozen=True)
class Alphas:
    """One search's allowed probabilities of naming a cause where there is none, and where it mostly looks."""

    strong: float
    time_linked: float
    shares: Shares


def enough_failures(data: Dataset) -> bool:
    return min(data.failed.sum(), (~data.failed).sum()) >= FEWEST_FAILURES


def findings_of(data: Dataset, alphas: Alphas, standing: Sequence[Condition] = ()) -> list[Finding]:
    """What `standing` causes, known from earlier searches, explain as well is not found again under another name."""
    if data.features.empty or not enough_failures(data):
        return []
    differences = differences_of(data.features)
    derived = differences | deviations_of(data.features)
    columns = pd.DataFrame({name: column_of(data.features, own) for name, own in derived.items()})
    wider = replace(data, features=pd.concat([data.features, columns], axis=1)) if derived else data
    sample, everything = sample_of(wider), np.arange(len(data.failed))
    findings: list[Finding] = []
    links = time_links(wider, np.zeros(len(everything)), {}, differences, alphas.time_linked)
    if sample.failed.sum() >= FEWEST_FAILURES:
        search = CauseSearch(wider, sample, differences, alphas.strong, alphas.shares)
        model = _without_stand_ins(search, search.run(), [*(link.condition for link in links), *standing])
        findings = [_finding(search, model, group) for group in _groups(search, model)]
    if findings:
        terms = zip(model.terms, model.fitted.effects, strict=True)
        log_odds = np.sum([effect * term.values(wider.features, everything) for term, effect in terms], axis=0)
        known = {finding.features: exposed(wider.features, finding.conditions) for finding in findings}
        links = time_links(wider, log_odds, known, differences, alphas.time_linked)
    for link in links:
        findings.append(Finding(link.twins[:WIDEST_GROUP], "time-linked", (link.condition,), (0, len(everything))))
    findings = _without_corrections(wider, _with_partners(wider, findings))
    by_feature: dict[str, Finding] = {}
    for finding in findings:
        for own in _spelled_out(finding, derived):
            by_feature.setdefault(own.features[0], own)
    return list(by_feature.values())


def _without_stand_ins(search: CauseSearch, model: Model, rivals: list[Condition]) -> Model:
    """What steps whenever a slow cause does, such as a variant's set point, can pass for a cause among neighbours."""
    for rival, name in product(rivals, model.features):
        outside = rival.feature not in model.features and rival.feature in search.data.features
        outside &= len(rival.columns) == 1
        if outside and name in model.features and not search.stands_beside(model, name, rival):
            model = search.without(model, {name})
    for name, other in permutations(model.features, 2):
        if {name, other}.issubset(model.features) and search.fills_gaps(model, name, other):
            model = search.without(model, {name})
    return model


def _without_corrections(data: Dataset, findings: list[Finding]) -> list[Finding]:
    """Where cutting force stands for tool wear, a shallow cut seems to add risk, though its parts fail no more.

    Such a feature only corrects the reading of another. It shows nothing alone, and its bad values avoid the other's.
    """
    strong = [finding for finding in findings if finding.evidence == "strong"]
    readings = [exposed(data.features, own.conditions[:1]) for own in strong if not own.conditions[0].levels]

    def corrects(finding: Finding) -> bool:
        rows = slice(*finding.seen)
        inside = exposed(data.features, finding.conditions)[rows]
        avoids = any(difference_of(~inside, other[rows]) > AVOIDS for other in readings)
        return avoids and difference_of(inside, data.failed[rows]) < SHOWN_ALONE

    return [finding for finding in findings if finding not in strong or not corrects(finding)]


def _spelled_out(finding: Finding, derived: dict[str, Condition]) -> list[Finding]:
    """In the data's own features. Each measurement of a difference is a cause, like each feature of a pair."""
    conditions = tuple(
        structs.replace(derived[own.feature], below=own.below, above=own.above, recorded=own.recorded)
        if own.feature in derived
        else own
        for own in finding.conditions
    )
    if conditions[0].minus:
        return [replace(finding, features=(name,), conditions=conditions) for name in conditions[0].features]
    twins = (derived.get(name, Condition(feature=name)) for name in finding.features)
    features = tuple(dict.fromkeys(twin.feature for twin in twins if not twin.minus))
    return [replace(finding, features=features, conditions=conditions)]


def _groups(search: CauseSearch, model: Model) -> list[tuple[str, ...]]:
    """Each cause with its twins. Twins that both got into the model are one cause."""
    causes = model.features
    if not causes:
        return []
    names = list(dict.fromkeys(causes + search.suspects[:SUSPECTS]))
    pairs, groups, taken = twin_pairs(search.data.features[names]), [], set[str]()
    for cause in causes:
        if cause not in taken:
            twins = [name for name in names if name not in taken and frozenset((cause, name)) in pairs]
            groups.append((cause, *twins)[:WIDEST_GROUP])
            taken.update((cause, *twins))
    return groups


def _finding(search: CauseSearch, model: Model, group: tuple[str, ...]) -> Finding:
    sample, name = search.sample, group[0]
    entry = search.entries[name].term
    entry = replace(entry, shapes=tuple(shape for shape in entry.shapes if shape.feature in model.features))
    probability = search.without(model, {*group, *entry.features}).fitted.probability
    shapes = sorted(entry.shapes, key=lambda shape: shape.feature != name)
    rows = within(entry.span, sample.rows)
    features, failed, probability = sample.features[list(entry.features)][rows], sample.failed[rows], probability[rows]
    choices = [_ranges(shape, both_ends=len(entry.centres) > 0) for shape in shapes]
    if len(shapes) == 1:
        choices[0] += [t.shapes[0] for t in model.terms if t.features == (name,) and isinstance(t.shapes[0], Condition)]
    conditions = list(max(product(*choices), key=lambda c: contrast_of(exposed(features, c), failed, probability)))
    for at, condition in enumerate(conditions):
        rest = exposed(features, conditions[:at] + conditions[at + 1 :])
        conditions[at] = sharpened(condition, features[condition.feature][rest], failed[rest], probability[rest])
    return Finding(group, "strong", tuple(conditions), entry.span)


def _ranges(shape: Shape, *, both_ends: bool) -> list[Condition]:
    """The bad values that a shape stands for; a trend has several limits to offer."""
    if not isinstance(shape, Trend):
        return [shape]
    knots, rising = np.array(shape.knots), shape.scores[-1] > shape.scores[0]
    cuts = (knots[1:] + knots[:-1]) / 2
    high = [Condition(feature=shape.feature, above=float(cut)) for cut in cuts]
    low = [Condition(feature=shape.feature, below=float(cut)) for cut in cuts]
    return high + low if both_ends else high if rising else low


def _with_partners(data: Dataset, findings: list[Finding]) -> list[Finding]:
    """Where a cause only hurts among another's bad values, those become part of its own."""
    own = [holds(data.features[finding.features[0]], finding.conditions[0]) for finding in findings]
    findings = list(findings)
    for at, other in permutations(range(len(findings)), 2):
        finding, partner = findings[at], findings[other].conditions[0]
        if partner.feature not in [condition.feature for condition in finding.conditions]:
            rows = within(finding.seen, np.arange(len(data.failed))) & exposed(data.features, finding.conditions[1:])
            if _needs(own[at][rows], own[other][rows], data.failed[rows]):
                findings[at] = replace(finding, conditions=(*finding.conditions, partner))
    return findings


def _needs(own: np.ndarray, partner: np.ndarray, failed: np.ndarray) -> bool:
    cell = 2 * partner + own
    parts, failures = np.bincount(cell, minlength=4), np.bincount(cell, failed, minlength=4)
    if not parts.all():
        return False
    neither, alone, only_partner, both = failures / parts
    # Were it a cause in its own right, it would at least add a part of its excess, or multiply by a part of its ratio.
    added = ALONE * (both - only_partner)
    multiplied = ALONE * neither * (both / only_partner - 1) if neither and only_partner else added
    least = neither + min(added, multiplied)
    return bool(added > 0 and alone < least and bdtr(int(failures[1]), int(parts[1]), min(least, 1)) < ALONE_ALPHA)

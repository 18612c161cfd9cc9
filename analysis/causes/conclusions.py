"""Turns the tests' answers into one finding for each cause: its twins, its bad values and when it was seen."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pandas as pd
from msgspec import structs
from scipy.special import bdtr

from analysis.causes.case_control import sample_of
from analysis.causes.differences import differences_of
from analysis.causes.exposure import column_of, exposed, holds
from analysis.causes.finding import Alphas, Finding
from analysis.causes.levels import regrouped
from analysis.causes.limits import contrast_of, sharpened, with_other_tail
from analysis.causes.logistic import probabilities
from analysis.causes.model import Model
from analysis.causes.rates import SHOWN_ALONE, decides, difference_of
from analysis.causes.search import MOST_CAUSES, CauseSearch
from analysis.causes.set_points import deviations_of
from analysis.causes.slow import time_links
from analysis.causes.terms import Shape, Trend, within
from analysis.features import Features
from analysis.findings import Condition
from analysis.parts.dataset import FEWEST_FAILURES, Dataset
from analysis.parts.when import CLOCK_FEATURES
from analysis.twins import twin_pairs

WIDEST_GROUP = 6
SUSPECTS = 30  # a cause's twin looks bad on its own too, so only so many features need comparing
ALONE = 0.2  # a cause needs its partner if without it less than this share of its excess, as a ratio, is left
ALONE_ALPHA = 0.001


def enough_failures(data: Dataset) -> bool:
    return min(data.failed.sum(), (~data.failed).sum()) >= FEWEST_FAILURES


def findings_of(data: Dataset, alphas: Alphas, standing: Sequence[Condition] = ()) -> list[Finding]:
    """What `standing` causes, known from earlier searches, explain as well is not found again under another name."""
    if data.features.empty or not enough_failures(data):
        return []
    recorded = data.features.without(CLOCK_FEATURES)
    differences = differences_of(recorded)
    derived = differences | deviations_of(recorded)
    columns = pd.DataFrame({name: column_of(data.features, own) for name, own in derived.items()})
    wider = replace(data, features=data.features | Features.of(columns))
    standing = [own for own in standing if len(own.columns) == 1 and own.feature in data.features]

    findings: list[Finding] = []
    rest, rows = wider, np.arange(len(data.failed))
    while enough_failures(rest) and len(findings) < MOST_CAUSES:
        found, decided = _search(rest, differences, standing, alphas)
        for own in regrouped(rest, found):
            findings.append(replace(own, seen=(int(rows[own.seen[0]]), int(rows[own.seen[1] - 1]) + 1)))
        if not decided.any():
            break
        # As within one search, the difference from a known cause would only tell of that cause again.
        spent = [name for name, own in differences.items() if any(one.features[0] in own.features for one in found)]
        rest = replace(rest, features=rest.features.without(spent)).take(np.flatnonzero(~decided))
        rows = rows[~decided]
    spelled = [own for finding in findings for own in _spelled_out(finding, derived)]
    return list(regrouped(data, spelled))


def _search(
    data: Dataset, differences: dict[str, Condition], standing: list[Condition], alphas: Alphas
) -> tuple[list[Finding], np.ndarray]:
    """The findings, and no parts; or only those that all but decide the verdict, and the parts that they decide."""
    sample, everything = sample_of(data), np.arange(len(data.failed))
    second_choice = {*differences, *CLOCK_FEATURES}
    links = time_links(data, np.full(len(everything), data.failed.mean()), {}, second_choice, alphas)
    findings: list[Finding] = []
    decided = np.zeros(len(everything), dtype=bool)
    if sample.failed.sum() >= FEWEST_FAILURES:
        rivals = [own for own in (*(link.condition for link in links), *standing) if own.feature not in CLOCK_FEATURES]
        search = CauseSearch(data, sample, differences, rivals, alphas.strong, alphas.shares)
        model = search.run()
        findings = _with_partners(data, [_finding(search, model, group) for group in _groups(search, model)])
        findings = [finding for finding in findings if _fails_more(data, finding)]
    if findings:
        known = {finding.features: exposed(data.features, finding.conditions) for finding in findings}
        if decisive := [own for own in findings if decides(known[own.features], data.failed)]:
            return decisive, np.any([known[own.features] for own in decisive], axis=0)
        terms = zip(model.terms, model.fitted.effects, strict=True)
        log_odds = np.sum([effect * term.values(data.features, everything) for term, effect in terms], axis=0)
        probability = probabilities(log_odds, data.failed, np.zeros_like(everything))
        links = time_links(data, probability, known, second_choice, alphas)
    slow = [
        Finding(link.twins[:WIDEST_GROUP], "time-linked", (link.condition,), (0, len(everything))) for link in links
    ]
    return _with_partners(data, findings + slow), decided


def _fails_more(data: Dataset, finding: Finding) -> bool:
    """A cause must show in a plain table of rates. A depth of cut that only corrects a force's reading does not."""
    inside, failed = exposed(data.features, finding.conditions), data.failed
    seen = within(finding.seen, np.arange(len(failed)))
    beside_partners = seen & exposed(data.features, finding.conditions[1:])
    return all(difference_of(inside[rows], failed[rows]) > SHOWN_ALONE for rows in (beside_partners, seen | ~inside))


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
            twins = [name for name in twins if cause not in CLOCK_FEATURES and name not in CLOCK_FEATURES]
            groups.append((cause, *twins)[:WIDEST_GROUP])
            taken.update((cause, *twins))
    return groups


def _finding(search: CauseSearch, model: Model, group: tuple[str, ...]) -> Finding:
    sample, name = search.sample, group[0]
    entry = search.entries[name].term
    entry = replace(entry, shapes=tuple(shape for shape in entry.shapes if shape.feature in model.features))
    probability = model.without(*group, *entry.features).fitted.probability
    shapes = sorted(entry.shapes, key=lambda shape: shape.feature != name)
    rows = within(entry.span, sample.rows)
    features, failed, probability = sample.features[list(entry.features)][rows], sample.failed[rows], probability[rows]
    choices = [_ranges(shape, both_ends=len(entry.centres) > 0) for shape in shapes]
    if len(shapes) == 1:
        choices[0] += [t.shapes[0] for t in model.terms if t.features == (name,) and isinstance(t.shapes[0], Condition)]
    conditions = list(max(product(*choices), key=lambda c: contrast_of(exposed(features, c), failed, probability)))
    if len(shapes) == 1:
        conditions = [with_other_tail(conditions[0], features[name], failed, probability)]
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
            if _needs(own[at], own[other], data.failed, rows):
                findings[at] = replace(finding, conditions=(*finding.conditions, partner))
    return findings


def _needs(own: np.ndarray, partner: np.ndarray, failed: np.ndarray, rows: np.ndarray) -> bool:
    cells = [rows & one & other for one in (~partner, partner) for other in (~own, own)]
    parts, failures = np.array([(np.count_nonzero(cell), np.count_nonzero(cell & failed)) for cell in cells]).T
    if not parts.all():
        return False
    neither, alone, only_partner, both = failures / parts
    # Were it a cause in its own right, it would at least add a part of its excess, or multiply by a part of its ratio.
    added = ALONE * (both - only_partner)
    multiplied = ALONE * neither * (both / only_partner - 1) if neither and only_partner else added
    least = neither + min(added, multiplied)
    return bool(added > 0 and alone < least and bdtr(int(failures[1]), int(parts[1]), min(least, 1)) < ALONE_ALPHA)

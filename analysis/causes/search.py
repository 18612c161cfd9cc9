"""Finds the `strong` causes: adds one term at a time, while one holds among neighbours in time, given the others.

A term must pass two tests. The likelihood ratio is right about the other causes but takes failures to be independent;
the sliding test is right about runs of failures but only roughly so about the other causes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from analysis.causes.case_control import CaseControlSample, blocks_of, copies
from analysis.causes.limits import sharpened
from analysis.causes.model import Fit, explained, fit, probabilities
from analysis.causes.pairs import pair_candidates
from analysis.causes.screen import Candidate, Screen, Shares, spans_of
from analysis.causes.shots import Shots
from analysis.causes.sliding import sliding_evidence
from analysis.causes.terms import Term, Trend, within
from analysis.causes.views import View, views_of
from analysis.findings import Condition
from analysis.parts.dataset import Dataset

MOST_CAUSES = 8
MOST_TERMS = 40
ALONE_SHARE, BESIDE_SHARE, PAIR_SHARE, DIFFERENCE_SHARE = 0.8, 0.08, 0.08, 0.04  # of alpha
SLACK = 4.5  # by how much the screen may understate the evidence
TRIED = 6  # candidates in a step, by net evidence, and as many by steadiness
SHAPE_COST = 2.0  # a known cause gets another term cheaply: what a poor fit leaves over would go to a bystander
SHAPES_AT_ONCE = 6
KEEP = 0.7  # the share of its cost that a cause must still cover once later ones are known
DECIDED = 0.5  # the mean fitted probability of failed parts, where the known causes all but decide the verdict
RELATED = 0.3  # the correlation of ranks from which one measurement can stand in for another
FADED = 0.25  # the share of its evidence, for each failure, that a stand-in keeps where the cause was recorded
PARTNERS = 3  # the causes within whose bad values the other features are searched


@dataclass(frozen=True)
class Model:
    terms: tuple[Term, ...]
    columns: np.ndarray  # a row for each term, over the sample
    fitted: Fit

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in reversed(term.features)))


class CauseSearch:
    """The search for one code. `alpha` is its allowed probability of naming any cause where there is none."""

    def __init__(
        self, data: Dataset, sample: CaseControlSample, differences: dict[str, Condition], alpha: float, shares: Shares
    ):
        """`data` and `sample` have a column for each of the `differences`."""
        self.data, self.sample, self.differences, self.alpha = data, sample, differences, alpha
        self.views = views_of(sample.features, sample.failed)
        self.spans = spans_of(sample, shares)
        self.copies = copies(sample)
        self.entries: dict[str, Candidate] = {}  # how each cause got in
        self.suspects: list[str] = []  # all features, by their net evidence before any cause was known
        self._refused: set[tuple[str, ...]] = set()

    def run(self) -> Model:
        model = self.model(())
        while len(model.features) < MOST_CAUSES:
            candidate = next((c for c in self._candidates(model) if self._proven(model, c)), None)
            if candidate is None:
                break
            self.entries |= {candidate.term.features[at]: candidate for at in candidate.tested}
            model = self._shaped(self._admitted(model, candidate))
        return self._pruned(model)

    def model(self, terms: tuple[Term, ...], start: Model | None = None) -> Model:
        """`start` has the first of the terms."""
        sample, known = self.sample, list(start.columns) if start else []
        new = [term.values(sample.features, sample.rows) for term in terms[len(known) :]]
        columns = np.array(known + new).reshape(len(terms), len(sample.rows))
        return Model(terms, columns, fit(columns, sample.failed, sample.block, start.fitted if start else None))

    def without(self, model: Model, features: set[str]) -> Model:
        """A product leaves its other factor behind, so that the feature gets no credit for its partner."""
        terms = []
        for term in model.terms:
            if shapes := tuple(shape for shape in term.shapes if shape.feature not in features):
                terms.append(term if shapes == term.shapes else Term(shapes, term.span))
        return self.model(tuple(dict.fromkeys(terms)))

    def screen(self, model: Model, by: Term | None = None) -> Screen:
        return Screen(self.sample, self.spans, model.columns, model.fitted, by)

    def views_for(self, features: list[str]) -> list[View]:
        return [view for view in self.views if view.feature in features]

    def stands_beside(self, model: Model, name: str, rival: Condition) -> bool:
        """Whether a cause still has something to say once the rival's bad values are allowed for."""
        terms = [Term((rival,), (0, len(self.data.failed)))]
        terms += [Term((view.shape(0),), terms[0].span) for view in self.views_for([rival.feature]) if view.ordered]
        both = self.model((*model.terms, *terms), model)
        gain = both.fitted.log_likelihood - self.without(both, {name}).fitted.log_likelihood
        return gain >= KEEP * self.entries[name].cost

    def fills_gaps(self, model: Model, name: str, other: str) -> bool:
        """Whether a feature only tells what a related cause would have read on the parts that lack its reading."""
        features, failed = self.sample.features, self.sample.failed
        recorded = features[other].notna().to_numpy()
        pair = features[[name, other]].select_dtypes("number")
        if recorded.all() or pair.shape[1] < 2 or not abs(pair.corr("spearman").iloc[0, 1]) > RELATED:
            return False
        gap = Condition(feature=other, recorded=False)
        extra = [Term((gap,), (0, len(self.data.failed)))]
        extra += [Term((*term.shapes, gap), term.span) for term in model.terms if term.features == (name,)]
        rest = self.without(model, {name})
        larger, smaller = (self.model((*own.terms, *extra), own).fitted.log_likelihood for own in (model, rest))
        due = (model.fitted.log_likelihood - rest.fitted.log_likelihood) * recorded[failed].mean()
        return bool(larger - smaller < min(KEEP * self.entries[name].cost, FADED * due))

    @cached_property
    def _shots(self) -> Shots:
        return Shots(self.data.features)

    def _candidates(self, model: Model) -> Iterator[Candidate]:
        """Features alone, then within a known cause's bad values, then in pairs and differences."""
        known = model.features
        views = [view for view in self.views if view.feature not in known and view.feature not in self.differences]
        cost = np.log((self.data.features.shape[1] - len(self.differences)) / self.alpha)
        screen = self.screen(model)
        alone = [screen.best(view, cost - np.log(ALONE_SHARE)) for view in views]
        views = [views[at] for at in np.argsort([-candidate.net_evidence for candidate in alone], kind="stable")]
        self.suspects = self.suspects or list(dict.fromkeys(view.feature for view in views))
        yield from self._shortlist(alone)

        partners = self._partners(model)[:PARTNERS]
        screens = [self.screen(model, partner) for partner in partners]
        share = BESIDE_SHARE / max(len(partners), 1)
        yield from self._shortlist([screen.best(view, cost - np.log(share)) for screen in screens for view in views])
        paired = [view for view in self.views_for(known) if view.feature not in self.differences] + views
        cost = -np.log(self.alpha * PAIR_SHARE)
        yield from self._shortlist(pair_candidates(self.sample, paired, model.fitted, known, cost))

        # Beside a known cause, its relative shows by itself.
        names = [name for name, own in self.differences.items() if {name, *own.features}.isdisjoint(known)]
        cost = np.log(max(len(names), 1) * (1 + len(screens)) / self.alpha / DIFFERENCE_SHARE)
        found = [own.best(view, cost) for own in (screen, *screens) for view in self.views_for(names)]
        yield from (candidate for candidate in self._shortlist(found) if self._beats_members(model, candidate))

    def _beats_members(self, model: Model, candidate: Candidate) -> bool:
        """A difference must say more than either of its two measurements does."""
        term = candidate.term
        screen = self.screen(model, Term(term.shapes[1:], term.span) if term.shapes[1:] else None)
        for view in self.views_for(list(self.differences[term.features[0]].features)):
            member = self.model((*model.terms, screen.best(view, 0).term), model)
            both = self.model((*member.terms, term), member)
            if both.fitted.log_likelihood - member.fitted.log_likelihood < KEEP * candidate.cost:
                return False
        return True

    def _shortlist(self, candidates: list[Candidate]) -> list[Candidate]:
        hopeful = [c for c in candidates if c.net_evidence > -SLACK and c.term.features not in self._refused]
        hopeful.sort(key=lambda c: -c.net_evidence)
        # Where failures come in runs, the highest scores are flukes of a few blocks, and would crowd out a cause.
        return hopeful[:TRIED] + sorted(hopeful[TRIED:], key=lambda c: -c.steadiness)[:TRIED]

    def _partners(self, model: Model) -> list[Term]:
        """For each cause, its plainest statement of bad values."""
        residual = self.sample.failed - self.sample.failed.mean()
        best: dict[str, tuple[float, Term]] = {}
        for term, column in zip(model.terms, model.columns, strict=True):
            if len(term.shapes) == 1 and isinstance(term.shapes[0], Condition) and column.std() > 0:
                strength = column @ residual / column.std()
                if strength > best.get(term.features[0], (0.0,))[0]:
                    best[term.features[0]] = strength, term
        return [term for _, term in sorted(best.values(), key=lambda pair: -pair[0])]

    def _proven(self, model: Model, candidate: Candidate) -> bool:
        term, needed = candidate.term, candidate.cost * self.copies
        larger = self.model((*model.terms, term), model)
        gain = larger.fitted.log_likelihood - model.fitted.log_likelihood
        if larger.fitted.effects[-1] <= 0 or -log_ndtr(-np.sqrt(2 * max(gain, 0))) < needed:
            return False
        evidence = min(self._slid(model, term, at, needed) for at in candidate.tested)
        if evidence < needed * KEEP:
            self._refused.add(term.features)
        return evidence >= needed

    def _slid(self, model: Model, term: Term, tested: int, enough: float) -> float:
        """The sliding test of one factor of a term, on all parts and not on the sample."""
        data, sample = self.data, self.sample
        block = blocks_of(len(data.failed))
        rows = np.arange(len(block))
        rows = rows[(np.bincount(block, data.failed) > 0)[block] & within(term.span, rows)]
        features = data.features[list(dict.fromkeys([*model.features, *term.features]))].take(rows)
        columns = np.array([known.values(features, rows) for known in model.terms]).reshape(-1, len(rows))
        failed = data.failed[rows]
        probability = probabilities(model.fitted.effects @ columns, failed, blocks_of(len(rows)))

        factors, sampled = term.factors(features), term.factors(sample.features)
        values, own = factors.pop(tested), sampled.pop(tested)
        weight = model.fitted.weight * (np.prod(sampled, axis=0) ** 2 * within(term.span, sample.rows) + 1e-9)
        values = values - explained(own, model.columns, weight, sample.block) @ columns
        whole = all(isinstance(shape, Condition) for shape in term.shapes)
        shots = self._shots.of(term.features[tested])
        shots = None if shots is None else shots[rows]

        def slid(probability: np.ndarray) -> float:
            residual = (failed - probability) * np.prod(factors, axis=0)
            return sliding_evidence(residual, values, shots, whole=whole, enough=enough + np.log(2))

        evidence = slid(probability)
        if evidence < enough and len(columns) and probability[failed].mean() > DECIDED:
            # Each block's own base rate then settles its few close calls, and only those can show another cause.
            evidence = max(evidence, slid(fit(columns, failed, np.zeros(len(rows), dtype=int)).probability) - np.log(2))
        return evidence

    def _admitted(self, model: Model, candidate: Candidate) -> Model:
        """With the term, and the trend of each new measurement, lest a relative get credit for that."""
        term = candidate.term
        new = [term.features[at] for at in candidate.tested]
        trends = [Term((view.shape(0),), term.span) for view in self.views_for(new) if view.ordered]
        if len(term.shapes) == 1 and isinstance(term.shapes[0], Trend):
            trends = []
        return self.model((*model.terms, self._sharp(model, term), *trends), model)

    def _sharp(self, model: Model, term: Term) -> Term:
        shape, sample = term.shapes[0], self.sample
        if term.centres or not isinstance(shape, Condition) or shape.levels:
            return term
        rows = within(term.span, sample.rows) & np.all([x > 0 for x in term.factors(sample.features)[1:]], axis=0)
        sharp = sharpened(
            shape, sample.features[shape.feature][rows], sample.failed[rows], model.fitted.probability[rows]
        )
        return replace(term, shapes=(sharp, *term.shapes[1:]))

    def _shaped(self, model: Model) -> Model:
        """Adds what the known causes still have to say: other limits, levels and spans, and their products."""
        views = self.views_for(model.features)
        cost = SHAPE_COST + np.log(len(model.features))
        for _ in range(SHAPES_AT_ONCE):
            screens = [self.screen(model, by) for by in (None, *self._partners(model)[:PARTNERS])]
            candidates = [
                screen.best(view, cost)
                for screen in screens
                for view in views
                if not screen.by or view.feature not in screen.by.features
            ]
            best = max(candidates, key=lambda candidate: candidate.net_evidence)
            if best.net_evidence < 0 or len(model.terms) >= MOST_TERMS:
                break
            forms = dict.fromkeys([self._sharp(model, best.term), best.term])
            larger = max((self.model((*model.terms, t), model) for t in forms), key=lambda m: m.fitted.log_likelihood)
            if larger.fitted.log_likelihood - model.fitted.log_likelihood < best.cost / 2:
                break
            model = larger
        return model

    def _pruned(self, model: Model) -> Model:
        """Drops a feature that got in early by standing in for causes that were found later."""
        for name in model.features[:-1]:
            needed = KEEP * self.entries[name].cost
            smaller = self.without(model, {name})
            if needed <= model.fitted.log_likelihood - smaller.fitted.log_likelihood < 3 * needed:
                smaller = self._shaped(smaller)
            if model.fitted.log_likelihood - smaller.fitted.log_likelihood < needed:
                model = smaller
        return model

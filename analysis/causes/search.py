"""Finds the `strong` causes: adds one term at a time, while one holds among neighbours in time, given the others.

A term must pass two tests. The likelihood ratio is right about the other causes but takes failures to be independent;
the sliding test is right about runs of failures but only roughly so about the other causes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from analysis.causes.case_control import CaseControlSample, blocks_of, copies
from analysis.causes.exposure import exposed
from analysis.causes.limits import sharpened
from analysis.causes.logistic import AS_LIKELY, TOLERANCE, evidence_of, explained, fit, probabilities
from analysis.causes.model import Model
from analysis.causes.pairs import pair_candidates
from analysis.causes.rates import decides
from analysis.causes.screen import Candidate, Screen, Shares, spans_of
from analysis.causes.shots import Shots
from analysis.causes.sliding import sliding_evidence
from analysis.causes.terms import Term, Trend, within
from analysis.causes.views import View, views_of
from analysis.columns import is_category
from analysis.findings import Condition
from analysis.parts.dataset import Dataset
from analysis.parts.turns import in_turn
from analysis.parts.when import CLOCK_FEATURES

MOST_CAUSES = 8
MOST_TERMS = 40
ALONE_SHARE, BESIDE_SHARE, PAIR_SHARE, DERIVED_SHARE = 0.76, 0.08, 0.08, 0.04  # of alpha
SLACK = 4.5  # by how much the screen may understate the evidence
TRIED = 6  # candidates in a step
SHAPE_COST = 2.0  # a known cause gets another term cheaply: what a poor fit leaves over would go to a bystander
SHAPES_AT_ONCE = 6
KEEP = 0.7  # the share of its cost that a cause must still cover beside its rivals
DECIDED = 0.5  # the mean fitted probability of failed parts, where the known causes all but decide the verdict
PARTNERS = 3  # the causes within whose bad values the other features are searched


class CauseSearch:
    """The search for one code. `alpha` is its allowed probability of naming any cause where there is none."""

    def __init__(
        self,
        data: Dataset,
        sample: CaseControlSample,
        differences: dict[str, Condition],
        rivals: Sequence[Condition],
        alpha: float,
        shares: Shares,
    ):
        """`data` and `sample` have a column for each of the `differences`. `rivals` are causes found in other ways."""
        self.data, self.sample, self.differences, self.rivals, self.alpha = data, sample, differences, rivals, alpha
        self.views = views_of(sample.features, sample.failed, np.full(len(sample.rows), sample.failed.mean()))
        self.spans = spans_of(sample, shares)
        self.copies = copies(sample)
        self.entries: dict[str, Candidate] = {}  # how each cause got in
        self.suspects: list[str] = []  # the recorded features, by their net evidence before any cause was known
        self._hopeful: list[Candidate] = []  # the best of them
        self._refused: set[tuple[str, ...]] = set()

    def run(self) -> Model:
        """Stops at a cause that all but decides the verdict. The other parts then need a search of their own."""
        model = Model.empty(self.sample)
        while len(model.features) < MOST_CAUSES:
            larger, clocked = (
                next(filter(None, (self._admitted(model, own) for own in candidates)), None)
                for candidates in (self._candidates(model), self._by_clock(model))
            )
            # A hall's temperature follows the hour too, so the clock goes first where it does much better.
            if clocked and (not larger or clocked.gain_over(larger) > AS_LIKELY):
                larger = clocked
            if larger is None:
                break
            newest, model = larger.terms[len(model.terms)], self._shaped(larger)
            if self._decides(newest):
                break
        for name in model.features[:-1]:  # an early one may have stood in for those that were found later
            if not self._stands(model, name):
                model = model.without(name)
        for name in model.features:
            model = self._best_account(model, name)
        return model

    def screen(self, model: Model, by: Term | None = None) -> Screen:
        return Screen(self.sample, self.spans, model.fitted, by)

    def views_for(self, features: list[str]) -> list[View]:
        return [view for view in self.views if view.feature in features]

    @cached_property
    def _shots(self) -> Shots:
        # A historian's steps would cut real shots apart.
        return Shots(self.data.features.without({*CLOCK_FEATURES, *self.data.conditions}))

    def _candidates(self, model: Model) -> Iterator[Candidate]:
        """Features alone, then within a known cause's bad values, then in pairs and differences."""
        known, derived = model.features, {*self.differences, *CLOCK_FEATURES}
        recorded = [view for view in self.views if view.feature not in derived]
        views = [view for view in recorded if view.feature not in known]
        cost = np.log(max(len(self.data.features.columns.difference(list(derived))), 1) / self.alpha)
        screen = self.screen(model)
        alone = [screen.best(view, cost - np.log(ALONE_SHARE)) for view in views]
        views = [views[at] for at in np.argsort([-candidate.net_evidence for candidate in alone], kind="stable")]
        self.suspects = self.suspects or list(dict.fromkeys(view.feature for view in views))
        self._hopeful = self._hopeful or self._shortlist(alone)
        yield from self._shortlist(alone)

        partners = model.plainest()[:PARTNERS]
        screens = [self.screen(model, partner) for partner in partners]
        share = BESIDE_SHARE / max(len(partners), 1)
        yield from self._shortlist([screen.best(view, cost - np.log(share)) for screen in screens for view in views])
        paired = [view for view in recorded if view.feature in known] + views
        cost = -np.log(self.alpha * PAIR_SHARE)
        yield from self._shortlist(pair_candidates(self.sample, paired, model.fitted, known, cost))

        # Beside a known cause, its relative shows by itself.
        names = [name for name, own in self.differences.items() if {name, *own.features}.isdisjoint(known)]
        cost = np.log(max(len(names), 1) * (1 + len(screens)) / self.alpha / DERIVED_SHARE)
        yield from self._shortlist(
            [own.best(view, cost) for own in (screen, *screens) for view in self.views_for(names)]
        )

    def _by_clock(self, model: Model) -> list[Candidate]:
        """Over all parts only: in a short span, any bad spell has an hour of its own."""
        screen = Screen(self.sample, self.spans.whole, model.fitted)
        views = self.views_for([name for name in CLOCK_FEATURES if name not in model.features])
        cost = np.log(max(len({view.feature for view in views}), 1) / self.alpha / DERIVED_SHARE)
        return self._shortlist([screen.best(view, cost) for view in views])

    def _stands(self, model: Model, name: str) -> bool:
        """The one test against stand-ins: a cause must keep its evidence beside whatever else could tell the same.

        That is the rivals, and the other causes, which may be stronger in its span than elsewhere. It must also do so
        in the parts that have their readings, where it cannot merely fill their gaps.
        """
        sample, entry, rest = self.sample, self.entries[name], model.without(name)
        rivals = [Term((own,), (0, len(self.data.failed))) for own in self.rivals if own.feature not in model.features]
        rivals += [Term(known.shapes, entry.term.span) for known in rest.plainest()]
        rest = rest.plus(*(term for term in rivals if term not in rest.terms))
        own = model.columns[[name in term.features for term in model.terms]]
        gaps = sample.features[rest.features].isna().to_numpy().any(axis=1)
        trials = [(rest.columns, 1.0)]
        if gaps[sample.failed].any():
            trials.append((np.vstack([rest.columns, gaps, own * gaps]), 1 - gaps[sample.failed].mean()))
        needed = min(KEEP * entry.cost, AS_LIKELY if name in CLOCK_FEATURES else np.inf)
        for others, share in trials:
            smaller = fit(others, sample.failed, sample.block, rest.fitted)
            larger = fit(np.vstack([others, own]), sample.failed, sample.block, smaller)
            if larger.log_likelihood - smaller.log_likelihood < needed * share - TOLERANCE:
                return False
        return True

    def _best_account(self, model: Model, name: str) -> Model:
        """A total gets in before its parts, and hides them or bends their shapes. So they start afresh without it."""
        others, entries = [own for own in self._hopeful if own.term.features[0] != name], dict(self.entries)
        # A name is no total, and two of a variant's set points can outdo it by luck.
        if not others or name not in model.features or is_category(self.sample.features[name]):
            return model
        other, worth = model.without(name, *(own.term.features[0] for own in others)), KEEP * entries[name].cost
        terms = [self._sharp(other, own.term) for own in others]
        known = [term for term in terms if term.features[0] in model.features]
        if other.plus(entries[name].term, *known).gain_over(other.plus(*terms)) > worth:
            return model
        for candidate in others:
            if candidate.term.features[0] not in other.features and (larger := self._admitted(other, candidate)):
                other = self._shaped(larger)
        spared = len(other.features) < len(model.features)
        needed = -worth if spared else SHAPE_COST * max(len(other.terms) - len(model.terms), 1)
        if len(other.features) > 1 and other.gain_over(model) > needed:  # alone, each has lost to it already
            return other
        self.entries = entries
        return model

    def _decides(self, term: Term) -> bool:
        conditions = [shape for shape in term.shapes if isinstance(shape, Condition)]
        if term.centres or len(conditions) < len(term.shapes):
            return False
        return decides(exposed(self.data.features, conditions), self.data.failed)

    def _shortlist(self, candidates: list[Candidate]) -> list[Candidate]:
        hopeful = [c for c in candidates if c.net_evidence > -SLACK and c.term.features not in self._refused]
        return sorted(hopeful, key=lambda c: -c.net_evidence)[:TRIED]

    def _proven(self, model: Model, candidate: Candidate) -> bool:
        term, needed = candidate.term, candidate.cost * self.copies
        larger = model.plus(term)
        gain = larger.gain_over(model)
        if larger.fitted.effects[-1] <= 0 or evidence_of(gain) < needed:
            return False
        # Runs of failures favour none of the cavities that take turns, and sliding by one turn would change nothing.
        if gain >= needed and len(term.shapes) == 1 and in_turn(self.data.features[term.features[0]]):
            return True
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
        shots = self._shots.of(data.features[term.features[tested]])
        shots = None if shots is None else shots[rows]

        def slid(probability: np.ndarray) -> float:
            residual = (failed - probability) * np.prod(factors, axis=0)
            return sliding_evidence(residual, values, shots, whole=whole, enough=enough + np.log(2))

        evidence = slid(probability)
        if evidence < enough and len(columns) and probability[failed].mean() > DECIDED:
            # Each block's own base rate then settles its few close calls, and only those can show another cause.
            evidence = max(evidence, slid(fit(columns, failed, np.zeros(len(rows), dtype=int)).probability) - np.log(2))
        return evidence

    def _admitted(self, model: Model, candidate: Candidate) -> Model | None:
        """With the term, if it passes, and the trend of each new measurement, lest a relative get credit for that."""
        if not self._proven(model, candidate):
            return None
        term = candidate.term
        new = [term.features[at] for at in candidate.tested]
        trends = [Term((view.shape(0),), term.span) for view in self.views_for(new) if view.ordered]
        if len(term.shapes) == 1 and isinstance(term.shapes[0], Trend):
            trends = []
        larger = model.plus(self._sharp(model, term), *trends)
        self.entries |= dict.fromkeys(new, candidate)
        if all(self._stands(larger, name) for name in new):
            return larger
        self._refused.add(term.features)
        return None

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
            screens = [self.screen(model, by) for by in (None, *model.plainest()[:PARTNERS])]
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
            larger = max(map(model.plus, forms), key=lambda own: own.gain_over(model))
            if larger.gain_over(model) < best.cost / 2:
                break
            model = larger
        return model

"""The causes so far, as terms that are fitted to the sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analysis.causes.case_control import CaseControlSample
from analysis.causes.logistic import Fit, fit
from analysis.causes.terms import Term
from analysis.findings import Condition


@dataclass(frozen=True)
class Model:
    sample: CaseControlSample
    terms: tuple[Term, ...]
    columns: np.ndarray  # a row for each term
    fitted: Fit

    @classmethod
    def empty(cls, sample: CaseControlSample) -> Self:
        columns = np.empty((0, len(sample.rows)))
        return cls(sample, (), columns, fit(columns, sample.failed, sample.block))

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in reversed(term.features)))

    def gain_over(self, other: "Model") -> float:
        return self.fitted.log_likelihood - other.fitted.log_likelihood

    def plus(self, *terms: Term) -> "Model":
        return self._with((*self.terms, *terms), self.fitted) if terms else self

    def without(self, *features: str) -> "Model":
        """A product leaves its other factor behind, so that the feature gets no credit for its partner."""
        terms = []
        for term in self.terms:
            if shapes := tuple(shape for shape in term.shapes if shape.feature not in features):
                terms.append(term if shapes == term.shapes else Term(shapes, term.span))
        return self._with(tuple(dict.fromkeys(terms)), None)

    def plainest(self) -> list[Term]:
        """For each cause, the one range or set of levels that says most. The strongest come first."""
        residual = self.sample.failed - self.sample.failed.mean()
        best: dict[str, tuple[float, Term]] = {}
        for term, column in zip(self.terms, self.columns, strict=True):
            if len(term.shapes) == 1 and isinstance(term.shapes[0], Condition) and column.std() > 0:
                strength = column @ residual / column.std()
                if strength > best.get(term.features[0], (0.0,))[0]:
                    best[term.features[0]] = strength, term
        return [term for _, term in sorted(best.values(), key=lambda pair: -pair[0])]

    def _with(self, terms: tuple[Term, ...], start: Fit | None) -> "Model":
        sample, known = self.sample, dict(zip(self.terms, self.columns, strict=True))
        rows = [known[term] if term in known else term.values(sample.features, sample.rows) for term in terms]
        columns = np.array(rows).reshape(len(terms), len(sample.rows))
        return Model(sample, terms, columns, fit(columns, sample.failed, sample.block, start))

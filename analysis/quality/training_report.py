"""What training says about a predictor. It is stored and saved as JSON, so a new field needs a default."""

from typing import Literal

from msgspec import Struct

from analysis.findings import LeftOut
from analysis.quality.options import Measure

GOOD_MAPE = 5.0
CLEAR_OF_LIMIT = 0.8  # a measure that never falls under this share of its limit is a size, whose zero means nothing
GOOD_SHARE = 0.1  # of the span between two limits, as is asked of a gauge


class Error(Struct, frozen=True):
    """The error on held-out parts."""

    mae: float  # in the measure's own unit
    mape: float | None  # in percent; None for a measure that comes near or under zero

    @property
    def headline(self) -> float:
        return self.mae if self.mape is None else self.mape


class Importance(Struct, frozen=True):
    feature: str
    share: float  # of the whole; the shares of one list add up to 1 at most


class Step(Struct, frozen=True):
    """The error with the top `percent` of the features."""

    percent: float
    features: int
    error: Error


class RankingCurve(Struct, frozen=True):
    """Its `curve` chose the predictor, so the lowest point flatters it. `TrainingReport.error` does not."""

    method: str
    top: tuple[Importance, ...]
    curve: tuple[Step, ...]


class Sensor(Struct, frozen=True, kw_only=True):
    name: str
    needed: bool
    kept: tuple[str, ...] = ()  # the kept features that come from it
    error_without: Error | None = None  # for a needed sensor: after retraining without it


class Candidate(Struct, frozen=True, kw_only=True):
    """One kind of model alone, on the predictor's features and folds."""

    model: str
    error: Error
    weight: float  # in the predictor
    equation: str | None = None


class Dependence(Struct, frozen=True):
    """The mean prediction for the training parts, had all of them had each of these values."""

    feature: str
    values: tuple[float | str, ...]
    predicted: tuple[float, ...]


class TrainingReport(Struct, frozen=True, kw_only=True):
    """Every `Error` here is from the same folds, with ranking, feature count and model chosen without the fold."""

    measure: str
    parts: int  # that were used
    available: int  # measured parts; more than `parts` where a sample was enough
    features: int  # that it could choose from
    folds: int
    held_out: str  # what stayed together in a fold, in words
    skill: bool  # significantly better than a constant
    promising: bool = False  # better than a constant, though chance may have made it so
    only_drifts: bool = False  # no skill though a model came closer: it shares a drift, as unrelated sensors may
    model: str
    ranking: str | None  # the method that chose `kept`; None where all or none are kept
    kept: tuple[Importance, ...]  # the most important first
    error: Error
    error_all_features: Error
    error_baseline: Error  # of predicting the mean
    sensors: tuple[Sensor, ...] = ()
    rankings: tuple[RankingCurve, ...] = ()
    curve_model: str = ""  # the model behind the curves of `rankings`
    measured: tuple[float, ...] = ()
    predicted: tuple[float, ...] = ()  # for each of `measured`, while it was held out
    left_out: tuple[LeftOut, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    effects: tuple[Dependence, ...] = ()  # of the first of `kept`
    giveaways: tuple[str, ...] = ()  # features that each all but give the answer, as another reading of it would

    @property
    def evidence(self) -> Literal["proven", "unproven", "none"]:
        return "proven" if self.skill else "unproven" if self.promising else "none"

    def tolerance_share(self, measure: Measure | None) -> float | None:
        """The MAE as a share of the tolerance. Under an upper limit alone, that of a positive measure starts at 0."""
        if measure is None or measure.upper is None:
            return None
        if measure.lower is not None:
            return self.error.mae / (measure.upper - measure.lower)
        from_zero = 0 <= min(self.measured, default=-1) < CLEAR_OF_LIMIT * measure.upper
        return self.error.mae / measure.upper if from_zero else None

    def good_for(self, measure: Measure | None) -> bool:
        """Between two limits, the tolerance says how close is close enough."""
        share = self.tolerance_share(measure)
        if measure is None or measure.lower is None or share is None:
            return self.good
        return self.skill and share < GOOD_SHARE

    @property
    def good(self) -> bool:
        """A measure that hardly varies has a small MAPE whatever is predicted, so skill is needed too."""
        return self.skill and self.error.mape is not None and self.error.mape < GOOD_MAPE

    @property
    def removable(self) -> tuple[str, ...]:
        return tuple(sensor.name for sensor in self.sensors if not sensor.needed)

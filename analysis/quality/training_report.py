"""What training says about a predictor. The monitor stores this as JSON, so a new field needs a default."""

from msgspec import Struct

from analysis.findings import LeftOut

GOOD_MAPE = 5.0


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


class TrainingReport(Struct, frozen=True, kw_only=True):
    """Every `Error` here is from the same folds, with ranking, feature count and model chosen without the fold."""

    measure: str
    parts: int  # that were used
    available: int  # measured parts; more than `parts` where a sample was enough
    features: int  # that it could choose from
    folds: int
    held_out: str  # what stayed together in a fold, in words
    skill: bool  # significantly better than a constant; otherwise the predictor is the mean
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

    @property
    def good(self) -> bool:
        """A measure that hardly varies has a small MAPE whatever is predicted, so skill is needed too."""
        return self.skill and self.error.mape is not None and self.error.mape < GOOD_MAPE

    @property
    def removable(self) -> tuple[str, ...]:
        return tuple(sensor.name for sensor in self.sensors if not sensor.needed)

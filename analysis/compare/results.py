"""What `compare` says. Scores are fractions, and each is the mean over the folds."""

from typing import Literal

from msgspec import Struct

from analysis.findings import LeftOut


class ClassifierScore(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Has either `skipped` or all the rest. `_std` is the standard deviation between folds."""

    balanced_accuracy: float | None = None
    balanced_accuracy_std: float | None = None
    sensitivity: float | None = None  # the share of failed parts that it calls failed
    sensitivity_std: float | None = None
    specificity: float | None = None  # the share of good parts that it calls good
    specificity_std: float | None = None
    skipped: str | None = None


class MethodScore(Struct, frozen=True, kw_only=True):
    ranking: tuple[str, ...] = ()  # from all parts; `quality` is of the rankings made within the folds
    quality: tuple[tuple[int, float], ...] = ()  # j and Q(j)
    skipped: str | None = None


class Comparison(Struct, frozen=True, kw_only=True):
    code: str
    status: Literal["compared", "too few failures", "no data"]
    station: str | None
    failed: int
    passed: int
    features: int
    defining: tuple[str, ...]
    left_out: tuple[LeftOut, ...]
    predictable: bool = False  # some classifier is significantly better than guessing; otherwise Q(j) is noise
    classifiers: dict[str, ClassifierScore] = {}
    methods: dict[str, MethodScore] = {}

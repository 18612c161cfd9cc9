"""What a contrast says. A pair holds the figure for these, then that for those."""

from typing import Literal

from msgspec import Struct

from analysis.findings import LeftOut

Aspect = Literal["mean", "median", "spread", "share", "recorded"]


class Difference(Struct, frozen=True, kw_only=True):
    features: tuple[str, ...]  # twins; the figures are the first one's
    aspect: Aspect
    level: str | None  # the category that a share is of
    values: tuple[float, float] = (0, 0)
    parts: tuple[int, int] = (0, 0)  # that the values are from
    size: float  # in standard deviations within a side, with the sign of these less those
    at_the_same_time: float | None  # these less those within blocks, where that is unlike the plain difference


class Mix(Struct, frozen=True):
    feature: str
    change: float  # that there would be if each of its levels failed among these as it does among those


class RateChange(Struct, frozen=True, kw_only=True):
    code: str | None  # None for any code
    failed: tuple[int, int]
    parts: tuple[int, int]  # with a verdict
    change: float  # these less those
    interval: tuple[float, float] | None  # 95%, allowing for drift; None with too few parts
    mix: Mix | None = None

    @property
    def clear(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


class MeanChange(Struct, frozen=True, kw_only=True):
    feature: str
    means: tuple[float, float]
    parts: tuple[int, int]
    change: float
    interval: tuple[float, float] | None


class Contrast(Struct, frozen=True, kw_only=True):
    parts: tuple[int, int]
    compared: tuple[int, int]  # the parts whose values were compared: a sample where there are very many
    side_by_side: bool
    features: int  # that were compared
    differences: tuple[Difference, ...]  # largest first
    drifting: tuple[Difference, ...]  # large, but drift alone could bring as much
    rates: tuple[RateChange, ...]
    measures: tuple[MeanChange, ...]
    left_out: tuple[LeftOut, ...]

"""What a user can say about a quality measure: a `[measures.NAME]` table of the settings."""

import math
from typing import Annotated

from msgspec import Meta, Struct

BLEND = "blend"
MODELS = (
    BLEND,
    *("gaussian-process", "log-gaussian-process", "power-law", "response-surface"),
    *("extra-trees", "boosting", "forest", "tree"),
)


class Measure(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    lower: float | None = None  # the tolerance limits; a value on a limit is within tolerance
    upper: float | None = None
    group: str | None = None  # a feature, such as the tool, whose parts are held out together
    ignore: tuple[str, ...] = ()  # features that the predictor must not use
    sensors: dict[str, tuple[str, ...]] = {}  # the features, or globs, of sensors that their names do not give away
    tool: str | None = None  # the feature that names the tool; by default, one that is called so
    tool_age: str | None = None  # a feature that counts the tool's parts, and starts again at a change
    notice_parts: Annotated[int, Meta(ge=0)] | None = None  # how early to warn of a tool's end

    def __post_init__(self) -> None:
        if any(limit is not None and not math.isfinite(limit) for limit in (self.lower, self.upper)):
            raise ValueError("a tolerance limit must be a finite number; leave it out if there is none")
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError(f"the lower limit {self.lower:g} must be under the upper limit {self.upper:g}")

    @property
    def has_limits(self) -> bool:
        return self.lower is not None or self.upper is not None

    def out_of_tolerance(self, value: float) -> bool:
        return (self.lower is not None and value < self.lower) or (self.upper is not None and value > self.upper)

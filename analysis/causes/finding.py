"""What a search is allowed, and what it concludes before that is counted and put into words."""

from dataclasses import dataclass

from analysis.causes.screen import Shares
from analysis.causes.terms import Span
from analysis.findings import Condition, Evidence


@dataclass(frozen=True)
class Alphas:
    """One search's allowed probabilities of naming a cause where there is none, and where it mostly looks."""

    strong: float
    time_linked: float
    shares: Shares
    repeated: bool = False  # window after window; `time_linked` is then for all those of one look-back


@dataclass(frozen=True)
class Finding:
    features: tuple[str, ...]
    evidence: Evidence
    conditions: tuple[Condition, ...]  # its own first, then those of the causes that it needs
    seen: Span

    @property
    def paired(self) -> bool:
        return len(self.conditions) > 1 or self.conditions[0].minus is not None

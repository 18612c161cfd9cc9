"""What a result is told in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from analysis.findings import Cause


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["", "faint", "note", "note warn"] = ""


@dataclass(frozen=True)
class TableBlock:
    """The first `numbers` columns after the first are aligned to the right."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: int


@dataclass(frozen=True)
class RankingBlock:
    title: str
    scores: dict[str, float]  # as shares of the best in the whole ranking, which may be a cause


@dataclass(frozen=True)
class CauseBlock:
    """A cause, or the features of one that only hurt together."""

    number: int
    title: str
    evidence: str
    counts: Sequence[str]
    cautions: Sequence[Text]
    cause: Cause


@dataclass(frozen=True)
class Chart:
    """A terminal leaves it out, so it says nothing that the words do not."""

    title: str
    figure: dict[str, Any]  # see scrapwatch.pages.charts


Block = Text | TableBlock | RankingBlock | CauseBlock | Chart


@dataclass(frozen=True)
class Section:
    title: str = ""
    summary: str = ""
    blocks: Sequence[Block] = ()

"""What the monitor remembers of a measure between windows. It is stored as JSON, so a new field needs a default."""

from datetime import datetime

from msgspec import Struct

from analysis.findings import Event
from analysis.quality.predictor import Predictor
from analysis.quality.training_report import Importance, TrainingReport
from analysis.summary_versions import Versions


class Upset(Struct, frozen=True, kw_only=True):
    """A predictor stopped fitting. It is kept until enough later parts tell whether the drivers changed."""

    since: datetime
    predictor: Predictor
    drivers: tuple[Importance, ...]


class Trained(Struct, frozen=True, kw_only=True):
    predictor: Predictor
    report: TrainingReport
    trained_at: datetime
    seen: tuple[str, ...]  # the parts it learned from
    checked: tuple[str, ...] = ()  # the other measured parts when a challenger was last weighed
    since: datetime | None = None  # parts before this were made by a process that has since changed
    upset: Upset | None = None
    summaries: Versions = {}  # what those that it learned from mean

    @property
    def skill(self) -> bool:
        return self.report.skill


class Retraining(Struct, frozen=True):
    trained: dict[str, Trained]  # every measure that has a predictor, changed or not
    events: tuple[Event, ...]
    waiting: dict[str, str] = {}  # why a measure has no predictor yet, or could not be retrained

"""The file of `quality --save`: JSON that holds numbers and names, and nothing that could be run.

A later release must open it. Within one `version`, fields are only added, each with a default.
"""

import msgspec
from msgspec import Struct

from analysis.errors import AnalysisError
from analysis.quality.options import Measure
from analysis.quality.predictor import Predictor
from analysis.quality.training_report import TrainingReport
from analysis.summary_versions import Versions

FORMAT, VERSION = "scrapwatch-model", 1


class Target(Struct, frozen=True, kw_only=True):
    lower: float | None = None
    upper: float | None = None
    predictor: Predictor
    report: TrainingReport

    @property
    def name(self) -> str:
        return self.report.measure

    @property
    def measure(self) -> Measure:
        return Measure(lower=self.lower, upper=self.upper)


class SavedModel(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    units: dict[str, str] = {}  # of features and measures, where the file named them
    summaries: Versions = {}  # what the summaries of signals meant in training
    targets: tuple[Target, ...]


class _Heading(Struct):
    format: str = ""
    version: int = 0


def decode_model(content: bytes, name: str) -> SavedModel:
    """Raises AnalysisError."""
    try:
        heading = msgspec.json.decode(content, type=_Heading)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        heading = _Heading(FORMAT if FORMAT.encode() in content[:100] else "")
    if heading.format != FORMAT:
        raise AnalysisError(f"{name} is no saved model; `scrapwatch quality --save` makes one")
    if heading.version > VERSION:
        raise AnalysisError(
            f"{name} was saved by a later Scrapwatch, in format {heading.version}: upgrade, or train anew"
        )
    try:
        model = msgspec.json.decode(content, type=SavedModel)
        if not model.targets:
            raise ValueError("it has no target")
        for target in model.targets:
            target.predictor.chance_outside(target.predictor.predict([{}])[0], target.measure.lower, target.upper)
    except (ValueError, LookupError, ArithmeticError, RecursionError, msgspec.DecodeError) as error:
        raise AnalysisError(f"{name} is damaged: {error}") from error
    return model

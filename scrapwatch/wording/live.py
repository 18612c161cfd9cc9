"""How a predictor is doing on new parts. That comes before what training promised."""

from analysis.quality.options import Measure
from analysis.quality.trained import Trained
from scrapwatch.engine.line_report import LiveQuality
from scrapwatch.wording.predictors import digits, verdict
from stream.names import counted

MIN_CHECKED = 5


def live_verdict(trained: Trained, live: LiveQuality | None, measure: Measure | None = None) -> str:
    if live and live.other_summaries:
        return (
            "The newest parts get no prediction: their summaries are of another version than those that the predictor"
            " learned from. Only one of the two kinds leaves out the time in the air."
        )
    if live and live.misfit:
        return (
            f"The predictor has stopped fitting. On the newest {counted(len(live.misfit), 'measured part')} it was off"
            f" by {_error(LiveQuality([], live.misfit, 0), trained)} on average. Measure parts instead of trusting it."
        )
    promise = verdict(trained.report, measure=measure)
    if not trained.predictor.informed:
        return f"In training: {promise}"
    if live and len(live.checked) >= MIN_CHECKED:
        return (
            f"Off by {_error(live, trained)} on the newest {len(live.checked)} measured parts. In training: {promise}"
        )
    return f"Not yet checked on new parts. In training: {promise}"


def _error(live: LiveQuality, trained: Trained) -> str:
    relative = live.mape is not None and trained.report.error.mape is not None
    return digits(live.mae or 0) + (f" ({live.mape:.1f}%)" if relative else "")

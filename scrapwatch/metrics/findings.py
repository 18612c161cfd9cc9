"""A line's scrap, rankings and causes as metrics. They are made anew from each report, so none outlives its cause."""

import re
from datetime import datetime, timedelta

from analysis.causes.wording import ended_span, main_links
from analysis.findings import Cause, Condition, Driver
from analysis.incident import CodeWatch, Incident
from scrapwatch.engine.board import Line
from scrapwatch.metrics import catalogue as metric
from scrapwatch.metrics.catalogue import Samples

SHOWN_CODES = 50  # of each line, by failures; a code that could raise an alert is always shown
SHOWN_FEATURES = 10
SHOWN_LEVELS = 3
SHIFT_SHOWN = timedelta(hours=4)
LOT_OR_SERIAL = re.compile(r"(?<![sSpP])lot|batch|serial|charge|order|melt|heat|coil|reel|로트", re.IGNORECASE)
STATION = re.compile(r".*\.(?!(id|no|nr|num|number|name|code|value|\d+)$)", re.IGNORECASE)  # `lot.id` has none


def finding_samples(line: Line) -> Samples:
    report, incidents = line.report, line.open_incidents()
    if (end := report.watch.end) is None:
        return
    if (finished := report.watch.first_pass) and finished.parts:
        yield metric.FIRST_PASS_YIELD(1 - finished.share, line.name)
    codes = report.codes
    largest = sorted(codes, key=lambda code: (-codes[code].defect.failed, code))[:SHOWN_CODES]
    jumped = (code for code, state in codes.items() if state.jumped)
    for code in sorted({*largest, *jumped, *(incident.code for incident in incidents)} & set(codes)):
        yield from _code_samples(line.name, code, codes[code], end)
    for incident in {(incident.code, incident.feature): incident for incident in incidents}.values():
        yield from _cause_samples(line, incident)
    for code, feature in line.returning():
        yield metric.CAUSE_SHIFTING(1, line.name, code, feature)
    for station in report.stations:
        yield metric.STATION_SILENT(station.silent, line.name, station.station)
        yield metric.STATION_FROZEN(station.frozen, line.name, station.station)


def _code_samples(line: str, code: str, state: CodeWatch, end: datetime) -> Samples:
    defect = state.defect
    yield metric.FAILED_PARTS(defect.failed, line, code)
    yield metric.CHECKED_PARTS(defect.failed + defect.passed, line, code)
    for gauge, rate in ((metric.SCRAP, state.recent), (metric.USUAL_SCRAP, state.usual)):
        if rate and rate.parts:
            yield gauge(rate.share, line, code)
    yield metric.SCRAP_JUMP(state.jumped, line, code)
    for gauge, at in ((metric.RANK_SHIFT, state.rank_shift_at), (metric.IMPORTANCE_SHIFT, state.importance_shift_at)):
        yield gauge(bool(at and end - at < SHIFT_SHOWN), line, code)
    if state.ranked_at:
        yield metric.RANKED(state.ranked_at.timestamp(), line, code)
    for rank, lead in enumerate(defect.leads[:SHOWN_FEATURES], start=1):
        yield metric.IMPORTANCE(lead.importance, line, code, lead.features[0])
        yield metric.RANK(rank, line, code, lead.features[0])
    for feature in defect.defining[:SHOWN_FEATURES]:
        yield metric.DEFINING(1, line, code, feature)


def _cause_samples(line: Line, incident: Incident) -> Samples:
    labels, cause, state = (line.name, incident.code, incident.feature), incident.cause, incident.state
    yield metric.CAUSE_ACTIVE(1, *labels, cause.evidence)
    yield metric.CAUSE_INFO(1, *labels, _bad_values(cause, incident.feature))
    if steps := [_step(driver) for driver in main_links(cause.upstream)]:
        yield metric.CAUSE_UPSTREAM(1, *labels, ", and that to ".join(steps))
    yield metric.CAUSE_OPENED(incident.opened.timestamp(), *labels)
    yield metric.CAUSE_SHARE(cause.scrap_share, *labels)
    yield metric.CAUSE_FAILURE(cause.exposed.share, *labels)
    yield metric.CAUSE_SHIFTING(incident.shifting, *labels)
    yield metric.CAUSE_ACKNOWLEDGED(state in ("acknowledged", "checking"), *labels)
    yield metric.CAUSE_FIX(state == "checking", *labels)
    yield metric.CAUSE_RETURNED(state == "returned", *labels)


def _step(driver: Driver) -> str:
    """Without the times of a span that has ended, since they move from window to window."""
    feature = driver.features[0]
    return f"{feature} ({_bad_values(driver, feature)})" + " at an earlier time" * bool(ended_span(driver))


def _bad_values(cause: Cause | Driver, feature: str) -> str:
    """Words that stay the same from window to window, unlike a threshold. Lots and serials are never named."""
    condition = next((c for c in cause.conditions if c.feature == feature), Condition(feature=feature))
    if condition.recorded is not None:
        return "recorded" if condition.recorded else "not recorded"
    if condition.levels:
        named = cause.evidence == "strong" and len(condition.levels) <= SHOWN_LEVELS
        endless = LOT_OR_SERIAL.search(STATION.sub("", feature))
        return ", ".join(condition.levels) if named and not endless else "some values"
    if condition.below is None:
        return "some values" if condition.above is None else "high"
    if condition.above is None:
        return "low"
    return "mid-range" if condition.above < condition.below else "low or high"

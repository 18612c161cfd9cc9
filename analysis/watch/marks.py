"""What engineers have said about an incident. Every window is given all standing marks, so an undone one lapses."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from analysis.causes.values import distinct
from analysis.incident import DISMISSALS, Exposure, Incident, Mark
from analysis.watch import fixes


def with_marks(incident: Incident, marks: Sequence[Mark], now: datetime | None = None) -> Incident:
    """`marks` are the standing ones. Where the past is recomputed, a fix waits until `now` has reached it."""
    if not incident.exposures:
        return incident
    own, ids = [mark for mark in marks if mark.incident == incident.id], {mark.id for mark in marks}
    due = [mark for mark in own if mark.action != "fixed" or now is None or (mark.at or mark.line_time) <= now]
    exposures = tuple(_marked(_without_undone(one, incident, ids), due) for one in incident.exposures)
    acknowledged = any(mark.action == "acknowledge" and mark.id > incident.answered_mark for mark in own)
    incident = replace(incident, exposures=exposures, acknowledged=acknowledged)
    if dismissal := next((mark for mark in reversed(own) if mark.action in DISMISSALS), None):
        kind = "defining" if dismissal.action == "defining" else "feature" if dismissal.whole_feature else "values"
        closed = incident.closed or max(dismissal.line_time, incident.opened)
        return replace(incident, dismissed=kind, closed=closed, shifting=False)
    if incident.dismissed == "limits":
        return incident
    return replace(incident, dismissed=None, closed=None if incident.running else incident.closed)


def _without_undone(exposure: Exposure, incident: Incident, standing: set[int]) -> Exposure:
    """An exposure that an undone fix had ended runs again, until the parts show its end unprompted."""
    kept = tuple(fix for fix in exposure.fixes if fix.mark in standing)
    if (last := exposure.fix) is None or last in kept:
        return replace(exposure, fixes=kept)
    later = (one for one in incident.exposures if one.number > exposure.number)
    if exposure.until in (None, last.fixed_at) and all(distinct(one.values, exposure.values) for one in later):
        exposure = replace(exposure, until=None, hold_until=None, ended=None, absence=None)
    return replace(exposure, fixes=kept)


def _marked(exposure: Exposure, marks: list[Mark]) -> Exposure:
    exposure = replace(exposure, start=None, limit=None)
    for mark in (mark for mark in marks if exposure.number in mark.exposures):
        if mark.action == "start":
            exposure = replace(exposure, start=mark.at)
        elif mark.action == "limit":
            exposure = replace(exposure, limit=replace(exposure.conditions[0], below=mark.below, above=mark.above))
        elif mark.action == "fixed" and (exposure.fix is None or mark.id > exposure.fix.mark):
            exposure = fixes.started(exposure, mark)
    return exposure

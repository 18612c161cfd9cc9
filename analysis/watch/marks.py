"""What engineers have said about incidents. Every window is given all marks, so applying one twice changes nothing."""

from collections.abc import Iterable

from msgspec.structs import replace

from analysis.incident import DISMISSALS, CodeWatch, Incident, Mark, Watch, standing
from analysis.watch import fixes


def with_marks(watch: Watch, marks: Iterable[Mark]) -> Watch:
    incidents, codes = {incident.id: incident for incident in watch.incidents}, dict(watch.codes)
    for mark in standing(marks):
        if (incident := incidents.get(mark.incident)) and incident.code in codes:
            incidents[incident.id], codes[incident.code] = _marked(incident, codes[incident.code], mark)
    return replace(watch, codes=codes, incidents=tuple(incidents.values()))


def _marked(incident: Incident, state: CodeWatch, mark: Mark) -> tuple[Incident, CodeWatch]:
    names, time = {incident.feature, *incident.cause.features}, max(mark.line_time, incident.opened)
    if mark.action in DISMISSALS:
        field = "rejected" if mark.action == "reject" else "marked_defining"
        state = replace(state, **{field: tuple(sorted(names.union(getattr(state, field))))})
        incident = replace(incident, closed=incident.closed or time, dismissed=True, shifting=False)
    elif mark.action == "restore" and incident.dismissed and incident.closed and incident.closed <= time:
        rejected, defining = (tuple(sorted(set(own) - names)) for own in (state.rejected, state.marked_defining))
        state = replace(state, rejected=rejected, marked_defining=defining)
        incident = replace(incident, closed=incident.closed if incident.cause.until else None, dismissed=False)
    elif mark.action == "fixed" and (incident.fix is None or mark.line_time > incident.fix.fixed_at):
        incident = replace(incident, fix=fixes.started(incident.clearest or incident.cause, mark.line_time))
    return incident, state

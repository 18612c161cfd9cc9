"""After a recomputation, the events that keep their readers right: those know only what they were told last."""

from collections.abc import Iterator, Mapping

from analysis.findings import Event, EventKind
from analysis.incident import Incident
from analysis.watch import words
from scrapwatch.engine.line_report import LineReport


def corrections(shown: LineReport, recomputed: LineReport, last_told: Mapping[str, str]) -> Iterator[Event]:
    """`last_told` holds each incident's last `new_cause` or `cause_gone`, whether or not that was set aside."""
    now = {incident.id: incident for incident in recomputed.incidents}

    def event(kind: EventKind, incident: Incident, sentence: str) -> Event:
        return Event(
            time=recomputed.watch.end or incident.opened,
            event=kind,
            code=incident.code,
            features=incident.cause.features,
            evidence=incident.cause.evidence,
            sentence=sentence,
            incident=incident.id,
        )

    for incident in now.values():
        if incident.closed is None and last_told.get(incident.id) == "cause_gone":
            yield event("new_cause", incident, incident.cause.sentence)
    for incident in shown.incidents:
        over = incident.id not in now or (now[incident.id].closed and not now[incident.id].dismissed)
        if incident.closed is None and over and last_told.get(incident.id) == "new_cause":
            yield event("cause_gone", incident, words.withdrawn(incident))

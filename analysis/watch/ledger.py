"""One code's incidents while a window works on them, and what they make of each other's parts."""

from datetime import datetime

import numpy as np
from msgspec.structs import replace

from analysis.causes.course import Trail
from analysis.causes.upstream import drivers_of, links
from analysis.causes.values import distinct, names_of, split
from analysis.findings import Driver, Event, EventKind
from analysis.incident import Exposure, Incident, Values
from analysis.watch.exposures import begun
from analysis.watch.trail import Trails


class Ledger:
    def __init__(self, trails: Trails, incidents: list[Incident], end: datetime):
        self.trails, self.end = trails, end
        self.incidents = {incident.id: incident for incident in incidents}
        self.events: list[Event] = []
        self.news: dict[str, set[int]] = {}  # by incident, the exposures to alert for
        self.found: list[tuple[str, int]] = []  # the incident and number of each exposure that this window found
        self._drivers: dict[Values, tuple[Driver, ...]] = {}

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.incidents.values() if incident.closed is None]

    @property
    def over(self) -> list[Incident]:
        return [own for own in self.incidents.values() if own.closed and own.exposures and not own.dismissed]

    @property
    def exposures(self) -> list[tuple[Incident, Exposure]]:
        return [(incident, own) for incident in [*self.open, *self.over] for own in incident.exposures]

    def change(self, incident: Incident, **changes: object) -> Incident:
        changed = self.incidents[incident.id] = replace(self.incidents[incident.id], **changes)
        return changed

    def put(self, incident: Incident, exposure: Exposure) -> None:
        exposures = {own.number: own for own in (*self.incidents[incident.id].exposures, exposure)}
        self.change(incident, exposures=tuple(exposures.values()))

    def alert(self, incident: Incident, *numbers: int) -> None:
        """An incident raises one `new_cause` in a window, for all its exposures that are news."""
        self.news.setdefault(incident.id, set()).update(numbers)

    def announce(self, kind: EventKind, incident: Incident, sentence: str) -> None:
        cause = incident.cause
        features = tuple(dict.fromkeys([incident.feature, *cause.features]))[: max(len(cause.features), 2)]
        self.events.append(
            Event(
                time=self.end,
                event=kind,
                code=incident.code,
                features=features,
                evidence=cause.evidence,
                sentence=sentence,
                incident=incident.id,
            )
        )

    def upstream(self, values: Values) -> tuple[Driver, ...]:
        if values not in self._drivers:
            self._drivers[values] = drivers_of(self.trails.data, values)
        return self._drivers[values]

    def trace(self) -> None:
        """Renews each open cause's chain. One that the look-back no longer shows is kept, since people acted on it."""
        for incident in self.open:
            if drivers := self.upstream(incident.cause.conditions):
                self.change(incident, cause=replace(incident.cause, upstream=drivers))

    def unexplained(self) -> np.ndarray:
        """The rows of the data set to search: all but those of the exposures that are over."""
        over = (own for _, own in self.exposures if own.absence)
        return np.flatnonzero(~self.trails.covered(over)[self.trails.data.rows])

    def trail(self, values: Values, but: Exposure | None = None) -> Trail:
        """While bad values go with another cause, their parts fail more even if they do nothing themselves."""
        # A root works through the nearer cause, so it takes none of that one's failures away.
        roots = tuple(
            link for own in self.open if values[0].feature in own.cause.features for link in own.cause.upstream
        )
        others = [
            own
            for _, own in self.exposures
            if own != but and not in_chain(own.values, roots)
            if distinct(own.values, values) or names_of(own.values).isdisjoint(names_of(values))
        ]
        return self.trails.of(values, others)

    def earlier(self, values: Values, names: set[str], before: Exposure | None = None) -> list[Exposure]:
        """The exposures that are over and may be of the same cause. The evidence starts afresh after them."""
        return [
            own
            for incident, own in self.exposures
            if own.absence and own.until and involves(incident, names) and not distinct(own.values, values)
            if before is None or own.until < before.hold_from
        ]

    def dated_afresh(self, incident: Incident, exposure: Exposure) -> Exposure | None:
        """The exposure as it would be found now."""
        values = exposure.values
        trail, earlier = self.trail(values, but=exposure), self.earlier(values, incident.names, before=exposure)
        return begun(trail, values, self.end, earlier)


def involves(incident: Incident, names: set[str]) -> bool:
    """As its feature, a twin, or a partner in a pair."""
    return not names.isdisjoint(incident.names | names_of(incident.cause.conditions))


def in_chain(values: Values, drivers: tuple[Driver, ...]) -> bool:
    pieces = (piece for link in links(drivers) for piece in split(link.conditions))
    return any(piece[0].feature == values[0].feature and not distinct(piece, values) for piece in pieces)

"""One code's incidents through one window: which exposures end, which go on, which are new, and whom to tell."""

from datetime import datetime
from hashlib import blake2s

import numpy as np
from msgspec.structs import replace

from analysis.causes.conclusions import SHOWN_ALONE
from analysis.causes.course import Trail, concurrent
from analysis.causes.describe import WHOLE
from analysis.causes.exposure import exposed, same_parts
from analysis.causes.finding import Finding
from analysis.causes.rates import difference, rate_of
from analysis.causes.upstream import drivers_of, links
from analysis.causes.values import distinct, names_of, split
from analysis.causes.wording import chain
from analysis.findings import Cause, Driver, Event, EventKind
from analysis.incident import Exposure, Incident, Values
from analysis.parts.assembly import as_labels
from analysis.watch import fixes, stock, words
from analysis.watch.account import account
from analysis.watch.exposures import begun, followed, with_margins
from analysis.watch.trail import Trails, row_after, row_at

LARGE_CHANGE = 4  # bad values that take in this many times the parts that their alert named are a new alert
SUSPECTS = 20  # levels, with the most failures, that are tested beside a bad one


class Ledger:
    """Holds the incidents while a window works on them: `review`, then `take` for each finding, then `settle`."""

    def __init__(self, trails: Trails, incidents: list[Incident], end: datetime):
        self.trails, self.end = trails, end
        self.incidents = {incident.id: incident for incident in incidents}
        self.events: list[Event] = []
        self._news: dict[str, set[int]] = {}  # by incident, the exposures to alert for
        self._begun: list[tuple[str, int]] = []  # the incident and number of each exposure that this window found
        self._drivers: dict[Values, tuple[Driver, ...]] = {}

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.incidents.values() if incident.closed is None]

    @property
    def over(self) -> list[Incident]:
        return [own for own in self.incidents.values() if own.closed and own.exposures and not own.dismissed]

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    def trace(self) -> None:
        """Renews each open cause's chain. One that the look-back no longer shows is kept, since people acted on it."""
        for incident in self.open:
            if drivers := self._upstream(incident.cause.conditions):
                self.change(incident, cause=replace(incident.cause, upstream=drivers))

    def change(self, incident: Incident, **changes: object) -> Incident:
        changed = self.incidents[incident.id] = replace(self.incidents[incident.id], **changes)
        return changed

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

    def review(self) -> None:
        """All that needs no search: ends, fixes, returns, and other levels of a feature that has a bad one."""
        for incident in self.open:
            for exposure in (own for own in incident.running if own.absence):
                self._put(incident, stock.as_made(exposure, self._dated_afresh(incident, exposure), self.end))
        for incident in self.open:
            if incident.feature in self.trails.data.defining:
                self.change(incident, closed=self.end, dismissed="limits", shifting=False)
        for incident in list(self.incidents.values()):
            if incident.dismissed == "values" or incident.closed is None:
                self._try_other_levels(incident)
        for incident in [*self.open, *self.over]:
            for exposure in incident.exposures:
                self._follow(incident, exposure)
        for incident in [*self.open, *self.over]:
            for exposure in incident.exposures:
                self._try_return(incident, exposure)

    def unexplained(self) -> np.ndarray:
        """The rows of the data set to search: all but those of the exposures that are over."""
        over = [own for incident in [*self.open, *self.over] for own in incident.exposures if own.absence]
        return np.flatnonzero(~self.trails.covered(over)[self.trails.data.rows])

    def take(self, finding: Finding) -> None:
        """Gives each level or tail of a finding to the running exposure that it is about, or to a new one."""
        names = names_of(finding.conditions).union(finding.features)
        if not (pieces := [values for values in split(finding.conditions) if not self._is_muted(values, names)]):
            return
        known = next(iter(self._about(finding)), None)
        behind = known and any(finding.features[0] in own.features for own in links(known.cause.upstream))
        if known and not behind and not any(own.fixing for own in known.exposures):
            proven = (known.cause.evidence, finding.evidence) == ("time-linked", "strong")
            if proven or (known.cause.evidence == finding.evidence and known.id not in self._news):
                self.change(known, cause=replace(known.cause, features=finding.features, evidence=finding.evidence))
            if proven:
                self._news.setdefault(known.id, set())
        for values in pieces:
            if known and (same := self._overlapping(self.incidents[known.id], values)):
                self._revise(known, same, values)
            else:
                # The search vouches for a finding, but not for each level that it adds to a known one.
                self._admit(finding, values, tries=int(known is not None and known.opened < self.end))

    def settle(self, last_mark: int) -> None:
        """Counts each incident anew, closes those with no exposure left, and raises the events."""
        for name, number in self._begun if len(self._begun) > 1 else ():
            self._date_again(self.incidents[name], number)
        self._follow_stock()
        for incident in [*self.open, *self.over]:
            before, incident = incident, self._recounted(incident)
            if (news := self._news.get(incident.id)) is not None:
                answered = max(last_mark, incident.answered_mark)
                incident = self.change(incident, alerted=self.end, answered_mark=answered)
                told = [
                    words.news(own) for own in incident.exposures if own.number in news and incident.opened < self.end
                ]
                sentence = "; ".join(told) or incident.cause.sentence
                self.announce("new_cause", incident, sentence + chain(incident.cause.upstream))
            if before.closed is None and not incident.running:
                last = max(incident.exposures, key=lambda own: (own.ended, own.until))
                trail = self._trail(last.values)
                later = trail[row_after(trail, last.until) :]
                rates = rate_of(later.failed[later.inside]), rate_of(later.failed)
                blamed = int((later.inside & later.failed & ~later.counted).sum())
                self.change(incident, closed=self.end, shifting=False)
                self.announce("cause_gone", incident, words.gone(incident, last, *rates, blamed))

    def _dated_afresh(self, incident: Incident, exposure: Exposure) -> Exposure | None:
        """None where the look-back has lost its start, or a later exposure of its values would be taken for its own."""
        later = (own for own in incident.exposures if own.number > exposure.number)
        if not self._is_whole(exposure) or not all(distinct(own.values, exposure.values) for own in later):
            return None
        trail, earlier = (
            self._trail(exposure.values, but=exposure),
            self._earlier(exposure.values, incident.names, exposure),
        )
        return begun(trail, exposure.values, self.end, earlier, whole=WHOLE[incident.cause.evidence])

    def _follow_stock(self) -> None:
        for incident in [*self.open, *self.over]:
            if incident.closed and any(not own.names.isdisjoint(incident.names) for own in self.open):
                continue
            for old in incident.exposures:
                if (new := stock.as_built_in(old, self.trails, self.end)) is not old:
                    self._put(self.change(incident, closed=None), new)
                    if old.ended != self.end:
                        self._news.setdefault(incident.id, set()).add(old.number)

    def _follow(self, incident: Incident, exposure: Exposure) -> None:
        if exposure.ended and not exposure.fixing:
            return
        trail = self._trail(exposure.values, but=exposure)
        if not exposure.ended:
            earlier = self._earlier(exposure.values, incident.names, before=exposure)
            exposure = followed(exposure, trail, self.end, earlier, WHOLE[incident.cause.evidence])
        if exposure.fix and exposure.fix.fixed_at < (exposure.since or exposure.fix.fixed_at) and not exposure.fixing:
            exposure = fixes.undone(exposure.fix, exposure, trail) if self._is_whole(exposure) else exposure
        if exposure.fixing:
            exposure = fixes.checked(exposure, trail, self.end)
            if exposure.fixes[-1].state == "reopened" and not exposure.ended:
                self._news.setdefault(incident.id, set()).add(exposure.number)
        self._put(incident, exposure)

    def _try_return(self, incident: Incident, exposure: Exposure) -> None:
        """While its end lies in the look-back, or its fix is remembered. Later, the search must find it."""
        rows, time = self.trails.order(exposure.values[0].feature)
        if exposure.absence and exposure.until and len(rows):
            recent = exposure.fixes or time[0].item() <= exposure.until.replace(tzinfo=None)
            running = any(self._overlapping(own, exposure.values) for own in self.open)
            if recent and not running and exposure.values[0].feature not in self.trails.data.defining:
                self._admit(_finding(incident.cause), exposure.values, tries=1)

    def _try_other_levels(self, incident: Incident) -> None:
        """The search is slow to name a second carrier beside one that has long been bad."""
        first, *partners = incident.exposures[-1].values if incident.exposures else incident.cause.conditions
        data = self.trails.data
        if not first.levels or incident.cause.evidence != "strong" or first.feature not in data.features:
            return
        column = data.features[first.feature]
        failures = as_labels(column[data.failed]).value_counts().head(SUSPECTS)
        for level in sorted(failures.index[failures > 2]):
            values = (replace(first, levels=(level,)), *partners)
            if not any(self._overlapping(own, values) for own in self.open):
                self._admit(_finding(incident.cause), values, tries=column.nunique())

    def _admit(self, finding: Finding, values: Values, tries: int) -> None:
        names = names_of(values).union(finding.features)
        if self._is_muted(values, names):
            return
        earlier, trail = self._earlier(values, names), self._trail(values)
        exposure = begun(trail, values, self.end, earlier, tries=tries, whole=WHOLE[finding.evidence])
        if exposure is None or (not self.open and _strength(exposure) < SHOWN_ALONE):
            return  # no other cause hides it, and yet its own counts show nothing
        last = max(earlier, key=lambda own: own.until or self.end, default=None)
        if last and last.fix and last.fix.state == "verified":
            exposure = fixes.undone(last.fix, exposure, trail)
        home = self._home(finding, exposure, last)
        self._begun.append((home.id, self._add(home, exposure)))

    def _date_again(self, incident: Incident, number: int) -> None:
        """Of carriers that went bad together, the first was dated while the others still counted as good."""
        [old] = [own for own in incident.exposures if own.number == number]
        trail, earlier = self._trail(old.values, but=old), self._earlier(old.values, incident.names, before=old)
        if new := begun(trail, old.values, self.end, earlier, whole=WHOLE[incident.cause.evidence]):
            self._put(incident, replace(new, number=number, found=old.found, fixes=old.fixes))

    def _home(self, finding: Finding, exposure: Exposure, last: Exposure | None) -> Incident:
        """The feature's open incident; else the one whose fix it undoes, or that was withdrawn; else a new one."""
        homes = self._about(finding)
        homes += [own for own in self.over if exposure.fixes and last in own.exposures]
        homes += [own for own in self.incidents.values() if self._found_again(own, exposure)]
        if homes:
            return homes[0]
        cause = account(self.trails, [exposure], finding.features, finding.evidence)
        assert cause is not None
        cause = replace(cause, upstream=self._upstream(cause.conditions))
        code, feature = self.trails.data.code, finding.features[0]
        name = blake2s(f"{code}\n{feature}\n{self.end.timestamp()}".encode(), digest_size=6).hexdigest()
        while name in self.incidents:  # a window may end twice at one time
            name = blake2s(name.encode(), digest_size=6).hexdigest()
        self.incidents[name] = Incident(
            id=name, code=code, feature=feature, cause=cause, exposures=(), opened=self.end, alerted=self.end
        )
        return self.incidents[name]

    def _add(self, incident: Incident, exposure: Exposure) -> int:
        incident = self.incidents[incident.id]
        again = self._found_again(incident, exposure)
        number = again.number if again else len(incident.exposures) + len(incident.withdrawn) + 1
        withdrawn = tuple(own for own in incident.withdrawn if own is not again)
        self.change(incident, opened=min(incident.opened, self.end), closed=None, withdrawn=withdrawn)
        self._put(incident, replace(exposure, number=number, found=min(again.found, self.end) if again else self.end))
        if not (incident.running and _in_chain(exposure.values, incident.cause.upstream)):  # else it has been told
            self._news.setdefault(incident.id, set()).add(number)
        return number

    def _revise(self, incident: Incident, old: Exposure, values: Values) -> None:
        """Takes other limits, or a twin's, where they fit the exposure's own span better."""
        if values == old.conditions or old.limit or old.fixing or old.found == self.end:
            return
        trails = [self.trails.of(own) for own in (values, old.conditions, old.alerted_as)]
        new, known, alerted = (trail[row_at(trail, old.onset) :] for trail in trails)
        if concurrent(new) * new.run <= concurrent(known) * known.run:
            return
        revised = replace(old, conditions=values, effect=new.effect())
        if new.inside.sum() <= LARGE_CHANGE * alerted.inside.sum():
            self._put(incident, revised)
        else:
            self._put(incident, replace(old, until=self.end, hold_until=self.end, ended=self.end))
            self._add(incident, replace(revised, alerted_as=values, fixes=()))

    def _put(self, incident: Incident, exposure: Exposure) -> None:
        exposures = {own.number: own for own in (*self.incidents[incident.id].exposures, exposure)}
        self.change(incident, exposures=tuple(exposures.values()))

    def _recounted(self, incident: Incident) -> Incident:
        """An account of what is over stays as it is once the look-back has lost any of its parts."""
        features, evidence = incident.cause.features, incident.cause.evidence
        changed = incident.closed is None and not incident.running
        for own in incident.exposures:
            if own.ended in (None, self.end) or self._is_whole(own):
                trail = self._trail(own.values, but=own)
                if own.ended in (None, self.end):
                    station = self.trails.parts.stations.get(own.values[0].feature, own.station)
                    own = replace(with_margins(own, self.trails, trail), station=station)
                if cause := account(self.trails, [own], features, evidence, incident.exposures):
                    own = replace(own, exposed=cause.exposed, others=cause.others, sentence=cause.sentence)
                self._put(incident, own)
        incident = self.incidents[incident.id]
        told, upstream = incident.running or incident.exposures, incident.cause.upstream
        behind = {link.features[0] for link in links(upstream)}
        told = [own for own in told if own.values[0].feature not in behind] or told
        if incident.running or changed or all(map(self._is_whole, told)):
            until = None if incident.running else max(own.until or self.end for own in told)
            if told[-1].values[0].feature in behind:  # only a root is left
                features, upstream = (told[-1].values[0].feature,), ()
            cause = account(self.trails, told, features, evidence, incident.exposures)
            cause = cause or replace(incident.cause, until=until)
            return self.change(incident, cause=replace(cause, upstream=upstream))
        return incident

    def _trail(self, values: Values, but: Exposure | None = None) -> Trail:
        """While bad values go with another cause, their parts fail more even if they do nothing themselves."""
        chains = [own.cause.upstream for own in self.open if values[0].feature in own.cause.features]
        exposures = (own for incident in [*self.open, *self.over] for own in incident.exposures)
        # A root works through the nearer cause, so it takes none of that one's failures away.
        exposures = (own for own in exposures if not any(_in_chain(own.values, drivers) for drivers in chains))
        others = [
            own
            for own in exposures
            if own != but and (distinct(own.values, values) or names_of(own.values).isdisjoint(names_of(values)))
        ]
        return self.trails.of(values, others)

    def _earlier(self, values: Values, names: set[str], before: Exposure | None = None) -> list[Exposure]:
        """The exposures that are over and may be of the same cause. The evidence starts afresh after them."""
        return [
            own
            for incident in [*self.open, *self.over]
            if not _involved(incident).isdisjoint(names)
            for own in incident.exposures
            if own.absence and not distinct(own.values, values) and (before is None or _precedes(own, before))
        ]

    def _is_whole(self, exposure: Exposure) -> bool:
        _, time = self.trails.order(exposure.values[0].feature)
        return len(time) > 0 and time[0].item() <= (exposure.onset or exposure.held_from).replace(tzinfo=None)

    def _is_muted(self, values: Values, names: set[str]) -> bool:
        """What was rejected stays in the search, lest a relative get the credit. So is its partner in a pair."""
        return any(
            incident.dismissed == "feature" or not all(distinct(own.values, values) for own in incident.exposures)
            for incident in self.incidents.values()
            if incident.dismissed in ("feature", "values") and not incident.names.isdisjoint(names)
        )

    def _about(self, finding: Finding) -> list[Incident]:
        """The open incidents that it may belong to, those of its own feature first."""
        found = (own for own in self.open if self._is_about(finding, own))
        return sorted(found, key=lambda own: own.feature != finding.features[0])

    def _is_about(self, finding: Finding, incident: Incident) -> bool:
        """The two features of a pair are one incident, and so are the links of a chain."""
        named = names_of(finding.conditions).union(finding.features)
        if incident.feature in named or not _involved(incident).isdisjoint(finding.features):
            return True
        if any(_in_chain(values, incident.cause.upstream) for values in split(finding.conditions)):
            return True
        if any(_in_chain(own.values, self._upstream(finding.conditions)) for own in incident.running):
            return True
        one, other = (exposed(self.trails.data.features, c) for c in (finding.conditions, incident.cause.conditions))
        return same_parts(one, other)

    def _upstream(self, values: Values) -> tuple[Driver, ...]:
        if values not in self._drivers:
            self._drivers[values] = drivers_of(self.trails.data, values)
        return self._drivers[values]

    def _overlapping(self, incident: Incident, values: Values) -> Exposure | None:
        """The running exposure that these values are another account of."""
        features = self.trails.parts.features
        for own in (own for own in incident.running if not distinct(own.values, values)):
            if _in_chain(values, incident.cause.upstream) and own.values[0].feature != values[0].feature:
                continue  # it does harm of its own too, so it needs an exposure of its own
            one, other = exposed(features, values), exposed(features, own.values)
            related = not _involved(incident).isdisjoint(names_of(values))
            if own.values == values or ((one & other).any() if related else same_parts(one, other)):
                return own
        return None

    def _found_again(self, incident: Incident, exposure: Exposure) -> Exposure | None:
        """The withdrawn exposure of the same values and time."""
        if _involved(incident).isdisjoint(names_of(exposure.values)):
            return None
        same = (own for own in incident.withdrawn if not distinct(own.values, exposure.values))
        first, last = exposure.hold_from, exposure.hold_until or self.end
        return next((own for own in same if first <= (own.until or own.found) and own.hold_from <= last), None)


def _involved(incident: Incident) -> set[str]:
    return names_of(incident.cause.conditions) | incident.names


def _in_chain(values: Values, drivers: tuple[Driver, ...]) -> bool:
    pieces = (piece for link in links(drivers) for piece in split(link.conditions))
    return any(piece[0].feature == values[0].feature and not distinct(piece, values) for piece in pieces)


def _precedes(one: Exposure, other: Exposure) -> bool:
    return one.found < other.found or (one.until or one.found) < other.hold_from


def _finding(cause: Cause) -> Finding:
    return Finding(cause.features, cause.evidence, cause.conditions, (0, 0))


def _strength(exposure: Exposure) -> float:
    own, others = exposure.exposed, exposure.others
    return float(difference(own.failed, own.parts, others.failed, others.parts))

"""One code's incidents through one window: which end, which go on, and which are new."""

from dataclasses import replace as copy_with
from datetime import datetime
from hashlib import blake2s
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from analysis.causes import wording
from analysis.causes.conclusions import SHOWN_ALONE, Finding
from analysis.causes.course import BACK, LONGER, excess_shown
from analysis.causes.describe import describe, describe_span, time_of
from analysis.causes.exposure import exposed
from analysis.causes.rates import difference, rate_of, run_size
from analysis.findings import Cause, Condition, Event, EventKind
from analysis.incident import Incident
from analysis.parts.assembly import Parts
from analysis.parts.dataset import Dataset
from analysis.watch import fixes
from analysis.watch.trail import Trail, row_after, row_at, trail_of

SAME_PARTS = 0.5  # two accounts that share this much of their exposed parts are of one cause
SPREAD_FAILURES = 20
RETURN_COST = 5.0  # of evidence, for the choice of limits and start when a feature that was cleared is named again


class Ledger:
    """Holds the incidents while a window works on them, and collects its events."""

    def __init__(self, parts: Parts, data: Dataset, incidents: list[Incident], end: datetime):
        self.parts, self.data, self.end = parts, data, end
        self.incidents = {incident.id: incident for incident in incidents}
        self.events: list[Event] = []

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.incidents.values() if incident.closed is None]

    @property
    def over(self) -> list[Incident]:
        return [incident for incident in self.incidents.values() if incident.closed and not incident.dismissed]

    def trail(self, incident: Incident) -> Trail:
        return trail_of(self.parts, self.data, _clearest(incident))

    def change(self, incident: Incident, **changes: object) -> Incident:
        changed = self.incidents[incident.id] = replace(incident, **changes)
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
        """Closes what the parts show to be over, and follows up fixes. No search is needed for that."""
        for incident in [*self.open, *(old for old in self.over if old.fix and old.fix.state != "reopened")]:
            if incident.feature in self.data.defining:
                self.change(incident, closed=incident.closed or self.end, dismissed=True, shifting=False)
                continue
            trail = self.trail(incident)
            end = None if incident.closed else self._end(incident, trail)
            if end and not incident.fix and len(self.data.failed) - end[0] <= LONGER * self._longest_lull(incident):
                end = None  # what comes with each batch of a variant would alert with each
            if incident.fix and incident.fix.state != "reopened":
                fix = fixes.checked(incident.fix, trail, gone=bool(end or incident.closed))
                incident = self.change(incident, fix=fix)
                if fix.state == "reopened":
                    self._reopen(incident, fix.fixed_at, fix.sentence)
                elif fix.state == "verified" and not incident.closed:
                    self._close(incident, end[0] if end else row_after(self.data, fix.fixed_at), fix.sentence)
            elif end:
                self._close(incident, *end)

    def unexplained(self) -> np.ndarray:
        """The rows to search: all but those that a cause which is over was to blame for."""
        keep = np.ones(len(self.data.failed), dtype=bool)
        for incident in self.over:
            if incident.closed and (stop := row_after(self.data, incident.closed)):
                trail = self.trail(incident)
                keep[trail.rows[trail.inside & (trail.rows < stop)]] = False
        return np.flatnonzero(keep)

    def take(self, findings: list[Finding], doubt: float) -> None:
        """Gives each finding to the open incident that it is about, or to a new one."""
        waiting = self.open
        for finding in findings:
            if incident := next((known for known in self.open if self._is_about(finding, known)), None):
                if incident in waiting:
                    waiting.remove(incident)
                    self._renew(incident, finding)
            else:
                self._admit(finding, doubt)
        for incident in waiting:
            self._renew(incident, None)

    def _is_about(self, finding: Finding, incident: Incident) -> bool:
        """The two features of a pair are one incident."""
        named = _names(finding.conditions).union(finding.features)
        if incident.feature in named or not _involved(incident.cause).isdisjoint(finding.features):
            return True
        one, other = (exposed(self.data.features, c) for c in (finding.conditions, incident.cause.conditions))
        return bool((one & other).sum() > SAME_PARTS * (one | other).sum())

    def _first_row(self, features: tuple[str, ...]) -> int:
        """Where the evidence on these features starts afresh."""
        ends = [old.closed for old in self.over if old.closed and not _involved(old.cause).isdisjoint(features)]
        return row_after(self.data, max(ends)) if ends else 0

    def _admit(self, finding: Finding, doubt: float) -> None:
        first = self._first_row(finding.features)
        if first >= len(self.data.failed):
            return
        cause = describe(self.data, finding, first)
        if not self.open and _strength(cause) < SHOWN_ALONE:
            return  # no other cause hides it, and yet its own counts show nothing
        if first:
            witnesses = run_size(self.data.failed[first:] & exposed(self.data.features, cause.conditions)[first:])
            if _strength(cause) / witnesses < RETURN_COST - np.log(doubt):
                return
        name = f"{self.data.code}\n{finding.features[0]}\n{self.end.timestamp()}"
        incident = Incident(
            id=blake2s(name.encode(), digest_size=6).hexdigest(),
            code=self.data.code,
            feature=finding.features[0],
            cause=cause,
            opened=self.end,
            alerted=self.end,
            clearest=_bare(cause),
        )
        self.incidents[incident.id] = incident
        self.announce("new_cause", incident, cause.sentence)
        if cause.until:  # it came and went between two windows, and its parts may still need holding
            trail = self.trail(incident)
            stop = row_at(self.data, cause.until)
            self._close(incident, stop, _absence(trail, int(np.searchsorted(trail.rows, stop))))

    def _renew(self, incident: Incident, finding: Finding | None) -> None:
        """A cause stays open until it is shown to be over, whether or not each search finds it again."""
        old, parts = incident.cause, len(self.data.failed)
        known = _finding(old, (row_at(self.data, old.since), parts))
        fixing = incident.fix is not None and incident.fix.state == "waiting"
        if finding is None or fixing or (old.evidence, finding.evidence) == ("strong", "time-linked"):
            finding = known
        elif finding.features[0] == old.features[0] and (levels := old.conditions[0].levels):
            own = finding.conditions[0]
            if own.levels and not set(levels).intersection(own.levels):
                both = replace(own, levels=tuple(sorted({*levels, *own.levels})))
                finding = copy_with(finding, conditions=(both, *finding.conditions[1:]))
        first = self._first_row(finding.features)
        if not self._describable(finding) or max(first, known.seen[0]) >= parts:
            return
        cause = describe(self.data, finding, first)
        if cause.until:
            cause = describe_span(self.data, finding, (row_at(self.data, cause.since), parts))
        proven = (old.evidence, cause.evidence) == ("time-linked", "strong")
        clearer = not fixing and (proven or _strength(cause) >= _strength(_clearest(incident)))
        incident = self.change(incident, cause=cause, clearest=_bare(cause) if clearer else incident.clearest)
        told = incident.told_levels or old.conditions[0].levels
        spread = not fixing and cause.features[0] == old.features[0] and self._has_spread(cause, told)
        if spread:
            incident = self.change(incident, opened=self.end)  # an alert is known by this time, so it is sent again
        if proven or spread:
            told = tuple(sorted({*told, *cause.conditions[0].levels}))
            self.announce("new_cause", self.change(incident, alerted=self.end, told_levels=told), cause.sentence)
        else:
            self.change(incident, told_levels=told)

    def _has_spread(self, cause: Cause, told: tuple[str, ...]) -> bool:
        """Whether levels that no alert has named now make as much scrap as those that one has."""
        own = cause.conditions[0]
        if not told or not (new := tuple(level for level in own.levels if level not in told)):
            return False
        fresh, known = (exposed(self.data.features, [replace(own, levels=levels)]) for levels in (new, told))
        newest = np.flatnonzero(self.data.failed & (fresh | known))[-SPREAD_FAILURES:]
        return bool(len(newest) == SPREAD_FAILURES and fresh[newest].mean() >= 0.5)

    def _longest_lull(self, incident: Incident) -> int:
        """In parts, the longest that the same cause was away, if it has come back more than once."""
        levels = set(incident.cause.conditions[0].levels)
        spells = [
            old.cause
            for old in sorted(self.over, key=lambda old: old.opened)
            if old.feature == incident.feature and (not levels or levels & set(old.cause.conditions[0].levels))
        ]
        pairs = pairwise([*spells, incident.cause] if len(spells) > 1 else [])
        return max((row_at(self.data, b.since) - row_at(self.data, a.until) for a, b in pairs), default=0)

    def _end(self, incident: Incident, trail: Trail) -> tuple[int, str] | None:
        """The row from which the cause is absent, and how that shows."""
        since, names = _clearest(incident).since, _names(incident.cause.conditions)
        if (row := trail.ended(since)) is not None:
            return trail.rows[row], _absence(trail, row)
        # While it goes with another cause, its parts fail more even if it does nothing itself.
        others = [other for other in self.open if names.isdisjoint(_names(other.cause.conditions))]
        if not others:
            return None
        blamed = np.any([exposed(self.parts.features, other.cause.conditions) for other in others], axis=0)
        spared, shared = (trail.where(own[self.data.rows[trail.rows]]) for own in (~blamed, blamed))
        if not spared.inside.any() or (row := spared.ended(since)) is None:
            return None
        later = shared.rows >= spared.rows[row]
        if excess_shown(shared.inside[later], shared.failed[later]) > BACK:
            return None
        return spared.rows[row], f"{_absence(spared, row)}, apart from {' and '.join(o.feature for o in others)}"

    def _close(self, incident: Incident, stop: int, why: str) -> None:
        clearest, cause = _clearest(incident), incident.cause
        span = (row_at(self.data, clearest.since), int(stop))
        if span[0] < span[1] and self._describable(finding := _finding(clearest, span)):
            cause = describe_span(self.data, finding, span)
        until = time_of(self.data, stop) if stop < len(self.data.failed) else self.end
        incident = self.change(incident, cause=replace(cause, until=until), closed=self.end, shifting=False)
        self.announce("cause_gone", incident, f"{wording.bad_values(clearest.conditions)} is gone. {why}")

    def _reopen(self, incident: Incident, fixed_at: datetime, why: str) -> None:
        if incident.closed and any(set(other.cause.features) & set(incident.cause.features) for other in self.open):
            return  # a later incident has this feature now
        cause, rows = incident.cause, (row_after(self.data, fixed_at), len(self.data.failed))
        if self._describable(finding := _finding(_clearest(incident), rows)):
            cause = describe(self.data, finding, rows[0])
        cause = replace(cause, until=None)
        incident = self.change(incident, cause=cause, clearest=_bare(cause), closed=None, alerted=self.end)
        self.announce("new_cause", incident, f"{wording.bad_values(cause.conditions)} is back. {why}")

    def _describable(self, finding: Finding) -> bool:
        return all(name in self.data.features for condition in finding.conditions for name in condition.columns)


def _names(conditions: tuple[Condition, ...]) -> set[str]:
    return {name for condition in conditions for name in condition.features}


def _clearest(incident: Incident) -> Cause:
    return incident.clearest or incident.cause


def _involved(cause: Cause) -> set[str]:
    return _names(cause.conditions).union(cause.features)


def _bare(cause: Cause) -> Cause:
    return replace(cause, profile=(), timeline=())


def _finding(cause: Cause, seen: tuple[int, int]) -> Finding:
    return Finding(cause.features, cause.evidence, cause.conditions, seen)


def _strength(cause: Cause) -> float:
    return float(difference(cause.exposed.failed, cause.exposed.parts, cause.others.failed, cause.others.parts))


def _absence(trail: Trail, row: int) -> str:
    inside, failed = trail.inside[row:], trail.failed[row:]
    before = f"against {wording.counts(trail.effect.exposed)} of the exposed parts before"
    if inside.sum() > len(inside) * trail.effect.exposure / 4:
        return f"Since it ended, {wording.counts(rate_of(failed[inside]))} exposed parts failed, {before}"
    share = f"only {inside.sum():,}" if inside.any() else "none"
    return f"Of the last {len(inside):,} parts, {share} had it and {wording.counts(rate_of(failed))} failed, {before}"

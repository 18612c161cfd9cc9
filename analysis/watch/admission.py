"""Where a finding belongs: to a running exposure, to a new exposure of a known incident, or to a new incident."""

from hashlib import blake2s

from msgspec.structs import replace

from analysis.causes.course import concurrent
from analysis.causes.exposure import exposed
from analysis.causes.finding import Finding
from analysis.causes.upstream import links
from analysis.causes.values import distinct, names_of, split
from analysis.incident import Exposure, Incident, Values
from analysis.watch import fixes
from analysis.watch.account import account
from analysis.watch.exposures import begun
from analysis.watch.ledger import Ledger, in_chain, involves
from analysis.watch.trail import row_at

LARGE_CHANGE = 4  # bad values that take in this many times the parts that their alert named are a new alert


def take(ledger: Ledger, finding: Finding) -> None:
    """Gives each level or tail of a finding to the running exposure that it is about, or to a new one."""
    if not (pieces := [values for values in split(finding.conditions) if not _is_muted(ledger, finding, values)]):
        return
    known = _incident_of(ledger, finding)
    if known and not any(finding.features[0] in own.features for own in links(known.cause.upstream)):
        proven = (known.cause.evidence, finding.evidence) == ("time-linked", "strong")
        # In the window of an alert, a pair's second feature would else be told as a twin of the first.
        if proven or (known.cause.evidence == finding.evidence and known.id not in ledger.news):
            ledger.change(known, cause=replace(known.cause, features=finding.features, evidence=finding.evidence))
        if proven:
            ledger.alert(known)
    for values in pieces:
        if known and (same := overlapping(ledger, ledger.incidents[known.id], values)):
            _revise(ledger, known, same, values)
        else:
            # The search vouches for a finding, but not for each level that it adds to a known one.
            admit(ledger, finding, values, tries=int(known is not None and known.opened < ledger.end))


def admit(ledger: Ledger, finding: Finding, values: Values, tries: int) -> None:
    """Begins an exposure of these values, if the parts show one."""
    if _is_muted(ledger, finding, values):
        return
    earlier, trail = ledger.earlier(values, names_of(values).union(finding.features)), ledger.trail(values)
    if (exposure := begun(trail, values, ledger.end, earlier, tries)) is None:
        return
    # Its home is the feature's open incident; else the one whose fix it undoes, or that was withdrawn; else a new one.
    home = _incident_of(ledger, finding)
    last = max(earlier, key=lambda own: own.until or ledger.end, default=None)
    if last and last.fix and last.fix.state == "verified":
        exposure = fixes.undone(last.fix, exposure, trail)
        home = home or next((own for own in ledger.over if last in own.exposures), None)
    home = home or next((own for own in ledger.incidents.values() if _withdrawn(ledger, own, exposure)), None)
    home = home or _opened(ledger, finding, exposure)
    ledger.found.append((home.id, _add(ledger, home, exposure)))


def overlapping(ledger: Ledger, incident: Incident, values: Values) -> Exposure | None:
    """The running exposure that these values are another account of."""
    features = ledger.trails.parts.features
    # A root that does harm of its own needs an exposure of its own.
    is_root = in_chain(values, incident.cause.upstream)
    for own in (own for own in incident.running if not distinct(own.values, values)):
        related = own.values[0].feature == values[0].feature or (involves(incident, names_of(values)) and not is_root)
        if own.values == values or (related and (exposed(features, values) & exposed(features, own.values)).any()):
            return own
    return None


def _incident_of(ledger: Ledger, finding: Finding) -> Incident | None:
    """Twins, the two features of a pair, and the links of a chain are one open incident."""
    if not _naming(ledger, finding):
        ledger.trace()  # it may be a root that has only just begun
    running = ((incident, own.values) for incident in ledger.open for own in incident.running)
    driving = (incident for incident, values in running if in_chain(values, ledger.upstream(finding.conditions)))
    return _naming(ledger, finding) or next(driving, None)


def _naming(ledger: Ledger, finding: Finding) -> Incident | None:
    """The one that has it in its cause or its chain; of several, that of its own feature."""
    names, pieces = names_of(finding.conditions).union(finding.features), split(finding.conditions)
    found = [
        own for own in ledger.open if involves(own, names) or any(in_chain(one, own.cause.upstream) for one in pieces)
    ]
    return min(found, key=lambda own: own.feature != finding.features[0], default=None)


def _is_muted(ledger: Ledger, finding: Finding, values: Values) -> bool:
    """What was rejected stays in the search, lest a relative get the credit. So is its partner in a pair."""
    names = names_of(values).union(finding.features)
    return any(
        incident.dismissed == "feature" or not all(distinct(own.values, values) for own in incident.exposures)
        for incident in ledger.incidents.values()
        if incident.dismissed in ("feature", "values") and not incident.names.isdisjoint(names)
    )


def _withdrawn(ledger: Ledger, incident: Incident, exposure: Exposure) -> Exposure | None:
    """The withdrawn exposure of the same values and time."""
    if not involves(incident, names_of(exposure.values)):
        return None
    same = (own for own in incident.withdrawn if not distinct(own.values, exposure.values))
    first, last = exposure.hold_from, exposure.hold_until or ledger.end
    return next((own for own in same if first <= (own.until or own.found) and own.hold_from <= last), None)


def _opened(ledger: Ledger, finding: Finding, exposure: Exposure) -> Incident:
    cause = account(ledger.trails, [exposure], finding.features, finding.evidence)
    assert cause is not None
    cause = replace(cause, upstream=ledger.upstream(cause.conditions))
    code, feature, end = ledger.trails.data.code, finding.features[0], ledger.end
    name = blake2s(f"{code}\n{feature}\n{end.timestamp()}".encode(), digest_size=6).hexdigest()
    while name in ledger.incidents:  # a window may end twice at one time
        name = blake2s(name.encode(), digest_size=6).hexdigest()
    ledger.incidents[name] = Incident(
        id=name, code=code, feature=feature, cause=cause, exposures=(), opened=end, alerted=end
    )
    return ledger.incidents[name]


def _add(ledger: Ledger, incident: Incident, exposure: Exposure) -> int:
    incident, end = ledger.incidents[incident.id], ledger.end
    again = _withdrawn(ledger, incident, exposure)
    number = again.number if again else len(incident.exposures) + len(incident.withdrawn) + 1
    withdrawn = tuple(own for own in incident.withdrawn if own is not again)
    ledger.change(incident, opened=min(incident.opened, end), closed=None, withdrawn=withdrawn)
    ledger.put(incident, replace(exposure, number=number, found=min(again.found, end) if again else end))
    if not (incident.running and in_chain(exposure.values, incident.told_links)):
        ledger.alert(incident, number)
    return number


def _revise(ledger: Ledger, incident: Incident, old: Exposure, values: Values) -> None:
    """Takes other limits, or a twin's, where they fit the exposure's own span better."""
    # Within one search, a lesser finding must not narrow the bad values of the one before it.
    if values == old.conditions or old.limit or old.fixing or old.found == ledger.end:
        return
    trails = [ledger.trails.of(own) for own in (values, old.conditions, old.alerted_as)]
    new, known, alerted = (trail[row_at(trail, old.onset) :] for trail in trails)
    if concurrent(new) * new.run <= concurrent(known) * known.run:
        return
    revised = replace(old, conditions=values, effect=new.effect())
    if new.inside.sum() <= LARGE_CHANGE * alerted.inside.sum():
        ledger.put(incident, revised)
    else:
        ledger.put(incident, replace(old, until=ledger.end, hold_until=ledger.end, ended=ledger.end))
        _add(ledger, incident, replace(revised, alerted_as=values, fixes=()))

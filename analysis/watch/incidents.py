"""One code's incidents before the search and after it: which exposures end, which go on, and whom to tell."""

from collections.abc import Iterator

from msgspec.structs import replace

from analysis.causes.finding import Finding
from analysis.causes.rates import rate_of
from analysis.causes.upstream import links
from analysis.causes.values import distinct, split
from analysis.causes.wording import chain
from analysis.incident import Exposure, Incident, Values
from analysis.parts.assembly import as_labels
from analysis.watch import fixes, stock, words
from analysis.watch.account import account
from analysis.watch.admission import admit, overlapping
from analysis.watch.exposures import followed, with_margins
from analysis.watch.ledger import Ledger, in_chain
from analysis.watch.trail import Trails, row_after

SUSPECTS = 20  # levels, with the most failures, that are tested beside a bad one


def review(ledger: Ledger) -> None:
    """All that needs no search: ends, fixes, returns, and other levels of a feature that has a bad one."""
    trails = ledger.trails
    for incident in ledger.open:
        for exposure in (own for own in incident.running if own.absence):
            ledger.put(incident, stock.as_made(exposure, _dated_again(ledger, incident, exposure), ledger.end))
        if incident.feature in trails.data.defining:
            ledger.change(incident, closed=ledger.end, dismissed="limits", shifting=False)
    for incident in ledger.open:
        for values, tries in _other_levels(trails, incident):
            _suspect(ledger, incident, values, tries)
    for incident, exposure in ledger.exposures:
        _follow(ledger, incident, exposure)
    # The search is slower to see a return, but it alone looks once the end has left the look-back.
    for incident, exposure in ledger.exposures:
        if exposure.absence and exposure.until and trails.reach(exposure.values, exposure.until):
            _suspect(ledger, incident, exposure.values, tries=1)


def settle(ledger: Ledger, last_mark: int) -> None:
    """Counts each incident anew, closes those with no exposure left, and raises the events."""
    # Of carriers that went bad together, the first was dated while the others still counted as good.
    for name, number in ledger.found:
        incident = ledger.incidents[name]
        [old] = [own for own in incident.exposures if own.number == number]
        if new := ledger.dated_afresh(incident, old):
            ledger.put(incident, replace(new, number=number, found=old.found, fixes=old.fixes))
    _follow_stock(ledger)
    for incident in [*ledger.open, *ledger.over]:
        incident = _recounted(ledger, incident)
        if (news := ledger.news.get(incident.id)) is not None:
            ledger.change(incident, alerted=ledger.end, answered_mark=max(last_mark, incident.answered_mark))
            told = [
                words.news(own) for own in incident.exposures if own.number in news and incident.opened < ledger.end
            ]
            sentence = "; ".join(told) or incident.cause.sentence
            ledger.announce("new_cause", incident, sentence + chain(incident.cause.upstream))
        if incident.closed is None and not incident.running:
            _close(ledger, incident)


def tell_roots(ledger: Ledger) -> None:
    """Each link of a chain is told once: by an alert or a warning of this window, or else by an event of its own."""
    alerted = {event.incident for event in ledger.events}
    for incident in ledger.open:
        told, now = incident.told_links, links(incident.cause.upstream)
        if new := [link for link in now if not all(in_chain(values, told) for values in split(link.conditions))]:
            ledger.change(incident, told_links=(*told, *new))
            if incident.id not in alerted:
                ledger.announce("new_root", incident, words.traced(incident, new))


def _other_levels(trails: Trails, incident: Incident) -> Iterator[tuple[Values, int]]:
    """Each with the number of levels. The search is slow to name a second carrier beside one that has long been bad."""
    (first, *partners), data = incident.exposures[-1].values, trails.data
    if first.levels and incident.cause.evidence == "strong" and first.feature in data.features:
        column = data.features[first.feature]
        failures = as_labels(column[data.failed]).value_counts().head(SUSPECTS)
        for level in sorted(failures.index[failures > 2]):
            yield (replace(first, levels=(level,)), *partners), column.nunique()


def _suspect(ledger: Ledger, incident: Incident, values: Values, tries: int) -> None:
    """No search has vouched for these values, so they must prove themselves."""
    running = any(overlapping(ledger, own, values) for own in ledger.open)
    if not running and values[0].feature not in ledger.trails.data.defining:
        cause = incident.cause
        admit(ledger, Finding(cause.features, cause.evidence, cause.conditions, (0, 0)), values, tries)


def _follow(ledger: Ledger, incident: Incident, exposure: Exposure) -> None:
    if exposure.ended and not exposure.fixing:
        return
    trail = ledger.trail(exposure.values, but=exposure)
    if not exposure.ended:
        earlier = ledger.earlier(exposure.values, incident.names, before=exposure)
        exposure = followed(exposure, trail, ledger.end, earlier)
    if (fix := exposure.fix) and not exposure.fixing and fix.fixed_at < (exposure.since or fix.fixed_at):
        exposure = fixes.undone(fix, exposure, trail) if ledger.trails.has_all(exposure) else exposure
    if exposure.fixing:
        exposure = fixes.checked(exposure, trail, ledger.end)
        if exposure.fixes[-1].state == "reopened" and not exposure.ended:
            ledger.alert(incident, exposure.number)
    ledger.put(incident, exposure)


def _dated_again(ledger: Ledger, incident: Incident, exposure: Exposure) -> Exposure | None:
    """None where the look-back has lost its start, or a later exposure of its values would be taken for its own."""
    later = (own for own in incident.exposures if own.number > exposure.number)
    alone = all(distinct(own.values, exposure.values) for own in later)
    return ledger.dated_afresh(incident, exposure) if alone and ledger.trails.has_all(exposure) else None


def _follow_stock(ledger: Ledger) -> None:
    for incident in [*ledger.open, *ledger.over]:
        if incident.closed and any(not own.names.isdisjoint(incident.names) for own in ledger.open):
            continue  # a feature has one open incident
        for old in incident.exposures:
            if (new := stock.as_built_in(old, ledger.trails, ledger.end)) is not old:
                ledger.put(ledger.change(incident, closed=None), new)
                if old.ended != ledger.end:
                    ledger.alert(incident, old.number)


def _recounted(ledger: Ledger, incident: Incident) -> Incident:
    """An account of what is over stays as it is once the look-back has lost any of its parts."""
    trails, features, evidence = ledger.trails, incident.cause.features, incident.cause.evidence
    for own in incident.exposures:
        if current := own.ended in (None, ledger.end):
            station = trails.parts.stations.get(own.values[0].feature, own.station)
            own = replace(with_margins(own, trails, ledger.trail(own.values, but=own)), station=station)
        if current or trails.has_all(own):
            if cause := account(trails, [own], features, evidence, incident.exposures):
                own = replace(own, exposed=cause.exposed, others=cause.others, sentence=cause.sentence)
            ledger.put(incident, own)
    incident = ledger.incidents[incident.id]
    told, upstream = incident.running or incident.exposures, incident.cause.upstream
    behind = {link.features[0] for link in links(upstream)}
    if nearest := [own for own in told if own.values[0].feature not in behind]:
        told = nearest
    else:  # only a root is left
        features, upstream = (told[-1].values[0].feature,), ()
    if incident.closed and not all(map(trails.has_all, told)):
        return incident
    until = None if incident.running else max(own.until or ledger.end for own in told)
    cause = account(trails, told, features, evidence, incident.exposures) or replace(incident.cause, until=until)
    return ledger.change(incident, cause=replace(cause, upstream=upstream))


def _close(ledger: Ledger, incident: Incident) -> None:
    last = max(incident.exposures, key=lambda own: (own.ended, own.until))
    trail = ledger.trail(last.values)
    later = trail[row_after(trail, last.until) :]
    rates = rate_of(later.failed[later.inside]), rate_of(later.failed)
    blamed = int((later.inside & later.failed & ~later.counted).sum())
    ledger.change(incident, closed=ledger.end, shifting=False)
    ledger.announce("cause_gone", incident, words.gone(incident, last, *rates, blamed))

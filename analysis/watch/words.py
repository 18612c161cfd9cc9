"""Incidents, fixes, marks and hold lists in words. The terminal, pages, events and the API all show these."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from analysis.causes.wording import bad_values, counts, percent
from analysis.findings import Driver, Rate
from analysis.incident import Action, Exposure, FixCheck, Incident, Mark, State, Values
from analysis.zones import moment

MOST_SPANS_NAMED = 3
NOT_CHECKED = "Not verified yet: the next window compares the parts before and after the fix"
STILL_BUILT_IN = "Not verified yet: components from before the fix are still being built in"
BUILT_IN_AGAIN = "The fix did not hold: components from before it are being built in again"
IN_STOCK, BUILT_IN, ELSEWHERE = "not built in", "built in", "built in elsewhere"  # the places of a held component
STATES: dict[State, str] = {
    "open": "open",
    "acknowledged": "acknowledged",
    "checking": "fix being checked",
    "returned": "back after a fix",
    "verified": "fix verified",
    "gone": "gone",
    "rejected": "rejected",
    "defining": "the check's own measurement",
}
ACTIONS: dict[Action, str] = {
    "acknowledge": "Acknowledged",
    "fixed": "Marked fixed",
    "reject": "Rejected",
    "defining": "Marked as the check's own measurement",
    "start": "Set the start",
    "limit": "Set the limit",
    "release": "Released parts",
    "restore": "Watched again",
    "undo": "Undid a mark",
}


def subject(exposures: Sequence[Exposure], values: Values) -> str:
    """`values` are those of all the exposures together."""
    if len({(one.onset, one.until) for one in exposures}) == 1:
        return bad_values(values) + _when(exposures[0])
    if len(exposures) <= MOST_SPANS_NAMED:
        return ", and ".join(bad_values(one.values) + _when(one) for one in exposures)
    return f"{bad_values(values)}, each in a span of its own"


def _when(exposure: Exposure) -> str:
    since, until = (time and moment(time) for time in (exposure.onset, exposure.until))
    if until:
        return f", from {since} until {until}" if since else f", until {until}"
    return f", since {since}" if since else ""


def news(exposure: Exposure) -> str:
    if exposure.fix is None or exposure.fix.state != "reopened":
        return exposure.sentence
    return f"{bad_values(exposure.values)} is back. {exposure.fix.sentence}"


def traced(incident: Incident, links: Sequence[Driver]) -> str:
    told = "; and ".join(f"{'to' if own.evidence == 'strong' else 'possibly to'} {own.sentence}" for own in links)
    return f"{bad_values(incident.cause.conditions)} is traced further back, {told}"


def withdrawn(incident: Incident) -> str:
    return f"{bad_values(incident.cause.conditions)} is withdrawn. Worked out again, the records no longer show it"


def gone(incident: Incident, last: Exposure, exposed: Rate, everything: Rate, blamed: int) -> str:
    """The rates are of the parts after the `last` exposure: those with its bad values, and all.

    `blamed` is how many of the former failed while they had another cause too.
    """
    before = f"against {counts(last.exposed)} of the exposed parts before"
    if last.fix and last.fix.state == "verified":
        why = last.fix.sentence
    elif last.absence == "harmless":
        why = f"Since it ended, {counts(exposed)} exposed parts failed, {before}"
        why += f"; {blamed:,} of the {exposed.failed:,} had another cause too" * bool(blamed)
    else:
        share = f"only {exposed.parts:,}" if exposed.parts else "none"
        why = f"Of the last {everything.parts:,} parts, {share} had it and {counts(everything)} failed, {before}"
    return f"{bad_values(incident.cause.conditions)} is gone. {why}"


def shifting(incident: Incident, recent: Rate, usual: Rate, failing: Rate) -> str:
    return (
        f"more parts have {bad_values(incident.cause.conditions)}: {counts(recent)} of the newest, against "
        f"{percent(usual.share)} before; {percent(failing.share)} of such parts have failed with code {incident.code}"
    )


def fix_harmless(fix: FixCheck) -> str:
    return f"Verified: {_compared(fix)}"


def fix_rare(fix: FixCheck, everything: Rate) -> str:
    exposed = f"only {fix.after.parts:,} of {everything.parts:,} parts have" if fix.after.parts else "no part has"
    return f"Verified: {exposed} been exposed since, and {counts(everything)} of all parts failed"


def fix_waiting(fix: FixCheck) -> str:
    return f"Not verified yet: {_compared(fix)}; about {fix.parts_needed:,} more parts should tell"


def fix_unseen(everything: Rate) -> str:
    return f"Not verified yet: the bad values no longer show, but {counts(everything)} of all parts failed"


def fix_failed(fix: FixCheck) -> str:
    return f"The fix did not hold: {_compared(fix)}"


def fix_undone(after: Rate, since: datetime) -> str:
    return f"The fix did not hold: {counts(after)} exposed parts failed since {moment(since)}"


def _compared(fix: FixCheck) -> str:
    return f"{counts(fix.after)} exposed parts failed since, against {counts(fix.before)} before"


def hold_reasons(values: Values) -> tuple[str, str, str, str, str]:
    """For a part near the limit, before the onset, after the end, after a fix, and plainly exposed."""
    bad = bad_values(values)
    margins = f"{bad}, in the margin before its onset", f"{bad}, in the margin after its end"
    return f"near the limit of {bad}", *margins, f"{bad}, after it was marked fixed", bad


def hold_list(incident: Incident, held: int, released: int) -> str:
    if not held and not released:
        return "No parts are listed yet"
    told = f"{_parts(held)} on hold" + (f", {released:,} released" if released else "")
    return f"{told}; the list grows while the cause is open" if incident.closed is None else told


def held_components(counts: Mapping[tuple[str, str], int]) -> str:
    """`counts` is by line and place."""
    told = [
        f"{count:,} component{'s' * (count != 1)} of line {line} that {'is' if count == 1 else 'are'} {where}"
        for (line, place), count in sorted(counts.items(), key=lambda own: (own[0][1] != IN_STOCK, own[0][0]))
        if count and (where := {IN_STOCK: "not yet built in", ELSEWHERE: "built in elsewhere"}.get(place))
    ]
    return ", and ".join(told)


def left_in_stock(counts: Mapping[tuple[str, str], int]) -> str:
    """For a cause that is gone only because such components are not being built in."""
    return (told := held_components(counts)) and f"The cause still applies to {told}"


def both_lists(parts: int, components: Mapping[tuple[str, str], int]) -> str:
    built = f"Hold {_parts(parts)} with such components"
    return (
        f"{built}, and {stock}" if (stock := held_components(components)) else f"{built}; none is known to be in stock"
    )


def hold_span(exposure: Exposure, closed: datetime | None) -> str:
    place = f" at {exposure.station.removesuffix('/')}" if exposure.station else ""
    until = f"until {moment(end)}" if (end := exposure.hold_until or closed) else "on"
    return f"The hold list takes parts{place} from {moment(exposure.held_from)} {until}"


def touched(incident: Incident, listed: int, in_span: int) -> str:
    title = f"Code {incident.code}, {bad_values(incident.cause.conditions)}, found {moment(incident.opened)}"
    return f"{title} ({STATES[incident.state]}): {in_span:,} of the {_parts(listed)} on its hold list lie in that span"


def mark(mark: Mark, incident: Incident, released: int, undone: Mark | None) -> str:
    about = [own for own in incident.exposures if own.number in mark.exposures]
    named = f" for {', '.join(dict.fromkeys(bad_values(own.conditions) for own in about))}" * bool(about)
    action, which = ACTIONS[mark.action], named * (len(incident.exposures) > 1)
    if mark.action == "release":
        return f"Released {_parts(released)}"
    if mark.action == "limit":
        sides = {"below": mark.below, "above": mark.above}
        return f"{action}: " + " and ".join(f"{side} {at:.10g}" for side, at in sides.items() if at is not None)
    if undone:
        return f"Undid “{ACTIONS[undone.action]}”"
    if mark.at:
        return f"{action}{which}, {'as of' if mark.action == 'fixed' else 'to'} {moment(mark.at)}"
    return f"{action} all values of {incident.feature}" if mark.whole_feature else action + which


def _parts(count: int) -> str:
    return f"{count:,} part{'s' * (count != 1)}"

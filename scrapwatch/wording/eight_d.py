"""An incident in the terms of an 8D report. Everything is from what was stored for it, so it matches its page."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from analysis.causes.wording import bad_values, percent
from analysis.findings import Rate
from analysis.incident import Incident
from analysis.vocabulary import listed
from analysis.watch.words import STATES
from analysis.zones import moment


class Answer(NamedTuple):
    question: str
    it_is: str
    it_is_not: str


def problem(line: str, incident: Incident, checked_at: str | None, other_codes: Sequence[str]) -> list[Answer]:
    """`other_codes` are the line's codes of which this feature is no known cause."""
    cause = incident.cause
    stations = list(dict.fromkeys(own.station for own in incident.exposures if own.station))
    places = [
        f"Line {line}",
        *[f"recorded at {listed(stations)}"] * bool(stations),
        *[f"checked at {checked_at}"] * bool(checked_at),
    ]
    others = f"No such cause was found for {listed(other_codes, 'or', most=8)}." if other_codes else "–"
    spared = [own.label for own in cause.profile if not own.exposed] if cause.conditions[0].levels else []
    named = f" ({listed(spared, most=10)})" if spared and len(cause.conditions) == 1 else ""
    return [
        Answer("What", f"Parts fail with code {incident.code}.", others),
        Answer("Where", f"{', '.join(places)}.", "–"),
        Answer(
            "Which parts",
            f"{bad_values(cause.conditions)}: {_failed(cause.exposed.failed, cause.exposed.parts)}.",
            f"The others{named}: {_failed(cause.others.failed, cause.others.parts)}.",
        ),
        Answer("When", " ".join(_spans(incident)), _before(incident)),
        Answer("How much", f"{percent(cause.scrap_share)} of this code's scrap in that time.", "–"),
    ]


def proof(incident: Incident) -> list[str]:
    several = len(incident.exposures) > 1
    checks = [
        f"Fix of {moment(fix.fixed_at)}{f' for {bad_values(own.values)}' * several}. {fix.sentence}"
        for own in incident.exposures
        for fix in own.fixes
    ]
    if incident.state == "gone" and incident.fix and incident.fix.state == "reopened":
        checks.append("The cause ended later, by a change that nobody marked as a fix")
    state = f"{STATES[incident.state]}{f', since {moment(incident.closed)}' if incident.closed else ''}"
    return [*(checks or ["No fix has been marked, so none has been checked"]), f"The incident's state: {state}"]


def _spans(incident: Incident) -> Iterator[str]:
    for own in incident.exposures:
        name = f"{bad_values(own.values)}: from" if len(incident.exposures) > 1 else "From"
        end = f" until {moment(own.until)}" if own.until else "" if incident.closed else ", and still going on"
        yield f"{name} {moment(own.onset) if own.onset else 'the first parts that were searched'}{end}."


def _before(incident: Incident) -> str:
    """From the whole periods of its chart that lie before the first onset."""
    onsets, periods = [own.onset for own in incident.exposures], incident.cause.timeline
    if None in onsets or not onsets:
        return "–"
    onset = min(filter(None, onsets))
    earlier = [own for own, later in pairwise(periods) if later.start <= onset]
    if not earlier:
        return "–"
    span = f"From {moment(earlier[0].start)} until {moment(periods[len(earlier)].start)}"
    if not any(own.exposed.parts for own in earlier):
        return f"{span}, no part had these values, and {_summed([own.others for own in earlier])}."
    return f"{span}, of the parts with these values {_summed([own.exposed for own in earlier])}."


def _summed(rates: Sequence[Rate]) -> str:
    return _failed(sum(own.failed for own in rates), sum(own.parts for own in rates))


def _failed(failed: int, parts: int) -> str:
    return f"{failed:,} of {parts:,} failed ({percent(failed / max(parts, 1))})"

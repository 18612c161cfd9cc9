"""Exposures in numbers and words, counted from the parts that lie in them."""

from collections.abc import Sequence

from msgspec.structs import replace

from analysis.causes.describe import Words, cause_of, time_of
from analysis.causes.finding import Finding
from analysis.causes.values import joined
from analysis.columns import moments
from analysis.findings import Cause, Evidence
from analysis.incident import Exposure
from analysis.watch import words
from analysis.watch.trail import Trails, between
from analysis.zones import moment


def account(
    trails: Trails,
    exposures: Sequence[Exposure],
    features: tuple[str, ...],
    evidence: Evidence,
    known: Sequence[Exposure] = (),
) -> Cause | None:
    """None where the window holds none of their parts. `known` may hold other exposures of the feature."""
    values = joined([own.values for own in exposures])
    view = trails.view(values)
    own = trails.covered(exposures)[view.rows]
    if not own.any():
        return None
    since = None if None in (onsets := [one.onset for one in exposures]) else min(filter(None, onsets))
    until = None if None in (ends := [one.until for one in exposures]) else max(filter(None, ends))
    span = between(moments(view.time), since, until) | own
    subject = words.subject(exposures, values)
    then = " in that time" if until else " since then" if since else ""
    starts = [one.onset or (until and one.held_from) for one in exposures]
    if any(start and start < time_of(view, 0) for start in starts):
        subject, then = f"{subject}, counting the parts from {moment(time_of(view, 0))} on", " in those parts"
    beside = [one.values for one in known if one not in exposures and (trails.covered([one])[view.rows] & span).any()]
    finding = Finding(features, evidence, values, (0, len(own)))
    cause = cause_of(view, finding, own, span, Words(subject, span, then), beside)
    return replace(cause, since=since, until=until)

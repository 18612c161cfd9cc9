"""One error code through one window."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import msgspec
import numpy as np

from analysis.causes.components import findings_in_own_time
from analysis.causes.course import WALD_BOUND
from analysis.causes.defects import FEW_FAILURES, defect_of
from analysis.causes.observations import observations_of
from analysis.causes.wording import chain
from analysis.findings import Event
from analysis.incident import CodeWatch, Incident
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.dataset import Dataset
from analysis.watch import words
from analysis.watch.admission import take
from analysis.watch.budget import alpha_per_look, alphas_of
from analysis.watch.incidents import review, settle, tell_roots
from analysis.watch.ledger import Ledger
from analysis.watch.rankings import with_ranking
from analysis.watch.ranks import tell_overtaking
from analysis.watch.rises import calm, rise_of
from analysis.watch.trail import Trails, row_after

ANSWERS_KEPT = timedelta(hours=4)  # where nothing is new, so that a line's many rare codes cost little
DEFINING_KEPT = timedelta(days=7)  # a check's limits do not show in every window, and it stays the check's own


@dataclass(frozen=True)
class Look:
    """What is the same for all codes of a window."""

    parts: Parts
    start: datetime | None
    end: datetime
    options: Options
    every: timedelta
    ranking_age: timedelta | None
    codes: int  # that share the budget
    last_mark: int


def advance_code(
    look: Look, data: Dataset, state: CodeWatch | None, incidents: list[Incident]
) -> tuple[CodeWatch, list[Incident], list[Event]]:
    state = state or CodeWatch(defect=defect_of(data, (), (), None))
    marked = {name for incident in incidents if incident.dismissed == "defining" for name in incident.names}
    state, events = _with_defining(look, data, state, marked)
    data = _set_apart(data, {*(state.seen_defining or ()), *marked})
    if not len(data.failed):
        return state, incidents, events
    budget = look.options.false_alerts_per_month / look.codes
    alpha = alpha_per_look(data, look.every, budget)

    searched, observations = data.with_clock(look.parts), state.defect.observations
    ledger = Ledger(Trails(look.parts, searched, look.start), incidents, look.end)
    review(ledger)
    basis = _basis(data, ledger)
    stale = state.traced_at is None or not state.traced_at < look.end < state.traced_at + ANSWERS_KEPT
    if stale or basis != state.searched_on:
        standing = [known.cause.conditions[0] for known in ledger.open if known.cause.evidence == "strong"]
        alphas = alphas_of(data, alpha, budget)
        for finding in findings_in_own_time(searched.take(ledger.unexplained()), alphas, standing):
            take(ledger, finding)
    # These only inform, and change slowly. News of a cause renews them at once.
    if stale or ledger.news:
        ledger.trace()
        told = {name for incident in ledger.incidents.values() for name in incident.names}
        observations = observations_of(searched.take(ledger.unexplained()), [own.cause for own in ledger.open], told)
        state = msgspec.structs.replace(state, traced_at=look.end)
    settle(ledger, look.last_mark)
    _warn_of_shifts(ledger, alpha)
    tell_roots(ledger)
    overtaken = tell_overtaking(ledger, state.rank_shift_at, alpha)

    scrap = rise_of(data.failed, alpha, risen=state.jumped)
    state = msgspec.structs.replace(
        state,
        defect=defect_of(
            data, [incident.cause for incident in ledger.open], state.defect.leads, state.defect.method, observations
        ),
        recent=scrap.recent,
        usual=scrap.usual,
        jumped=scrap.risen,
        rank_shift_at=look.end if overtaken else state.rank_shift_at,
        searched_on=basis,
    )
    incidents = list(ledger.incidents.values())
    state, shifts = with_ranking(
        state, data, incidents, look.options, end=look.end, age=look.ranking_age, codes=look.codes
    )
    return state, incidents, events + ledger.events + shifts


def counted(data: Dataset, state: CodeWatch | None) -> CodeWatch:
    """All that is done for a code with too few failures to search."""
    leads, method = (state.defect.leads, state.defect.method) if state else ((), None)
    defect, scrap = defect_of(data, (), leads, method), calm(data.failed)
    state = state or CodeWatch(defect=defect)
    return msgspec.structs.replace(state, defect=defect, recent=scrap.recent, usual=scrap.usual, jumped=False)


def _with_defining(look: Look, data: Dataset, state: CodeWatch, marked: set[str]) -> tuple[CodeWatch, list[Event]]:
    failures = np.flatnonzero(data.failed)
    if state.seen_defining is None and not data.defining and len(failures) < FEW_FAILURES:
        return state, []
    new = tuple(name for name in data.defining if name not in {*(state.seen_defining or ()), *marked})
    # What a watch learns of a check on starting is no news, unless the line long ran without the code.
    sudden = len(failures) > 0 and failures[0] * len(failures) > FEW_FAILURES * (len(data.failed) - failures[0])
    events = []
    if new and data.code not in look.options.defining and (state.seen_defining is not None or sudden):
        follows = {name for entry in data.left_out for name in entry.features}
        what = "{} is now set apart as following from" if follows.issuperset(new) else "limits on {} now decide"
        sentence = f"{what.format(' and '.join(new))} code {data.code}; the search goes on upstream"
        events.append(Event(time=look.end, event="new_defining", code=data.code, features=new, sentence=sentence))
    # Settings have the last word, also over what earlier windows made of a feature.
    lately = {
        name: time
        for name, time in state.defining_at.items()
        if look.end - time < DEFINING_KEPT and name not in look.options.upstream
        if data.code not in look.options.defining
    }
    seen = lately | dict.fromkeys(data.defining, look.end)
    return msgspec.structs.replace(state, seen_defining=tuple(sorted(seen)), defining_at=seen), events


def _set_apart(data: Dataset, defining: set[str]) -> Dataset:
    names = sorted(defining.intersection(data.features))
    if not names:
        return data
    return replace(data, features=data.features.without(names), defining=tuple(sorted({*data.defining, *names})))


def _basis(data: Dataset, ledger: Ledger) -> str:
    """A failed part's values count too, since a component's records may come after its verdict."""
    failures = np.flatnonzero(data.failed)
    values, newest = data.features.take(failures).count().sum(), data.time.take(failures).max()
    running = [own.ended is None for incident in ledger.incidents.values() for own in incident.exposures]
    return f"{len(failures)} {newest} {values} {len(ledger.open)} {sum(running)} {len(running)}"


def _warn_of_shifts(ledger: Ledger, alpha: float) -> None:
    """Also for a cause that ended because its values became rare: they may still do harm."""
    active = {name for incident in ledger.open for name in incident.names}
    dormant = {old.feature: old for old in ledger.over if active.isdisjoint(old.names)}
    for old in ledger.over:
        if old.shifting and dormant.get(old.feature) is not old:
            ledger.change(old, shifting=False)  # a later incident speaks for it
    for incident in [*ledger.open, *dormant.values()]:
        cause = incident.cause
        harmless = cause.conditions[0].levels or incident.exposures[-1].absence != "rare"
        if cause.evidence != "strong" or (incident.closed and harmless):
            continue
        trail = ledger.trails.of(cause.conditions)
        trail = trail[row_after(trail, cause.until) :]
        if incident.closed and trail.hurting(incident.exposures[-1].effect).sum() < -WALD_BOUND:
            ledger.change(incident, shifting=False)  # the values have been back, and did no harm
            continue
        rise = rise_of(trail.inside[trail.read], alpha, risen=incident.shifting)
        # A cause that was found because its values moved has just said so.
        if rise.risen and not incident.shifting and incident.alerted != ledger.end:
            ledger.trace()  # what moves them is often a new root
            sentence = words.shifting(incident, rise.recent, rise.usual, cause.exposed)
            ledger.announce("feature_shift", incident, sentence + chain(ledger.incidents[incident.id].cause.upstream))
        ledger.change(incident, shifting=rise.risen)

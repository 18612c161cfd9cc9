"""One error code through one window."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import msgspec
import numpy as np

from analysis.causes import wording
from analysis.causes.conclusions import Finding, findings_of
from analysis.causes.report import FEW_FAILURES, defect_of
from analysis.findings import Event, Lead
from analysis.incident import CodeWatch, Incident
from analysis.options import Options
from analysis.parts.assembly import Parts
from analysis.parts.dataset import Dataset
from analysis.ranking.leads import rank_leads
from analysis.watch.budget import chance_per_look, doubt_of
from analysis.watch.incidents import Ledger
from analysis.watch.ranks import overtaking
from analysis.watch.rises import calm, rise_of
from analysis.watch.trail import row_at

SEARCH_KEPT = timedelta(hours=2)  # without a new failure, so that a line's many rare codes cost little
DORMANT = 0.25  # the share of its exposure that is left of a cause whose values moved away
DEFINING_KEPT = timedelta(days=7)  # a check's limits do not show in every window, and it stays the check's own


@dataclass(frozen=True)
class Look:
    """What is the same for all codes of a window."""

    parts: Parts
    end: datetime
    options: Options
    every: timedelta
    ranking_age: timedelta | None
    codes: int  # that share the budget


def advance_code(
    look: Look, data: Dataset, state: CodeWatch | None, incidents: list[Incident]
) -> tuple[CodeWatch, list[Incident], list[Event]]:
    state = state or CodeWatch(defect=defect_of(data, (), (), None))
    state, events = _with_defining(look, data, state)
    data = _set_apart(data, {*(state.seen_defining or ()), *state.marked_defining})
    if not len(data.failed):
        return state, incidents, events
    chance = chance_per_look(data, look.every, look.options.false_alerts_per_month, look.codes)

    ledger = Ledger(look.parts, data, incidents, look.end)
    ledger.review()
    basis = _basis(data, ledger)
    lately = state.searched_at is not None and state.searched_at < look.end < state.searched_at + SEARCH_KEPT
    findings = []
    if basis != state.searched_on or not lately:
        findings = _search(ledger, chance)
        state = msgspec.structs.replace(state, searched_at=look.end, searched_on=basis)
    ledger.take([finding for finding in findings if not _rejected(finding, state)], chance)
    _warn_of_shifts(ledger, chance)
    established = [(known, ledger.trail(known)) for known in ledger.open if known.opened < look.end]
    if shift := overtaking(data, established, state.rank_shift_at, chance):
        ledger.announce("rank_shift", shift.riser, shift.sentence)

    leads, method, ranked_at = _ranking(look, data, state)
    scrap = rise_of(data.failed, chance, risen=state.jumped)
    state = msgspec.structs.replace(
        state,
        defect=defect_of(data, [incident.cause for incident in ledger.open], leads, method),
        ranked_at=ranked_at,
        recent=scrap.recent,
        usual=scrap.usual,
        jumped=scrap.risen,
        rank_shift_at=look.end if shift else state.rank_shift_at,
    )
    return state, list(ledger.incidents.values()), events + ledger.events


def counted(data: Dataset, state: CodeWatch | None) -> CodeWatch:
    """All that is done for a code with too few failures to search."""
    leads, method = (state.defect.leads, state.defect.method) if state else ((), None)
    defect, scrap = defect_of(data, (), leads, method), calm(data.failed)
    state = state or CodeWatch(defect=defect)
    return msgspec.structs.replace(state, defect=defect, recent=scrap.recent, usual=scrap.usual, jumped=False)


def _rows(data: Dataset, rows: np.ndarray) -> Dataset:
    if len(rows) == len(data.failed):
        return data
    time, features = (table.take(rows).reset_index(drop=True) for table in (data.time, data.features))
    return replace(data, rows=data.rows[rows], time=time, features=features, failed=data.failed[rows])


def _with_defining(look: Look, data: Dataset, state: CodeWatch) -> tuple[CodeWatch, list[Event]]:
    failures = np.flatnonzero(data.failed)
    if state.seen_defining is None and not data.defining and len(failures) < FEW_FAILURES:
        return state, []
    new = tuple(name for name in data.defining if name not in {*(state.seen_defining or ()), *state.marked_defining})
    # What a watch learns of a check on starting is no news, unless the line long ran without the code.
    sudden = len(failures) > 0 and failures[0] * len(failures) > FEW_FAILURES * (len(data.failed) - failures[0])
    events = []
    if new and data.code not in look.options.defining and (state.seen_defining is not None or sudden):
        sentence = f"limits on {' and '.join(new)} now decide code {data.code}; the search goes on upstream"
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
    return replace(data, features=data.features.drop(columns=names), defining=tuple(sorted({*data.defining, *names})))


def _basis(data: Dataset, ledger: Ledger) -> str:
    newest = data.time[data.failed].max()
    return f"{data.failed.sum()} {newest} {data.features.shape[1]} {len(ledger.open)} {len(ledger.over)}"


def _search(ledger: Ledger, chance: float) -> list[Finding]:
    """Searches the unexplained rows, and answers in the rows of all the data."""
    data, rows = ledger.data, ledger.unexplained()
    standing = [known.cause.conditions[0] for known in ledger.open if known.cause.evidence == "strong"]
    edges = np.r_[0, rows[1:], len(data.failed)]
    return [
        replace(finding, seen=(int(edges[finding.seen[0]]), int(edges[finding.seen[1]])))
        for finding in findings_of(_rows(data, rows), doubt_of(data, chance), standing)
    ]


def _rejected(finding: Finding, state: CodeWatch) -> bool:
    """A rejected feature stays in the search, lest a relative get the credit. Its partner in a pair is rejected too."""
    names = {*finding.features, *(name for condition in finding.conditions for name in condition.features)}
    return not names.isdisjoint(state.rejected)


def _warn_of_shifts(ledger: Ledger, chance: float) -> None:
    """Also for a cause that ended because its values left the bad range: nothing says that they now do no harm."""
    active = {name for incident in ledger.open for name in incident.cause.features}
    dormant = {old.feature: old for old in ledger.over if active.isdisjoint(old.cause.features)}
    for old in ledger.over:
        if old.shifting and dormant.get(old.feature) is not old:
            ledger.change(old, shifting=False)  # a later incident speaks for it
    for incident in [*ledger.open, *dormant.values()]:
        if incident.cause.evidence != "strong" or (incident.closed and incident.cause.conditions[0].levels):
            continue
        trail = ledger.trail(incident)
        inside = trail.inside[trail.rows >= row_at(ledger.data, incident.cause.until)]
        rise = rise_of(inside, chance, risen=incident.shifting)
        if incident.closed and rise.usual.share > DORMANT * trail.effect.exposure:
            rise = replace(rise, risen=False)
        # A cause that was found because its values moved has just said so.
        if rise.risen and not incident.shifting and incident.alerted != ledger.end:
            sentence = (
                f"more parts have {wording.bad_values((incident.clearest or incident.cause).conditions)}: "
                f"{wording.counts(rise.recent)} of the newest, against {wording.percent(rise.usual.share)} before; "
                f"{wording.percent(incident.cause.exposed.share)} of such parts have failed with code {incident.code}"
            )
            ledger.announce("feature_shift", incident, sentence)
        ledger.change(incident, shifting=rise.risen)


def _ranking(look: Look, data: Dataset, state: CodeWatch) -> tuple[tuple[Lead, ...], str | None, datetime | None]:
    last = state.defect
    outdated = state.ranked_at is None or not set(data.defining).isdisjoint(last.ranking)
    if look.ranking_age is not None:
        due = outdated or (state.ranked_at is not None and look.end - state.ranked_at >= look.ranking_age)
        if due and (leads := rank_leads(data, look.options.method)):
            return leads, look.options.method, look.end
    return last.leads, last.method, state.ranked_at

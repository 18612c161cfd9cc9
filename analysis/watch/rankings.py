"""Ranks a code again when it has something new, and tells when its importances have moved."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np
from msgspec.structs import replace

from analysis.columns import numbers
from analysis.findings import Event, Lead
from analysis.incident import CodeWatch, Incident
from analysis.options import Options
from analysis.parts.dataset import Dataset
from analysis.ranking.drop_column import gains_of
from analysis.ranking.importance_shift import FEWEST_FAILURES, Shift, comes_in_spells, shifts_of
from analysis.ranking.leads import leads_of, ranking_sample
from analysis.ranking.methods import load
from analysis.ranking.sample import sample_rows
from analysis.watch.budget import alpha_for
from analysis.zones import moment

NEW_SHARE = 0.1  # of a code's failures; fewer new ones, or fewer than their square root, hardly move a ranking
NEW_FAILURES_WAIT = timedelta(hours=12)  # at most


def with_ranking(
    state: CodeWatch,
    data: Dataset,
    incidents: Iterable[Incident],
    options: Options,
    *,
    end: datetime,
    age: timedelta | None,
    codes: int,
) -> tuple[CodeWatch, list[Event]]:
    """`state` has this window's causes and the last ranking. `age` is the least between two, or None for no ranking.

    `codes` share the budget of false shifts.
    """
    if age is None or not _is_due(state, data, options, end, age) or (sample := ranking_sample(data)) is None:
        return state, []

    time = data.time.iloc[rows := sample_rows(data.failed)]
    names = [sample.names[columns[0]] for columns in sample.groups]

    def in_spells(group: int) -> bool:
        return comes_in_spells(numbers(data.features[names[group]], rows))

    # A change is told once, be it as a shift or as a cause that began or ended. The next must show in later parts.
    told = [state.importance_shift_at, *(own.closed or (own.cause.since and own.opened) for own in incidents)]
    first = max((int(time.searchsorted(at, side="right")) for at in told if at), default=0)
    testable = state.ranked_at is not None and sample.failed[first:].sum() >= 2 * FEWEST_FAILURES
    gains = gains_of(sample) if testable else None
    shared = gains.importances(len(sample.groups)) if gains and options.method == "drop-column" else None
    leads = leads_of(sample, load(options.method)(sample) if shared is None else shared)

    events = []
    if gains and testable and state.ranked_at:
        alpha = alpha_for(end - state.ranked_at, options.false_shifts_per_month / codes)
        if alpha > 0 and (shifts := shifts_of(gains, first, alpha, in_spells)):
            lead_of = {name: lead for lead in leads for name in lead.features}
            moved = [(lead_of[names[own.group]], own) for own in shifts]
            events.append(_event(data.code, moved, time.iloc[shifts[0].split], end))
    ranking = tuple(name for lead in leads for name in lead.features)
    return replace(
        state,
        defect=replace(state.defect, leads=leads, ranking=ranking, method=options.method),
        ranked_at=end,
        ranked_failures=state.defect.failed,
        ranked_causes=len(state.defect.causes),
        importance_shift_at=end if events else state.importance_shift_at,
    ), events


def _is_due(state: CodeWatch, data: Dataset, options: Options, end: datetime, age: timedelta) -> bool:
    last = state.defect
    if state.ranked_at is None or last.method != options.method or not set(data.defining).isdisjoint(last.ranking):
        return True
    if end - state.ranked_at < age:
        return False
    # Failures that come late, or are corrected, show only in the count.
    new = max(int(np.sum(data.time[data.failed] > state.ranked_at)), last.failed - state.ranked_failures)
    changed = max(new, state.ranked_failures - last.failed)
    waited = new > 0 and end - state.ranked_at >= NEW_FAILURES_WAIT
    enough = changed > max(NEW_SHARE * state.ranked_failures, np.sqrt(state.ranked_failures))
    return waited or enough or len(last.causes) != state.ranked_causes


def _event(code: str, moved: list[tuple[Lead, Shift]], since: datetime, end: datetime) -> Event:
    moves = ", and that of ".join(f"{lead.features[0]} {_move(shift)}" for lead, shift in moved)
    sentence = f"since about {moment(since)}, the importance of {moves}: more than chance would move it"
    features = tuple(name for lead, _ in moved for name in lead.features)
    return Event(time=end, event="importance_shift", code=code, features=features, sentence=sentence)


def _move(shift: Shift) -> str:
    before, after = (
        np.format_float_positional(own, 2, fractional=False, trim="-") for own in (shift.before, shift.after)
    )
    return f"{'rose' if shift.after > shift.before else 'fell'} from {before} to {after}"

"""Results as the public types. Every field is named here, so no rename in the analysis reaches a program."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import asdict, replace

from analysis.causes.wording import bad_values
from analysis.findings import Cause, Condition, Defect, Driver, Observation, Rate, Status
from analysis.incident import CodeWatch, Exposure, FixCheck, Incident, standing
from analysis.watch import words
from scrapwatch.engine.rows import marks_from, rate_from
from scrapwatch.public import types
from storage.facts import Row
from storage.findings import StoredMark
from storage.holds import HoldGroup


def defect(line: str, own: Defect, causes: list[types.Cause], ranked_at: datetime | None = None) -> types.Defect:
    return types.Defect(
        line=line,
        code=own.code,
        status=own.status,
        station=own.station,
        failed=own.failed,
        passed=own.passed,
        defining=list(own.defining),
        causes=causes,
        ranking=list(own.ranking),
        leads=[types.Lead(features=list(lead.features), importance=lead.importance) for lead in own.leads],
        method=own.method,
        ranked_at=ranked_at,
        left_out=[types.LeftOut(features=list(entry.features), reason=entry.reason) for entry in own.left_out],
        observations=[
            types.Observation(features=list(one.features), sentence=one.sentence, reason=one.reason)
            for one in own.observations
        ],
        cluster=own.cluster,
    )


def watched_defect(line: str, watch: CodeWatch, incidents: Sequence[Incident]) -> types.Defect:
    """The status follows a mark at once. What was rejected still differs in its rates, and so is an observation."""
    own, causes = watch.defect, [open_cause(one) for one in incidents if one.closed is None]
    rejected = [one.cause for one in incidents if one.state == "rejected"]
    observations = (
        *(Observation(one.features, one.sentence, "it was rejected") for one in rejected),
        *own.observations,
    )
    status: Status = "nothing found" if own.status == "causes found" else own.status
    status = "causes found" if causes else "nothing proven" if observations else status
    return defect(line, replace(own, status=status, observations=observations), causes, watch.ranked_at)


def cause(own: Cause) -> types.Cause:
    return types.Cause(
        features=list(own.features),
        evidence=own.evidence,
        sentence=own.sentence,
        conditions=[_condition(condition) for condition in own.conditions],
        exposed=public_rate(own.exposed),
        others=public_rate(own.others),
        scrap_share=own.scrap_share,
        since=own.since,
        until=own.until,
        own_station=own.own_station,
        spells=own.spells,
        profile=[types.Bin(label=one.label, rate=public_rate(one.rate), exposed=one.exposed) for one in own.profile],
        timeline=[
            types.Period(start=one.start, exposed=public_rate(one.exposed), others=public_rate(one.others))
            for one in own.timeline
        ],
        upstream=[_driver(one) for one in own.upstream],
        overlap=own.overlap,
    )


def _driver(own: Driver) -> types.Driver:
    return types.Driver(
        features=list(own.features),
        evidence=own.evidence,
        sentence=own.sentence,
        conditions=[_condition(condition) for condition in own.conditions],
        exposed=public_rate(own.exposed),
        others=public_rate(own.others),
        upstream=[_driver(one) for one in own.upstream],
    )


def open_cause(own: Incident) -> types.Cause:
    fix, fixed = _fix(own.fix) if own.fix else None, own.state == "checking"
    return types.OpenCause(**asdict(cause(own.cause)), incident=own.id, opened=own.opened, fixed=fixed, fix=fix)


def incident(line: str, own: Incident, marks: Sequence[StoredMark], holds: Sequence[HoldGroup]) -> types.Incident:
    """`marks` and `holds` may hold those of other incidents too."""
    return types.Incident(
        line=line,
        id=own.id,
        code=own.code,
        feature=own.feature,
        state=own.state,
        opened=own.opened,
        alerted=own.alerted,
        closed=own.closed,
        dismissed=own.dismissed is not None,
        shifting=own.shifting,
        cause=cause(own.cause),
        exposures=[_exposure(exposure) for exposure in own.exposures],
        fix=_fix(own.fix) if own.fix else None,
        hold_list=_hold_list(own, [group for group in holds if group.incident == own.id]),
        marks=_marks(own, [mark for mark in marks if mark.incident == own.id]),
    )


def window(row: Row) -> types.Window:
    def rate(counts: Row | None) -> types.Rate | None:
        return public_rate(rate_from(counts)) if counts else None

    codes = [
        types.CodeCount(
            **{name: code[name] for name in ("code", "failed", "passed", "jumped")},
            recent=rate(code["recent"]),
            usual=rate(code["usual"]),
        )
        for code in row["codes"] or ()
    ]
    counts = {name: row[name] for name in ("line", "start", "records")}
    return types.Window(**counts, end=row["time"], first_pass=rate(row["first_pass"]), codes=codes)


def public_rate(own: Rate) -> types.Rate:
    return types.Rate(failed=own.failed, parts=own.parts, low=own.low, high=own.high)


def _condition(own: Condition) -> types.Condition:
    return types.Condition(
        feature=own.feature,
        levels=list(own.levels),
        below=own.below,
        above=own.above,
        recorded=own.recorded,
        minus=own.minus,
        times=own.times,
        by=own.by,
        usual=list(own.usual),
    )


def _fix(own: FixCheck) -> types.Fix:
    return types.Fix(
        mark=own.mark,
        fixed_at=own.fixed_at,
        state=own.state,
        before=public_rate(own.before),
        after=public_rate(own.after),
        parts_needed=own.parts_needed,
        sentence=own.sentence,
    )


def _exposure(own: Exposure) -> types.Exposure:
    return types.Exposure(
        number=own.number,
        values=bad_values(own.values),
        conditions=[_condition(condition) for condition in own.values],
        station=own.station or None,
        found=own.found,
        since=own.onset,
        until=own.until,
        hold_from=own.held_from,
        hold_until=own.hold_until,
        exposed=public_rate(own.exposed),
        others=public_rate(own.others),
        sentence=own.sentence,
        fixes=[_fix(fix) for fix in own.fixes],
    )


def _hold_list(own: Incident, groups: Sequence[HoldGroup]) -> types.HoldList:
    stock, groups = [one for one in groups if one.component_line], [one for one in groups if not one.component_line]
    held, released = sum(group.held for group in groups), sum(group.released for group in groups)
    places = Counter[tuple[str, str]]()
    for group in stock:
        places[group.component_line or "", group.place or ""] += group.held
    reasons = [
        types.HoldReason(**{name: getattr(group, name) for name in types.HoldReason.__struct_fields__})
        for group in groups
    ]
    return types.HoldList(
        held=held,
        released=released,
        reasons=reasons,
        sentence=words.hold_list(own, held, released),
        last_added=max((group.last_added for group in (*groups, *stock)), default=None),
        components_held=places.total(),
        components_released=sum(group.released for group in stock),
        components_sentence=f"Also on hold: {words.held_components(places)}" if places.total() else None,
    )


def _marks(own: Incident, stored: Sequence[StoredMark]) -> list[types.Mark]:
    marks = {mark.id: mark for mark in marks_from(stored)}
    kept = {mark.id for mark in standing(marks.values())}
    return [
        types.Mark(
            **mark._asdict(),
            undone=mark.id not in kept,
            sentence=words.mark(marks[mark.id], own, mark.released, marks.get(mark.undoes or 0)),
        )
        for mark in stored
    ]

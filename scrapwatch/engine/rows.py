"""The analysis's results as rows of the fact tables, and back. Every column is named here, so no rename reaches one."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import cast

import pandas as pd
import pyarrow as pa

from analysis.causes.rates import rate
from analysis.findings import Bin, Cause, Condition, Defect, Driver, Effect, Event, Period, Rate
from analysis.incident import Action, CodeWatch, Exposure, FixCheck, Incident, Mark, Values
from storage.facts import Row
from storage.findings import StoredMark


def rate_row(own: Rate | None) -> Row | None:
    return {"failed": own.failed, "parts": own.parts} if own else None


def rate_from(row: Row) -> Rate:
    return rate(row["failed"], row["parts"])


def _values_rows(values: Values) -> list[Row]:
    return [
        {
            "feature": own.feature,
            "levels": own.levels,
            "below": own.below,
            "above": own.above,
            "recorded": own.recorded,
            "minus": own.minus,
            "times": own.times,
            "by": own.by,
            "usual": [{"level": level, "median": median} for level, median in own.usual],
        }
        for own in values
    ]


def _values_from(rows: list[Row]) -> Values:
    return tuple(
        Condition(
            feature=row["feature"],
            levels=tuple(row["levels"]),
            below=row["below"],
            above=row["above"],
            recorded=row["recorded"],
            minus=row["minus"],
            times=row["times"],
            by=row["by"],
            usual=tuple((own["level"], own["median"]) for own in row["usual"]),
        )
        for row in rows
    )


def _driver_rows(drivers: Sequence[Driver], depth: int = 0) -> list[Row]:
    """Each is followed by those behind it, one step deeper."""
    rows = []
    for own in drivers:
        told = {"features": own.features, "evidence": own.evidence, "sentence": own.sentence}
        counts = {"exposed": rate_row(own.exposed), "others": rate_row(own.others)}
        rows.append({"depth": depth, **told, "conditions": _values_rows(own.conditions), **counts})
        rows += _driver_rows(own.upstream, depth + 1)
    return rows


def _drivers_from(rows: list[Row], depth: int = 0) -> tuple[Driver, ...]:
    """Takes its rows off the list."""
    drivers = []
    while rows and rows[0]["depth"] == depth:
        row = rows.pop(0)
        told = tuple(row["features"]), row["evidence"], row["sentence"], _values_from(row["conditions"])
        drivers.append(
            Driver(*told, rate_from(row["exposed"]), rate_from(row["others"]), _drivers_from(rows, depth + 1))
        )
    return tuple(drivers)


def code_row(state: CodeWatch) -> Row:
    defect = state.defect
    return {
        "code": defect.code,
        "station": defect.station,
        "status": defect.status,
        "failed": defect.failed,
        "passed": defect.passed,
        "recent": rate_row(state.recent),
        "usual": rate_row(state.usual),
        "jumped": state.jumped,
        "defining": defect.defining,
        "told_defining": state.seen_defining,
        "rank_shift_at": state.rank_shift_at,
        "importance_shift_at": state.importance_shift_at,
    }


def code_from(row: Row) -> CodeWatch:
    told, time = row["told_defining"], cast(datetime, row["time"])
    return CodeWatch(
        defect=Defect(
            code=row["code"],
            station=row["station"],
            status=row["status"],
            failed=row["failed"],
            passed=row["passed"],
            defining=tuple(row["defining"]),
        ),
        recent=row["recent"] and rate_from(row["recent"]),
        usual=row["usual"] and rate_from(row["usual"]),
        jumped=row["jumped"],
        seen_defining=None if told is None else tuple(told),
        defining_at=dict.fromkeys(told or (), time),
        rank_shift_at=row["rank_shift_at"],
        importance_shift_at=row["importance_shift_at"],
    )


def incident_row(incident: Incident) -> Row:
    """Without its charts."""
    cause = incident.cause
    return {
        "id": incident.id,
        "code": incident.code,
        "feature": incident.feature,
        "opened": incident.opened,
        "closed": incident.closed,
        "alerted": incident.alerted,
        "answered_mark": incident.answered_mark,
        "shifting": incident.shifting,
        "dismissed": incident.dismissed,
        "features": cause.features,
        "evidence": cause.evidence,
        "sentence": cause.sentence,
        "conditions": _values_rows(cause.conditions),
        "exposed": rate_row(cause.exposed),
        "others": rate_row(cause.others),
        "scrap_share": cause.scrap_share,
        "since": cause.since,
        "until": cause.until,
        "own_station": cause.own_station,
        "spells": cause.spells,
        "upstream": _driver_rows(cause.upstream),
        "profile": [],
        "timeline": [],
    }


def charts_row(cause: Cause) -> Row:
    return {
        "profile": [{"label": own.label, "rate": rate_row(own.rate), "exposed": own.exposed} for own in cause.profile],
        "timeline": [
            {"start": own.start, "exposed": rate_row(own.exposed), "others": rate_row(own.others)}
            for own in cause.timeline
        ],
    }


def incident_from(row: Row, exposures: Iterable[Exposure]) -> Incident:
    periods = ((own["start"], rate_from(own["exposed"]), rate_from(own["others"])) for own in row["timeline"])
    cause = Cause(
        features=tuple(row["features"]),
        evidence=row["evidence"],
        sentence=row["sentence"],
        conditions=_values_from(row["conditions"]),
        exposed=rate_from(row["exposed"]),
        others=rate_from(row["others"]),
        scrap_share=row["scrap_share"],
        since=row["since"],
        until=row["until"],
        own_station=row["own_station"],
        spells=row["spells"],
        upstream=_drivers_from(list(row["upstream"] or ())),
        profile=tuple(Bin(own["label"], rate_from(own["rate"]), own["exposed"]) for own in row["profile"]),
        timeline=tuple(Period(*own) for own in periods),
    )
    return Incident(
        id=row["id"],
        code=row["code"],
        feature=row["feature"],
        cause=cause,
        exposures=tuple(exposures),
        opened=row["opened"],
        closed=row["closed"],
        alerted=row["alerted"],
        answered_mark=row["answered_mark"],
        told_links=cause.upstream,
        shifting=row["shifting"],
        dismissed=row["dismissed"],
    )


def exposure_row(own: Exposure) -> Row:
    """What an engineer set is stored with the marks."""
    rates = {"exposed": rate_row(own.effect.exposed), "others": rate_row(own.effect.others)}
    return {
        "number": own.number,
        "station": own.station,
        "conditions": _values_rows(own.conditions),
        "alerted_as": _values_rows(own.alerted_as),
        "held_values": _values_rows(own.held_values),
        "found": own.found,
        "since": own.since,
        "until": own.until,
        "hold_from": own.hold_from,
        "hold_until": own.hold_until,
        "ended": own.ended,
        "absence": own.absence,
        "effect": rates | {"share": own.effect.share, "usual": own.effect.usual},
        "exposed": rate_row(own.exposed),
        "others": rate_row(own.others),
        "sentence": own.sentence,
        "fixes": [_fix_row(fix) for fix in own.fixes],
    }


def exposure_from(row: Row) -> Exposure:
    effect = row["effect"]
    return Exposure(
        number=row["number"],
        station=row["station"],
        conditions=_values_from(row["conditions"]),
        alerted_as=_values_from(row["alerted_as"]),
        held_values=_values_from(row["held_values"]),
        found=row["found"],
        since=row["since"],
        until=row["until"],
        hold_from=row["hold_from"],
        hold_until=row["hold_until"],
        ended=row["ended"],
        absence=row["absence"],
        effect=Effect(rate_from(effect["exposed"]), rate_from(effect["others"]), effect["share"], effect["usual"]),
        exposed=rate_from(row["exposed"]),
        others=rate_from(row["others"]),
        sentence=row["sentence"],
        fixes=tuple(_fix_from(fix) for fix in row["fixes"]),
    )


def _fix_row(fix: FixCheck) -> Row:
    return {
        "mark": fix.mark,
        "fixed_at": fix.fixed_at,
        "state": fix.state,
        "before": rate_row(fix.before),
        "after": rate_row(fix.after),
        "parts_needed": fix.parts_needed,
        "sentence": fix.sentence,
    }


def _fix_from(row: Row) -> FixCheck:
    return FixCheck(
        mark=row["mark"],
        fixed_at=row["fixed_at"],
        state=row["state"],
        before=rate_from(row["before"]),
        after=rate_from(row["after"]),
        parts_needed=row["parts_needed"],
        sentence=row["sentence"],
    )


def event_row(event: Event) -> Row:
    return {
        "time": event.time,
        "event": event.event,
        "code": event.code,
        "features": event.features,
        "evidence": event.evidence,
        "sentence": event.sentence,
        "incident": event.incident,
    }


def hold_rows(holds: pd.DataFrame) -> pa.Table:
    names = ("incident", "exposure", "part", "first_seen", "passed", "reason", "component_line", "place")
    return pa.table({name: holds[name] for name in names if name in holds})


def marks_from(marks: Sequence[StoredMark]) -> tuple[Mark, ...]:
    return tuple(
        Mark(
            id=own.id,
            incident=own.incident,
            action=cast(Action, own.action),
            line_time=own.line_time,
            exposures=tuple(own.exposures),
            at=own.at,
            below=own.below,
            above=own.above,
            whole_feature=own.whole_feature,
            undoes=own.undoes,
        )
        for own in marks
    )

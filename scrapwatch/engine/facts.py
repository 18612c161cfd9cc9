"""A line's report, as facts that are only added to and a cache of the rest. Everything here blocks.

A line has three cached reports. `progress` moves with each window. `report`, which alerts follow, moves only once the
line has caught up. `older` is where history that came late has got to.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace
from xxhash import xxh64_hexdigest

from analysis.findings import Event
from analysis.incident import Incident, Watch, remembered, standing
from analysis.parts.dataset import FEWEST_FAILURES
from analysis.watch import words
from analysis.watch.marks import with_marks
from scrapwatch.engine import rows
from scrapwatch.engine.line_report import Found, LineReport
from scrapwatch.engine.retelling import corrections
from storage import facts, findings, holds, records
from storage.database import Cursor, Database
from storage.dating import EARLIEST

Kind = Literal["progress", "report", "older"]
STORED_RANKS = 20
STORED_CODES = 50  # of a window, by failures, besides all that were searched


class Touched(NamedTuple):
    incident: Incident
    listed: int  # parts on its hold list
    in_span: int  # those of them that passed their exposure's station in the span
    sentence: str


class _Cached(msgspec.Struct):
    version: str
    report: msgspec.Raw


def load_report(database: Database, line: str, kind: Kind = "progress") -> LineReport:
    """Where the cache is of another version, the report holds the facts alone and is `bare`."""
    _, body = findings.load_states(database, kind, line).get(line, (0, "null"))
    with suppress(msgspec.DecodeError):
        if (cached := msgspec.json.decode(body, type=_Cached)).version == cache_version():
            return msgspec.json.decode(cached.report, type=LineReport)
    return LineReport() if kind == "older" else _from_facts(database, line, shown=kind == "report")


def taken_in(database: Database, kind: Kind = "report") -> dict[str, int]:
    """By line, the last arrival that this report has taken in."""
    return {line: seq for line, (seq, _) in findings.load_states(database, kind).items()}


def save_report(
    database: Database, line: str, before: LineReport, found: Found, through: int | None = None
) -> list[Event]:
    """Adds what a window found after `before`, and returns the events that were not raised before a rewind.

    With `through`, the last arrival that it took in, it becomes the report that is shown. Events commit with the state
    that raised them, so a crash neither loses nor repeats an alert.
    """
    with database.writing() as cursor:
        rewound = through is not None and facts.rewound_since_shown(cursor, line)
        news = _add(cursor, line, before, found, "step" if through is None else "shown")
        news += _retell(database, cursor, line, found.report) if rewound else []
        save_cache(cursor, line, "progress", found.report)
        if through is not None:
            save_cache(cursor, line, "report", found.report, through)
    return news


def show_report(database: Database, line: str, report: LineReport, through: int) -> None:
    """For one that no new window found."""
    with database.writing() as cursor:
        if facts.rewound_since_shown(cursor, line):
            _retell(database, cursor, line, report)
        save_cache(cursor, line, "progress", report)
        save_cache(cursor, line, "report", report, through)


def _retell(database: Database, cursor: Cursor, line: str, report: LineReport) -> list[Event]:
    events = list(corrections(load_report(database, line, "report"), report, findings.last_told(cursor, line)))
    save_events(cursor, line, events)
    return events


def save_older(
    database: Database,
    line: str,
    windows: Sequence[tuple[LineReport, Found]],
    older: LineReport,
    live: LineReport,
    seq: int,
) -> None:
    """Adds the windows of history that came late, each with the report before it. `live` has taken their incidents."""
    with database.writing() as cursor:
        for before, found in windows:
            _add(cursor, line, before, found, "older")
        save_cache(cursor, line, "progress", live)
        save_cache(cursor, line, "older", older, seq)


def save_cache(cursor: Cursor, line: str, kind: Kind, report: LineReport, seq: int = 0) -> None:
    body = msgspec.json.encode({"version": cache_version(), "report": report})
    findings.save_state(cursor, line, kind, seq, body.decode())


def save_events(cursor: Cursor, line: str, events: Sequence[Event]) -> None:
    """For those that no window raised, and that no rewind sets aside."""
    findings.add_events(cursor, line, [rows.event_row(event) for event in events])


def rewind(database: Database, line: str, time: datetime) -> LineReport:
    """Sets aside what the windows that ended from `time` on found, and returns the report to go on from.

    No window of the line may be running. Marks stay, and apply to the incidents and exposures that are found again.
    The shown report stays until the line has caught up, so that an alert that holds does not end and begin again.
    """
    arrived = max(taken_in(database, kind).get(line, 0) for kind in ("report", "older"))
    shown = load_report(database, line, "report")
    with database.writing() as cursor:
        facts.set_aside(cursor, line, time)
        findings.save_state(cursor, line, "progress", 0, "null")
        findings.save_state(cursor, line, "older", arrived, "null")
        save_cache(cursor, line, "report", shown)
    return load_report(database, line)


def touched(
    database: Database,
    line: str,
    since: datetime = EARLIEST,
    until: datetime = records.LATEST,
    rewound: datetime = records.LATEST,
) -> list[Touched]:
    """The incidents that rest on the line's time from `since` on and before `until`, or that a rewind reaches."""
    marks = standing(rows.marks_from(findings.load_marks(database, line)))
    whole, inside = (holds.count_holds(database, line, [], *span) for span in ((), (since, until)))
    found = []
    for incident in (with_marks(own, marks) for own in load_incidents(database, line)):
        listed, in_span = (sum(own.held for own in some if own.incident == incident.id) for some in (whole, inside))
        rests = min(own.held_from for own in incident.exposures) < until and (incident.closed or until) >= since
        if rests or (rewound < records.LATEST and (incident.closed or rewound) >= rewound):
            found.append(Touched(incident, listed, in_span, words.touched(incident, listed, in_span)))
    return found


def load_incidents(database: Database, line: str, incident: str | None = None) -> list[Incident]:
    """All that stand, however old, or the one with this id. Marks are not applied, and open ones have no charts."""
    with database.reading() as cursor:
        found = (own for _, own in _incidents(cursor, line, incident) if own.exposures)
        return sorted(found, key=lambda own: own.opened)


@cache
def cache_version() -> str:
    """Changes with the name or type of any field in a report."""
    return xxh64_hexdigest(msgspec.json.encode([version("scrapwatch"), msgspec.json.schema(LineReport)]))


def _add(cursor: Cursor, line: str, before: LineReport, found: Found, role: str) -> list[Event]:
    report, entry = found.report, facts.new_entry(cursor)
    assert report.watch.end is not None
    stamp = {"line": line, "entry": entry, "time": report.watch.end}
    window = {
        "start": report.start,
        "finished": report.finished,
        "seconds": report.seconds,
        "records": report.records,
        "retests": report.retests,
        "first_pass": rows.rate_row(report.watch.first_pass),
        "last_mark": report.last_mark,
        "role": role,
    }
    facts.add_rows(cursor, "windows", [stamp | window])
    facts.add_rows(cursor, "window_codes", [stamp | row for row in _code_rows(report)])
    incidents, exposures = _changes(before, report)
    facts.add_rows(cursor, "incidents", [stamp | row for row in incidents])
    facts.add_rows(cursor, "exposures", [stamp | row for row in exposures])
    if before.redone:
        found_again = [(incident.id, own.number) for incident in report.incidents for own in incident.exposures]
        holds.hold_again(cursor, line, entry, found_again)
    holds.add_holds(cursor, line, entry, report.watch.end, rows.hold_rows(found.holds))
    if found.components is not None:
        holds.add_holds(cursor, line, entry, report.watch.end, rows.hold_rows(found.components))
    findings.add_rankings(cursor, line, _new_rankings(before, report))
    events = [rows.event_row(event) for event in found.events]
    news = findings.add_events(cursor, line, events, entry, before.redone[0] if before.redone else None)
    return [event for event, row in zip(found.events, events, strict=True) if row in news]


def _code_rows(report: LineReport) -> list[facts.Row]:
    own: list[facts.Row] = [
        rows.code_row(state) | {"measure": measure}
        for measure, watch in report.watches.items()
        for state in watch.codes.values()
    ]
    known = {incident.code for incident in report.incidents}
    return [
        row
        for place, row in enumerate(sorted(own, key=lambda row: -row["failed"]))
        if place < STORED_CODES or row["failed"] >= FEWEST_FAILURES or row["code"] in known
    ]


def _changes(before: LineReport, report: LineReport) -> tuple[list[facts.Row], list[facts.Row]]:
    known = {incident.id: incident for incident in before.incidents}
    incidents, exposures = [], []
    for measure, watch in report.watches.items():
        for incident in (own for own in watch.incidents if own.exposures and own != known.get(own.id)):
            old, row = known.get(incident.id), rows.incident_row(incident)
            if old is None or rows.incident_row(old) != row:
                charts = rows.charts_row(incident.cause) if incident.closed else {}
                incidents.append(row | charts | {"measure": measure})
            stored = [rows.exposure_row(own) for own in old.exposures] if old else []
            own_rows = map(rows.exposure_row, incident.exposures)
            exposures += [own | {"incident": incident.id} for own in own_rows if own not in stored]
    return incidents, exposures


def _new_rankings(before: LineReport, report: LineReport) -> list[findings.RankingRow]:
    ranked_before = {code: state.ranked_at for code, state in before.codes.items()}
    return [
        findings.RankingRow(code, state.ranked_at, state.defect.method or "", rank, lead.features, lead.importance)
        for code, state in report.codes.items()
        if state.ranked_at and state.ranked_at != ranked_before.get(code)
        for rank, lead in enumerate(state.defect.leads[:STORED_RANKS], start=1)
    ]


def _from_facts(database: Database, line: str, *, shown: bool) -> LineReport:
    with database.reading() as cursor:
        window, codes = facts.last_window(cursor, line, ["shown"] if shown else ["shown", "step"]) or ({}, [])
        incidents = _incidents(cursor, line, through=window.get("entry", 0) if shown else facts.NEWEST_ENTRY)
        redone = facts.set_aside_span(cursor, line)
    end = window.get("time")
    if redone and not window:  # all that the first release found stands on one window
        end = next((time for time, _ in reversed(records.hours(database, line, before=redone[0]))), None)
    watches = {
        measure: Watch(
            end=end,
            codes={row["code"]: rows.code_from(row) for row in codes if row["measure"] == measure},
            incidents=remembered([own for of, own in incidents if of == measure]),
        )
        for measure in {None, *(row["measure"] for row in codes), *(measure for measure, _ in incidents)}
    }
    tolerances = {name: watch for name, watch in watches.items() if name}
    report = LineReport(watch=watches[None], tolerances=tolerances, redone=redone)
    if not window:
        return report
    return replace(
        report,
        watch=replace(report.watch, first_pass=window["first_pass"] and rows.rate_from(window["first_pass"])),
        start=window["start"],
        finished=window["finished"],
        seconds=window["seconds"],
        records=window["records"],
        retests=window["retests"],
        last_mark=window["last_mark"],
        bare=True,
    )


def _incidents(
    cursor: Cursor, line: str, incident: str | None = None, through: int = facts.NEWEST_ENTRY
) -> list[tuple[str | None, Incident]]:
    """Each with its measure. One that is wholly set aside is closed, and has only withdrawn exposures."""
    exposures, withdrawn, found = defaultdict(list), defaultdict(list), []
    for row in facts.latest(cursor, "exposures", line, incident, through):
        if row["stands"]:
            exposures[row["incident"]].append(rows.exposure_from(row))
        else:
            withdrawn[row["incident"]].append(rows.exposure_from(row | {"until": row["until"] or row["time"]}))
    answered = facts.answered_marks(cursor, line)
    for row in facts.latest(cursor, "incidents", line, incident, through):
        aside = {} if row["stands"] else {"closed": row["time"], "dismissed": None, "shifting": False}
        own = rows.incident_from(row | aside | {"answered_mark": answered[row["id"]]}, exposures[row["id"]])
        found.append((row["measure"], replace(own, withdrawn=tuple(withdrawn[row["id"]]))))
    return found

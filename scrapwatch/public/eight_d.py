"""The JSON of an incident's report. The manual lists every field, and none may be renamed or taken away."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from analysis.incident import Incident
from scrapwatch.engine.board import Line
from scrapwatch.engine.hold_lists import Listed
from scrapwatch.public import types
from scrapwatch.wording import eight_d as words
from storage.notes import Note


class Answer(Struct, kw_only=True):
    question: str
    it_is: str
    it_is_not: str


class Held(Struct, kw_only=True):
    result: str
    parts: list[str]


class Action(Struct, kw_only=True):
    time: datetime
    name: str
    what: str
    comment: str


class Report(Struct, kw_only=True):
    incident: types.Incident
    problem: list[Answer]
    held: list[Held]
    actions: list[Action]
    proof: list[str]


def report(line: Line, incident: Incident, shown: types.Incident, listed: Listed, notes: Sequence[Note]) -> Report:
    """`notes` are the line's from the incident's time."""
    blamed = {incident.code, *(own.code for own in line.incidents() if own.names & incident.names)}
    codes = {code: own.defect for code, own in line.report.codes.items()}
    blamed |= {code for code, own in codes.items() for one in own.observations if incident.names & set(one.features)}
    searched = [code for code, own in codes.items() if own.status not in ("too few failures", "no data")]
    station = codes[incident.code].station if incident.code in codes else None
    problem = words.problem(line.name, incident, station, [code for code in searched if code not in blamed])

    held = listed.holds["mark"].isna()
    results = listed.parts.iloc[:, 2].astype("str").fillna("records deleted")
    actions = [
        Action(time=own.time, name=own.name, what=own.sentence + " (undone)" * own.undone, comment=own.comment)
        for own in shown.marks
    ]
    actions += [Action(time=own.at, name=own.name, what="Noted", comment=own.text) for own in notes]
    return Report(
        incident=shown,
        problem=[Answer(question=own.question, it_is=own.it_is, it_is_not=own.it_is_not) for own in problem],
        held=[Held(result=name, parts=list(own)) for name, own in listed.holds["part"][held].groupby(results[held])],
        actions=sorted(actions, key=lambda own: own.time),
        proof=words.proof(incident),
    )

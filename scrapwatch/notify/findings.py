"""Which of a line's causes and tools are news."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from analysis.causes.values import distinct
from analysis.causes.wording import bad_values, chain
from analysis.incident import Exposure, Incident
from analysis.quality.live_tools import ToolLives
from analysis.quality.options import Measure
from scrapwatch.engine.line_report import LineReport
from scrapwatch.notify.notice import Notice, Untold
from scrapwatch.wording.tools import parts_left
from storage.database import Database
from storage.news import NewCause, newest_arrival_times, shown_causes
from stream.names import counted

NEWEST = timedelta(hours=1)  # of the line's time
LONGEST_DELAY = timedelta(days=1)  # parts that arrive later than this after they were made are history
STEADY = timedelta(minutes=15)
TIME_LINKED = " The failures come and go with it, but something else that changed at the same times may be the cause."


class LineNews(NamedTuple):
    parts: Literal["live", "history", "uploaded"]  # its newest
    causes: list[NewCause]


def read_news(database: Database, line: str, report: LineReport, after: int) -> LineNews:
    """Blocks. A line is live where its newest parts came promptly, or one by one: its clock may be wrong by years.

    That rests on stored times alone, so a restart, however late, decides the same.
    """
    if report.watch.end is None or report.finished is None:
        return LineNews("history", [])
    causes = shown_causes(database, line, report.finished, after)
    if (times := newest_arrival_times(database, line, report.watch.end - NEWEST, report.watch.end)) is None:
        return LineNews("uploaded", causes)
    return LineNews("live" if times.shortest_delay <= LONGEST_DELAY or times.spread >= STEADY else "history", causes)


def cause_notices(
    line: str, news: LineNews, incidents: Sequence[Incident], untold: Mapping[str, Untold], made: datetime
) -> tuple[list[Notice], dict[str, Untold]]:
    """At most one for each incident that is still open, and those that are `untold` afterwards."""
    raised = defaultdict(list)
    for event in news.causes:
        if not event.recomputed:
            raised[event.incident].append(event)
    notices, left = [], {}
    for incident in (own for own in incidents if own.closed is None and (own.id in raised or own.id in untold)):
        events, old = raised[incident.id], untold.get(incident.id)
        found, failures = old.found if old else events[0].time, sum(own.exposed.failed for own in incident.running)
        if news.parts == "live" and (events or (old and failures > old.failures)):
            sentence = events[0].sentence if len(events) == 1 and not old else None
            notices.append(_cause_notice(line, incident, incidents, found, sentence, made))
        else:
            left[incident.id] = Untold(found, failures)
    return notices, left


def _cause_notice(
    line: str, incident: Incident, incidents: Sequence[Incident], found: datetime, sentence: str | None, made: datetime
) -> Notice:
    cause = incident.cause
    begun = [own for own in incident.running if own.found >= found]
    undone = [own for own in incident.running if own.fix and own.fix.state == "reopened"]
    if all(_was_there_before(own, incident, incidents) for own in begun) and (begun or undone):
        what = f"cause of {incident.code} is back"
    elif cause.evidence != "strong":
        what = f"possible cause of {incident.code}"
    else:
        what = f"{'new' if begun else 'proven'} cause of {incident.code}"
    named = (begun or undone) if len(incident.running) > 1 else []
    return Notice(
        topic="causes",
        line=line,
        about=incident.id,
        title=f"{line}: {what}: {bad_values(named[0].values if len(named) == 1 else cause.conditions)}",
        text=f"{sentence or cause.sentence + chain(cause.upstream)}.{TIME_LINKED * (cause.evidence != 'strong')}",
        path="/finding?" + urlencode({"line": line, "incident": incident.id}),
        made=made,
    )


def _was_there_before(exposure: Exposure, incident: Incident, incidents: Sequence[Incident]) -> bool:
    same = (own for own in incidents if own.code == incident.code and own.names & incident.names)
    return any(old.absence and not distinct(old.values, exposure.values) for own in same for old in own.exposures)


def tool_notices(
    line: str, tools: Mapping[str, ToolLives], measures: Mapping[str, Measure], told: Mapping[str, datetime]
) -> dict[str, Notice]:
    """By tool, those that are due and began their life after they were last `told`. Several measures tell it once."""
    notices: dict[str, Notice] = {}
    due = [(own, name) for name, lives in tools.items() for own in lives.tools if own.due]
    for own, name in sorted(due, key=lambda pair: pair[0].low):
        key = f"{measures[name].tool or measures[name].tool_age or ''}={own.tool}"
        began = tools[name].began.get(own.tool)
        if key in notices or (key in told and (began is None or began <= told[key])):
            continue
        when = f"in {counted(own.low, 'part')}" if own.low else "with the next part"
        state = f"may reach the limit of {name} {when}" if own.high else "is worn out"
        notices[key] = Notice(
            topic="tools",
            line=line,
            about=own.tool,
            title=f"{line}: {f'tool {own.tool}' if own.tool else 'the tool'} {state}",
            text=parts_left(own, name),
            path="/quality?" + urlencode({"line": line, "measure": name}),
            made=datetime.now(UTC),
        )
    return notices

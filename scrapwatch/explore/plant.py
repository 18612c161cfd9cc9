"""The plant, worst first."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from analysis.causes.rates import rate
from analysis.causes.wording import bad_values
from analysis.explore.part_rows import FATES, GOOD, PENDING, RECOVERED, SCRAPPED
from analysis.explore.periods import start_of
from analysis.explore.yields import Spans, cost_of, dearest, has_costs, points_of
from analysis.options import Options
from analysis.stations import natural
from analysis.watch.words import STATES
from scrapwatch.engine.board import Line
from scrapwatch.engine.ledger import Ledger, hourly
from scrapwatch.explore.choice import newest_part, troubles
from scrapwatch.explore.line import yield_period
from scrapwatch.public.exploring import PlantLine, TimeMark, YieldPeriod
from scrapwatch.settings import Settings

DAYS = 14
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def plant_lines(
    lines: Sequence[tuple[Line, Ledger | None]], settings: Settings, silent: Mapping[str, datetime]
) -> list[PlantLine]:
    today = max(filter(None, (newest_part(line, own) for line, own in lines if own)), default=None)
    return [_plant_line(line, own, settings.options(line.name), silent.get(line.name), today) for line, own in lines]


def _plant_line(
    line: Line, ledger: Ledger | None, options: Options, silent_since: datetime | None, today: datetime | None
) -> PlantLine:
    """`today` is the time of the plant's newest part. A line that is silent, or a day behind that, has no yield now.

    Without a ledger, as while it is first drawn up, there are no counts.
    """
    newest = newest_part(line, ledger) if ledger else None
    trend, usual, cost = _days(ledger, newest, troubles(line)) if ledger and newest else ([], None, None)
    idle = bool(newest and today and today - newest > DAY)
    day = trend[-1] if trend and newest and trend[-1].end > newest and not (silent_since or idle) else None
    jumped = {code: own.recent.share for code, own in line.report.codes.items() if own.jumped and own.recent}
    incidents = line.open_incidents()
    concerns = {
        "silent": silent_since,
        "most parts fail": day and day.settled and _least_scrap(day) > 0.5,
        "scrap has jumped": jumped,
        "open cause": incidents,
        "above usual": day and day.out and not jumped,
        "analysis failed": line.failure,
        "station not reporting": any(own.silent or own.frozen for own in line.report.stations),
        "predicted out of tolerance": any(
            row.out_of_tolerance for own in line.live.values() if not own.stopped_fitting for row in own.newest
        ),
        "predictor stopped fitting": any(own.stopped_fitting for own in line.live.values()),
        "tool due": any(tool.due for own in line.tools.values() for tool in own.tools),
    }
    return PlantLine(
        line=line.name,
        timezone=options.timezone or "UTC",
        concerns=[name for name, present in concerns.items() if present],
        silent_since=silent_since,
        idle=idle,
        newest=newest,
        day=day,
        trend=trend,
        usual_scrap=usual,
        jumped=jumped,
        cost=cost if day and day.counts.parts else None,
        currency=options.currency,
        open_incidents=[own.id for own in incidents],
        news=_news(line, options),
    )


def ordered(lines: Iterable[PlantLine], order: str) -> list[PlantLine]:
    """By "name", by "cost", or else worst first: those with a concern, the idle ones, the rest; each by scrap."""

    def scrap(own: PlantLine) -> float:
        """Nobody knows what a silent line is losing."""
        return 1 if own.silent_since else max([_least_scrap(own.day) if own.day else 0, *own.jumped.values()])

    named = sorted(lines, key=lambda own: natural(own.line))
    worst = sorted(named, key=lambda own: (not own.concerns, not (own.idle or own.concerns), -scrap(own)))
    return {"name": named, "cost": sorted(worst, key=lambda own: -(own.cost or 0))}.get(order, worst)


def _least_scrap(day: YieldPeriod) -> float:
    """The low end of its interval, so that one failure in two parts does not lead the plant."""
    return rate(day.counts.failed, day.counts.parts).low


def _days(ledger: Ledger, newest: datetime, caused: Spans) -> tuple[list[YieldPeriod], float | None, float | None]:
    """Stretches of 24 hours up to the newest part's; the usual scrap; and the cost of the last stretch."""
    end = newest.replace(minute=0, second=0, microsecond=0) + HOUR
    bounds, options = pd.date_range(end=end, periods=DAYS + 1, freq="24h"), ledger.options
    hours = [hourly(ledger.files, own.file) for own in ledger.between(end - DAYS * DAY, end)]
    if not hours:
        return [], None, None
    hour, fate, result, parts = (np.concatenate(own) for own in zip(*hours, strict=True))
    day = np.searchsorted(bounds.to_numpy("datetime64[us]"), hour, "right") - 1
    inside, fates = (day >= 0) & (day < DAYS), np.zeros((DAYS, len(FATES)), dtype=int)
    np.add.at(fates, (day[inside], fate[inside]), parts[inside])
    used = np.flatnonzero(fates[:, PENDING:].any(axis=1))
    points, usual = points_of(fates[used], bounds[used], bounds[used + 1], [None] * len(used), caused)
    if usual is None and (earlier := fates[:-1, GOOD:].sum()):
        usual = float(fates[:-1, RECOVERED:].sum() / earlier)
    lost = (day == DAYS - 1) & (fate == SCRAPPED)
    costs = (
        count * (cost_of(dearest(own, options), options) or 0)
        for own, count in zip(result[lost], parts[lost], strict=True)
    )
    return [yield_period(point) for point in points], usual, float(sum(costs)) if has_costs(options) else None


def _news(line: Line, options: Options) -> list[TimeMark]:
    """Since the last shift began, by the line's clock. A line that has sent nothing for a day has none."""
    incidents, clock = line.incidents(), line.report.watch.end
    if not (incidents and clock and line.last_arrival and time.monotonic() - line.last_arrival < DAY.total_seconds()):
        return []
    since, news = start_of(clock, "shift", options, back=1), []
    for own in incidents:
        name = f"{own.code}: {bad_values(own.cause.conditions)}"
        if own.closed:
            news.append(
                TimeMark(time=own.closed, kind="end", sentence=f"{name} ({STATES[own.state]})", incident=own.id)
            )
        else:
            news.append(TimeMark(time=own.alerted, kind="cause", sentence=name, incident=own.id))
    return sorted((own for own in news if own.time >= since), key=lambda own: own.time)

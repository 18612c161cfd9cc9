"""A line over time."""

import numpy as np
from msgspec.structs import asdict

from analysis.causes.rates import rate
from analysis.explore.part_rows import FATES
from analysis.explore.yields import Point, Tally, by_code, by_level, has_costs, over_time
from scrapwatch.engine.board import Line
from scrapwatch.engine.ledger import Ledger
from scrapwatch.explore.choice import JUST_AFTER, Asked, chosen_parts, time_marks, troubles
from scrapwatch.public import exploring
from scrapwatch.public.views import public_rate
from storage.database import Database


def line_yield(database: Database, line: Line, ledger: Ledger, asked: Asked) -> exploring.LineYield:
    choice, rows, periods = chosen_parts(line, ledger, asked)
    (points, usual), codes = over_time(rows, periods, troubles(line)), by_code(rows, ledger.options)
    return exploring.LineYield(
        choice=choice,
        counts=_yield(Tally.of(np.array([np.count_nonzero(rows.fate == fate) for fate in FATES]))),
        usual=None if usual is None else 1 - usual,
        cost=sum(own.cost or 0 for own in codes) if has_costs(ledger.options) else None,
        currency=ledger.options.currency,
        periods=[yield_period(point) for point in points],
        codes=[exploring.CodeScrap(**asdict(own)) for own in codes],
        levels=[
            exploring.LevelYield(level=level, counts=_yield(own), rate=public_rate(rate(own.failed, own.parts)))
            for level, own in (by_level(rows, asked.split) if asked.split else ())
        ],
        marks=time_marks(database, line, choice.since, asked.until or choice.until + JUST_AFTER),
    )


def yield_period(point: Point) -> exploring.YieldPeriod:
    upper, lower = (1 - limit for limit in point.limits) if point.limits else (None, None)
    return exploring.YieldPeriod(
        start=point.start,
        end=point.end,
        shift=point.shift,
        counts=_yield(point.tally),
        settled=point.settled,
        lower_limit=lower,
        upper_limit=upper,
        out=point.out,
    )


def _yield(own: Tally) -> exploring.Yield:
    first_pass, final = (1 - lost / own.parts if own.parts else None for lost in (own.failed, own.scrapped))
    return exploring.Yield(**asdict(own), first_pass=first_pass, final=final)

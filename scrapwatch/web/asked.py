"""Reads from an address which lines, times and parts are wanted."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from textwrap import shorten
from typing import Any, get_args

from aiohttp import web

from analysis.explore.periods import Step
from analysis.options import Options
from analysis.schedule import Duration
from analysis.selection import PartTest, nearest_columns
from analysis.zones import zone_of
from scrapwatch.engine.board import Line
from scrapwatch.engine.ledger import Ledger
from scrapwatch.errors import UsageError
from scrapwatch.explore.choice import Asked
from scrapwatch.web.answers import not_found
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from storage.dating import EARLIEST
from storage.records import all_lines

LATEST_YEAR, MOST_TESTS, MAX_LISTED = 2200, 20, 10_000


def asked_parts(request: web.Request, ledger: Ledger) -> Asked:
    """An empty field is as good as none, since a form sends them all. Raises UsageError."""
    query = request.query
    since, until = asked_times(request, ledger.options, "since", "until")
    step: Any = query.get("by") or None
    if step and step not in get_args(Step):
        raise UsageError("`by` must be hour, shift, day or week")
    try:
        last = query.get("last")
        return Asked(
            since=since,
            until=until,
            last=None if not last else timedelta.max if last == "all" else Duration.parse(last),
            where=asked_tests(request, "where", ledger),
            by=step,
            split=known_feature(ledger, query["split"]) if query.get("split") else None,
        )
    except ValueError as error:
        raise UsageError(str(error)) from error


def asked_tests(request: web.Request, name: str, ledger: Ledger) -> tuple[PartTest, ...]:
    if len(tests := list(dict.fromkeys(filter(None, map(str.strip, request.query.getall(name, ())))))) > MOST_TESTS:
        raise UsageError(f"at most {MOST_TESTS} filters can be combined")
    try:
        return tuple(_test(text, ledger.names) for text in tests)
    except ValueError as error:
        raise UsageError(str(error)) from error


def asked_times(request: web.Request, options: Options, *names: str) -> tuple[datetime | None, datetime | None]:
    since, until = (asked_time(request, name, options) for name in names)
    if since and until and until <= since:
        raise UsageError("the span must end after it begins")
    return since, until


def asked_time(request: web.Request, name: str, options: Options) -> datetime | None:
    return read_time(request.query.get(name, ""), name, options)


def read_time(text: str, name: str, options: Options) -> datetime | None:
    """Without an offset, it is by the line's clock."""
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
        time = time.replace(tzinfo=time.tzinfo or zone_of(options.timezone)).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"`{name}` must be like 2026-03-02 or 2026-03-02T06:00, unlike {text!r}") from error
    if not EARLIEST.year <= time.year < LATEST_YEAR:
        raise UsageError(f"`{name}` must lie between the years {EARLIEST.year} and {LATEST_YEAR}")
    return time


def known_feature(ledger: Ledger, name: str) -> str:
    test = PartTest(name, "=", "")
    if len(names := test.names(ledger.names)) == 1:
        return names[0]
    near = names or nearest_columns(test, ledger.names)
    offer = f" Did you mean {' or '.join(near[:5])}?" * bool(near)
    raise not_found(f"Line {ledger.files.line} has no feature called {name}.{offer}")


def asked_line(request: web.Request) -> Line:
    return known_line(request, request.query.get("line"))


def known_line(request: web.Request, name: str | None) -> Line:
    if (line := request.app[MONITOR].board.lines.get(name or "")) is None:
        raise not_found(f"This monitor has no records of a line called {name or ''}.")
    return line


def whole_number(request: web.Request, name: str, default: int, most: int = 2**62) -> int:
    text = request.query.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) <= most):
        raise web.HTTPBadRequest(text=f"`{name}` must be a whole number from 0 to {most}.\n")
    return int(text)


async def asked_line_names(request: web.Request) -> list[str]:
    known = await in_thread(request, "page", all_lines, request.app[MONITOR].database)
    if (line := request.query.get("line")) is not None and line not in known:
        listed = shorten(", ".join(known) or "none", 2000)
        raise web.HTTPNotFound(text=f"There is no line {line!r}; the lines are: {listed}.\n")
    return known if line is None else [line]


def asked_span(request: web.Request) -> tuple[datetime, datetime]:
    def bound(name: str, default: datetime) -> datetime:
        try:
            time = datetime.fromisoformat(request.query.get(name, default.isoformat()))
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
        except (ValueError, OverflowError) as error:
            raise web.HTTPBadRequest(text=f"`{name}` must be like 2026-03-02 or 2026-03-02T06:00+01:00.\n") from error

    return bound("since", datetime.min), bound("until", datetime.max)  # noqa: DTZ901


def skips_missing(request: web.Request) -> bool:
    """Whether to go on without archive files that are gone or damaged."""
    return request.query.get("missing") == "skip"


def _test(text: str, names: Sequence[str]) -> PartTest:
    """A feature's own name may hold a sign, as in "gap <5 mm=yes"."""
    known = (name for name in names if text.startswith(name) and re.match("!=|[<>=]", text[len(name) :]))
    name = max(known, key=len, default="")
    if not re.search("[<>=]", name):
        return PartTest.parse(text)
    test = PartTest.parse(f"name{text[len(name) :]}")
    return PartTest(name, test.sign, test.value)

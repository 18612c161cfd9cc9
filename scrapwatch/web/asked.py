"""Reads from an address which of a line's parts are wanted."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from aiohttp import web

from analysis.explore.periods import Step
from analysis.options import Options
from analysis.schedule import Duration
from analysis.selection import PartTest, nearest_columns
from analysis.zones import zone_of
from scrapwatch.engine.ledger import Ledger
from scrapwatch.errors import UsageError
from scrapwatch.explore.choice import Asked
from scrapwatch.web.pages import not_found
from storage.dating import EARLIEST

LATEST_YEAR, MOST_TESTS = 2200, 20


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
            split=known_feature(request, ledger, query["split"]) if query.get("split") else None,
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


def known_feature(request: web.Request, ledger: Ledger, name: str) -> str:
    test = PartTest(name, "=", "")
    if len(names := test.names(ledger.names)) == 1:
        return names[0]
    near = names or nearest_columns(test, ledger.names)
    offer = f" Did you mean {' or '.join(near[:5])}?" * bool(near)
    raise not_found(request, f"Line {ledger.files.line} has no feature called {name}.{offer}")


def _test(text: str, names: Sequence[str]) -> PartTest:
    """A feature's own name may hold a sign, as in "gap <5 mm=yes"."""
    known = (name for name in names if text.startswith(name) and re.match("!=|[<>=]", text[len(name) :]))
    name = max(known, key=len, default="")
    if not re.search("[<>=]", name):
        return PartTest.parse(text)
    test = PartTest.parse(f"name{text[len(name) :]}")
    return PartTest(name, test.sign, test.value)

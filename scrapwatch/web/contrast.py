"""What is different? The page, and the same for programs."""

from dataclasses import replace
from typing import Any

from aiohttp import web

from analysis.errors import AnalysisError
from scrapwatch.engine.board import Line
from scrapwatch.engine.contrasts import ContrastRequest, Group, contrast_on, start_of_newest
from scrapwatch.engine.ledger import Ledger
from scrapwatch.errors import UsageError
from scrapwatch.pages.contrast import levels_to_offer, scrap_figure
from scrapwatch.public import contrast as public
from scrapwatch.web.answers import answer, page
from scrapwatch.web.asked import asked_line, asked_tests, asked_times, whole_number
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from scrapwatch.wording import contrast as words
from storage.dating import TICK
from storage.names import used_names
from storage.notes import list_notes

routes = web.RouteTableDef()


@routes.get("/contrast")
async def contrast_page(request: web.Request) -> web.Response:
    monitor, line = request.app[MONITOR], asked_line(request)
    ledger = await monitor.ledgers.current(line)
    asked = await _question(request, line, ledger)
    context = await compared(request, ledger, asked) if asked.these != Group() else {"found": None, "refusal": ""}

    def beside() -> dict[str, Any]:
        shaded = {"these": asked.these, "those": asked.those}
        chart = scrap_figure(ledger, Group(), shaded, list_notes(monitor.database, line.name))
        return {"chart": chart, "levels": levels_to_offer(ledger), "faults": ledger.faults}

    return await page(
        request, "contrast.html", line=line, asked=asked, **context, **await in_thread(request, "page", beside)
    )


@routes.get("/api/contrast")
async def contrast_json(request: web.Request) -> web.Response:
    line = asked_line(request)
    ledger = await request.app[MONITOR].ledgers.current(line)
    if (asked := await _question(request, line, ledger)).these == Group():
        raise UsageError("say which parts to look at, with `since` and `until` or with `these`")
    return answer(as_json(line, await compared(request, ledger, asked)))


async def compared(request: web.Request, ledger: Ledger, asked: ContrastRequest) -> dict[str, Any]:
    """For a template: what was `found`, or else the `refusal`."""
    context = {"labels": asked.labels(ledger.options.timezone), "told": words, "found": None, "refusal": ""}
    context["same_parts"] = _same_parts(ledger, asked)
    try:
        return context | {"found": await in_thread(request, "contrast", contrast_on, ledger, asked)}
    except AnalysisError as error:
        return context | {"refusal": str(error).removesuffix(".")}


def _same_parts(ledger: Ledger, asked: ContrastRequest) -> dict[str, str | list[str]]:
    """The query with which a feature's page shows both sides."""
    groups = (asked.these, asked.others)
    query: dict[str, str | list[str]] = {"last": "all", "where": [str(test) for test in asked.where]}
    for name, outermost in (("since", min), ("until", max)):
        if all(times := [getattr(own, name) for own in groups]):
            query[name] = outermost(times).isoformat()
    if tested := [name for own in groups for test in own.tests for name in test.names(ledger.names)]:
        query["split"] = tested[0]
    return query


def as_json(line: Line, context: dict[str, Any]) -> public.Contrast:
    if context["refusal"]:
        raise UsageError(context["refusal"])
    return public.contrast(line.name, context["found"], context["labels"])


async def _question(request: web.Request, line: Line, ledger: Ledger) -> ContrastRequest:
    these = Group(asked_tests(request, "these", ledger), *asked_times(request, ledger.options, "since", "until"))
    those = Group(
        asked_tests(request, "those", ledger), *asked_times(request, ledger.options, "other_since", "other_until")
    )
    if count := whole_number(request, "newest", 0):
        until = these.until and these.until + TICK  # a window's end is its last part's time
        these = replace(
            these, since=await in_thread(request, "page", start_of_newest, ledger, count, until), until=until
        )
    if these == Group():
        these, those = those, these
    mix = request.query.get("mix") or None
    return ContrastRequest(
        these, those, asked_tests(request, "where", ledger), mix, await asked_measures(request, line, ledger)
    )


async def asked_measures(request: web.Request, line: Line, ledger: Ledger) -> list[str]:
    """Those that were asked for, then the line's quality measures."""
    measures = await in_thread(request, "page", used_names, request.app[MONITOR].database, line.name, "measure")
    asked = filter(None, request.query.getall("measure", []))
    return list(dict.fromkeys([*asked, *(name for name in ledger.names if name in measures)]))

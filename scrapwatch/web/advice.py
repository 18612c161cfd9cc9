"""Advice on a line's settings, for people and for programs."""

import asyncio
from collections.abc import Mapping

from aiohttp import web

from analysis.errors import AnalysisError
from analysis.quality.advice import Advice
from analysis.quality.question import Question
from scrapwatch.advising import AdviceRequest, question_of
from scrapwatch.engine.board import Line
from scrapwatch.engine.jobs import give_advice
from scrapwatch.errors import UsageError
from scrapwatch.public.advice import advice_json
from scrapwatch.web.answers import answer, page
from scrapwatch.web.asked import asked_line
from scrapwatch.web.keys import MONITOR
from scrapwatch.wording.advice import advice_section
from stream.errors import InputError

ADVISING = web.AppKey("advising", asyncio.Lock)  # one at a time, so that windows keep their workers
LONGEST_SECONDS = 120

routes = web.RouteTableDef()


@routes.get("/advice")
async def advice_page(request: web.Request) -> web.Response:
    line, query = asked_line(request), request.query
    section, refusal = None, ""
    if query.keys() - {"line"}:
        try:
            advice, question, unproven = await _advised(request, line, _from_form(query.getall("vary", []), query))
            section = advice_section(advice, question, {}, unproven)
        except UsageError as error:
            refusal = str(error)
    context = {"measures": request.app[MONITOR].settings.measures, "typed": query, "vary": query.getall("vary", [])}
    return await page(
        request, "advice.html", 400 if refusal else 200, line=line, section=section, refusal=refusal, **context
    )


@routes.get("/api/advice")
async def advice_for_programs(request: web.Request) -> web.Response:
    line, query = asked_line(request), request.query
    vary, limits, given = (query.getall(name, []) for name in ("vary", "limits", "set"))
    asked = AdviceRequest(vary, limits, query.get("maximise"), query.get("minimise"), given)
    return answer(advice_json(*await _advised(request, line, asked)))


def _from_form(vary: list[str], fields: Mapping[str, str]) -> AdviceRequest:
    def filled(kind: str) -> dict[str, str]:
        own = {name.removeprefix(kind): text.strip() for name, text in fields.items() if name.startswith(kind)}
        return {name: text for name, text in own.items() if text}

    lower, upper, objective = filled("lower."), filled("upper."), fields.get("objective", "").strip() or None
    limits = [f"{name}={lower.get(name, '')} .. {upper.get(name, '')}" for name in lower | upper]
    given = [f"{name}={text}" for name, text in filled("set.").items()]
    least = fields.get("aim") == "minimise"
    return AdviceRequest(vary, limits, None if least else objective, objective if least else None, given)


async def _advised(request: web.Request, line: Line, asked: AdviceRequest) -> tuple[Advice, Question, list[str]]:
    """With the measures whose skill is not proven. Raises UsageError."""
    monitor, trained = request.app[MONITOR], line.trained
    predictors = {name: own.predictor for name, own in trained.items() if own.predictor.trials}
    if not predictors:
        until = "its predictors are next trained" if trained else "it has a predictor"
        raise UsageError(f"line {line.name} can give no advice until {until}")
    try:
        question = question_of(asked, predictors, monitor.settings.measures)
        asked_of = {name: predictors[name] for name in question.measures(predictors)}
        for name in asked_of:
            if (live := line.live.get(name)) and live.misfit:
                raise UsageError(f"the predictor of {name} has stopped fitting, so it gives no advice")
        async with request.app[ADVISING]:
            advice = await monitor.workers.run(give_advice, asked_of, question, seconds=LONGEST_SECONDS)
    except (AnalysisError, InputError) as error:
        raise UsageError(str(error)) from error
    except TimeoutError as error:
        raise web.HTTPServiceUnavailable(text="The advice took too long; try again with fewer measures.\n") from error
    return advice, question, [name for name in question.limits if not trained[name].skill]

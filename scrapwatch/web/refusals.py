"""Turns a refusal into a page for people: it says why, and keeps what they typed. Programs get plain text."""

from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from scrapwatch.web.access import NEEDS_LOGIN
from scrapwatch.web.answers import page
from scrapwatch.web.bodies import form_fields
from scrapwatch.web.login import login_page, written

FORM = "application/x-www-form-urlencoded"


@web.middleware
async def explain_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        for_people = "text/html" in request.headers.get("Accept", "") and not request.path.startswith("/api/")
        if not for_people or error.content_type != "text/plain":
            raise
        return await _page(request, error)


async def _page(request: web.Request, error: web.HTTPError) -> web.Response:
    fields: dict[str, str] = {}
    needs_login = request.get(NEEDS_LOGIN)
    # What another site made a browser post is not the user's text, and must not appear as ours.
    foreign = isinstance(error, web.HTTPForbidden) and not needs_login
    too_long = isinstance(error, web.HTTPRequestEntityTooLarge) and request.content_type == FORM
    if request.method == "POST" and request.content_type == FORM and not (foreign or too_long):
        with suppress(web.HTTPError):
            fields = await form_fields(request)
    if needs_login:
        return await login_page(request, error.status, request.raw_path if fields else "/", needs_login, fields or None)
    reason = (error.text or "").strip()
    if too_long:
        reason = f"A form may hold {request.client_max_size // 1024} kB. Go back, where your text is, and shorten it."
    elif reason == f"{error.status}: {error.reason}":  # aiohttp's own
        reason = "There is no page at this address."
    context = {
        "reason": reason if reason.endswith((".", "?")) else f"{reason}.",
        "posted": request.method == "POST",
        "written": written(fields),
    }
    return await page(request, "refused.html", error.status, missing=error.status in (404, 405), **context)

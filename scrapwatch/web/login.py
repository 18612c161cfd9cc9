"""A browser gives the token once, and holds a cookie from then on."""

import re

from aiohttp import web

from scrapwatch.web.access import LOGIN, matches, session_cookie
from scrapwatch.web.keys import MONITOR, TOKEN
from scrapwatch.web.pages import form_fields, page

COOKIE_SECONDS = 400 * 86_400  # the longest that browsers keep one
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

routes = web.RouteTableDef()


@routes.get(LOGIN)
async def ask(request: web.Request) -> web.Response:
    target = _target(request.query.get("next", ""))
    if not request.app[TOKEN]:
        raise web.HTTPSeeOther(target)
    return await page(request, "login.html", target=target, refused=False)


@routes.post(LOGIN)
async def log_in(request: web.Request) -> web.Response:
    fields, token = await form_fields(request), request.app[TOKEN]
    target = _target(fields.get("next", ""))
    if token and not matches(fields.get("token", "").strip(), token):
        return await page(request, "login.html", status=401, target=target, refused=True)
    response = web.Response(status=303, headers={"Location": target})
    secure = request.secure or (request.app[MONITOR].settings.service.url or "").startswith("https:")
    # Lax, so that a link in a mail or a chat opens without asking again.
    name, value = session_cookie(token)
    response.set_cookie(name, value, max_age=COOKIE_SECONDS, httponly=True, samesite="Lax", secure=secure or None)
    return response


def _target(path: str) -> str:
    return path if OWN_PATH.fullmatch(path) else "/"

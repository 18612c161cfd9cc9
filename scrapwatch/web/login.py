"""A browser gives a token once, and holds a cookie until it logs out."""

import re

from aiohttp import web

from scrapwatch.web.access import LOGIN, LOGOUT, matches, session_cookie, tokens
from scrapwatch.web.answers import answer, page
from scrapwatch.web.bodies import form_fields
from scrapwatch.web.keys import TOKEN
from scrapwatch.web.visitor import cookie, forget_name, user_name, visitor

OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
WRITTEN_FIELDS = ("comment", "text", "parts")  # what a person would hate to type again

routes = web.RouteTableDef()


@routes.get(LOGIN)
async def ask(request: web.Request) -> web.Response:
    target = _target(request.query.get("next", ""))
    if not request.app[TOKEN]:
        raise web.HTTPSeeOther(target)
    return await login_page(request, 200, target)


@routes.post(LOGIN)
async def log_in(request: web.Request) -> web.Response:
    fields, token = await form_fields(request), request.app[TOKEN]
    offered, resend = fields.pop("token", "").strip(), request.query.get("resend")
    target = _target(resend or fields.get("next", ""))
    known = [own for own in tokens(token).values() if matches(offered, own)]
    if token and not known:
        return await login_page(request, 401, target, "That is not this monitor's token.", fields if resend else None)
    user_name(request, fields.get("name", ""))
    # After a 307 the browser posts the same fields again, now to the address that had refused them.
    response = web.Response(status=307 if resend else 303, headers={"Location": target})
    if token:
        response.headers.add("Set-Cookie", cookie(request, session_cookie(token)[0], session_cookie(known[0])[1]))
    return response


@routes.post(LOGOUT)
async def log_out(request: web.Request) -> web.Response:
    forget_name(request)
    gone = cookie(request, session_cookie(request.app[TOKEN])[0], "")
    return web.Response(status=303, headers={"Location": LOGIN, "Set-Cookie": gone})


@routes.get("/account")
async def account(request: web.Request) -> web.Response:
    return await page(request, "account.html", read_token=_read_token(request))


@routes.post("/account")
async def rename(request: web.Request) -> web.Response:
    forget_name(request)
    user_name(request, (await form_fields(request)).get("name", ""))
    raise web.HTTPSeeOther("/account")


@routes.get("/api/account")
async def account_as_json(request: web.Request) -> web.Response:
    you = visitor(request)
    return answer({"name": you.name, "may_change": you.may_change, "read_token": _read_token(request)})


async def login_page(
    request: web.Request, status: int, target: str, reason: str = "", kept: dict[str, str] | None = None
) -> web.Response:
    """`kept` is a form that was refused for want of a token. It goes to `target` once one is given."""
    kept = kept and {name: text for name, text in kept.items() if name != "token"}
    context = {"target": target, "reason": reason, "kept": kept, "written": written(kept or {})}
    return await page(request, "login.html", status, **context)


def written(fields: dict[str, str]) -> list[str]:
    return [text for name in WRITTEN_FIELDS if (text := fields.get(name, "").strip())]


def _read_token(request: web.Request) -> str | None:
    you = visitor(request)
    return tokens(request.app[TOKEN])["read"] if you.logged_in and you.may_change else None


def _target(path: str) -> str:
    return path if OWN_PATH.fullmatch(path) else "/"

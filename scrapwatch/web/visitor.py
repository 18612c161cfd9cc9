"""Who is asking: their name, and what the guard found that they may do."""

from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from aiohttp import web

from scrapwatch.errors import UsageError
from scrapwatch.web.keys import MONITOR, TOKEN

Right = Literal["read", "change"]

RIGHT = web.RequestKey[Right]("right")
NEW_NAME = web.RequestKey("new_name", str)
NAME_COOKIE = "scrapwatch-name"
COOKIE_SECONDS = 400 * 86_400  # the longest that browsers keep one
LONGEST_NAME = 80


class Visitor(NamedTuple):
    name: str
    named_by_proxy: bool
    may_change: bool
    logged_in: bool  # with a token, so there is something to log out of


def visitor(request: web.Request) -> Visitor:
    right = request.get(RIGHT)
    return Visitor(
        user_name(request), bool(_from_proxy(request)), right == "change", bool(right and request.app[TOKEN])
    )


def user_name(request: web.Request, typed: str = "") -> str:
    """The proxy's word; else what was typed, which the browser then remembers; else what it remembers; else ""."""
    if name := _from_proxy(request):
        return name
    if name := _tidy(typed):
        if len(name) > LONGEST_NAME:
            raise UsageError(f"a name may have {LONGEST_NAME} characters, and this one has {len(name):,}")
        request[NEW_NAME] = name
    return request.get(NEW_NAME, _tidy(unquote(request.cookies.get(NAME_COOKIE, "")))[:LONGEST_NAME])


def forget_name(request: web.Request) -> None:
    request[NEW_NAME] = ""


async def remember_name(request: web.Request, response: web.StreamResponse) -> None:
    if (name := request.get(NEW_NAME)) is not None:
        response.headers.add("Set-Cookie", cookie(request, NAME_COOKIE, quote(name, safe="")))


def cookie(request: web.Request, name: str, value: str) -> str:
    """A Set-Cookie header; an empty value deletes. Lax, so that a link in a mail opens without asking again."""
    secure = request.secure or (request.app[MONITOR].settings.service.url or "").startswith("https:")
    return (
        f"{name}={value}; Path=/; Max-Age={COOKIE_SECONDS * bool(value)}; HttpOnly; SameSite=Lax" + "; Secure" * secure
    )


def _from_proxy(request: web.Request) -> str:
    """Any client can send such a header, so it counts only where the settings say that a proxy sets it."""
    header = request.app[MONITOR].settings.service.user_header
    return _tidy(request.headers.get(header, ""))[:LONGEST_NAME] if header else ""


def _tidy(name: str) -> str:
    return "".join(filter(str.isprintable, " ".join(name.split())))

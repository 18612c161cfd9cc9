"""Who may ask. On loopback, anyone on this machine but no other site's page; elsewhere, whoever has the token."""

import hmac
import ipaddress
import logging
import os
import secrets
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from scrapwatch.client import TOKEN_VARIABLE
from scrapwatch.errors import UsageError
from scrapwatch.settings import Service
from scrapwatch.web.visitor import RIGHT, Right

LOGIN, LOGOUT = "/login", "/logout"
OPEN_PATHS = ("/healthz", LOGIN, LOGOUT)
READ_TOKEN_VARIABLE = "SCRAPWATCH_READ_TOKEN"
NEEDS_LOGIN = web.RequestKey("needs_login", str)  # why, in words for the login page
SHORTEST_TOKEN = 16
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

log = logging.getLogger(__name__)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def access_token(service: Service) -> str | None:
    """The token from the environment or the token file, which is made on first start. None where none is needed."""
    token, source = os.environ.get(TOKEN_VARIABLE, "").strip(), TOKEN_VARIABLE
    if not token:
        # A public `url` means a proxy in front, through which anyone would look local.
        private = is_loopback(service.host) and (not service.url or is_loopback(URL(service.url).host))
        if private and not service.token_file:
            return None
        file = Path(service.token_file or Path(service.data, "token"))
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o640)) as new:
                file.chmod(0o640)  # whatever the umask: in the stack, Prometheus reads it by its group
                new.write(secrets.token_urlsafe(32))
        token, source = file.read_text(encoding="utf-8-sig").strip(), str(file)
    if len(token) < SHORTEST_TOKEN:
        raise UsageError(f"the token in {source} has fewer than {SHORTEST_TOKEN} characters")
    if len(read_token := tokens(token)["read"]) < SHORTEST_TOKEN or read_token == token:
        raise UsageError(
            f"{READ_TOKEN_VARIABLE} needs {SHORTEST_TOKEN} characters, and must differ from the full token"
        )
    log.info("Requests need the token in %s", source)
    return token


def tokens(token: str) -> dict[Right, str]:
    """The read-only one follows from the full one, but not the other way round, unless the environment gives it."""
    derived = "read-" + hmac.new(token.encode(), b"read only", "sha256").hexdigest()[:32]
    return {"change": token, "read": os.environ.get(READ_TOKEN_VARIABLE, "").strip() or derived}


def session_cookie(token: str) -> tuple[str, str]:
    """What a browser holds in place of the token. Ports share their cookies, so each token has a name of its own."""
    name, value = (hmac.new(token.encode(), use, "sha256").hexdigest() for use in (b"cookie name", b"browser session"))
    return f"scrapwatch-{name[:8]}", value


def matches(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def guard(token: str | None, url: str | None) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        changes = request.method not in ("GET", "HEAD")
        if changes and _from_another_site(request, url):
            raise web.HTTPForbidden(text="Pages of other sites may not post here.\n")
        if request.path in OPEN_PATHS or request.match_info.route.name == "script":
            return await handler(request)
        # Another site can point its own name at 127.0.0.1, and would then count as the same origin.
        if token is None and not is_loopback(_host_name(request)):
            raise web.HTTPForbidden(text="Without a token, the monitor answers only as localhost.\n")
        if (right := "change" if token is None else _right(request, token)) is None:
            if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
                raise web.HTTPSeeOther(f"{LOGIN}?{urlencode({'next': request.raw_path})}")
            request[NEEDS_LOGIN] = "Nothing was stored: this browser is logged out, or the token has changed."
            raise web.HTTPUnauthorized(
                text=f"This needs the monitor's token; commands read it from {TOKEN_VARIABLE}.\n",
                headers={"WWW-Authenticate": "Bearer"},
            )
        request[RIGHT] = right
        if changes and right == "read":
            request[NEEDS_LOGIN] = "Nothing was stored: this browser has the read-only token, and needs the full one."
            raise web.HTTPForbidden(text="The read-only token changes nothing.\n")
        return await handler(request)

    return middleware


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _host_name(request: web.Request) -> str | None:
    try:
        return request.url.host
    except ValueError:
        return None


def _from_another_site(request: web.Request, url: str | None) -> bool:
    """Browsers name the page that a post comes from; programs name none."""
    if (origin := request.headers.get("Origin")) is None:
        return request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    own = {f"http://{request.host}", f"https://{request.host}", url and str(URL(url).origin())}
    return origin not in own


def _right(request: web.Request, token: str) -> Right | None:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    secrets_by_right = tokens(token)
    if scheme.lower() != "bearer":
        offered = request.cookies.get(session_cookie(token)[0], "")
        secrets_by_right = {right: session_cookie(own)[1] for right, own in secrets_by_right.items()}
    return next((right for right, secret in secrets_by_right.items() if matches(offered.strip(), secret)), None)

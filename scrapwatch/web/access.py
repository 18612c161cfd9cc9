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

LOGIN = "/login"
OPEN_PATHS = ("/healthz", LOGIN)
SHORTEST_TOKEN = 16
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'"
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
    log.info("Requests need the token in %s", source)
    return token


def session_cookie(token: str) -> tuple[str, str]:
    """What a browser holds in place of the token. Ports share their cookies, so each token has a name of its own."""
    name, value = (hmac.new(token.encode(), use, "sha256").hexdigest() for use in (b"cookie name", b"browser session"))
    return f"scrapwatch-{name[:8]}", value


def matches(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def guard(token: str | None, url: str | None) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method not in ("GET", "HEAD") and _from_another_site(request, url):
            raise web.HTTPForbidden(text="Pages of other sites may not post here.\n")
        if request.path in OPEN_PATHS:
            return await handler(request)
        if token is None:
            # Another site can point its own name at 127.0.0.1, and would then count as the same origin.
            if not is_loopback(_host_name(request)):
                raise web.HTTPForbidden(text="Without a token, the monitor answers only as localhost.\n")
        elif not _authorised(request, token):
            if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
                raise web.HTTPSeeOther(f"{LOGIN}?{urlencode({'next': request.raw_path})}")
            raise web.HTTPUnauthorized(
                text=f"This needs the monitor's token; commands read it from {TOKEN_VARIABLE}.\n",
                headers={"WWW-Authenticate": "Bearer"},
            )
        return await handler(request)

    return middleware


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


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


def _authorised(request: web.Request, token: str) -> bool:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return matches(offered.strip(), token)
    name, value = session_cookie(token)
    return matches(request.cookies.get(name, ""), value)

"""What the routes answer with: a page and its scripts, JSON, or a file."""

import re
from typing import Any

import msgspec
from aiohttp import web

from analysis.zones import zone_of
from scrapwatch.engine.board import Line
from scrapwatch.pages.assets import scripts
from scrapwatch.pages.render import render
from scrapwatch.pages.tables import table_csv
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from scrapwatch.web.visitor import visitor

routes = web.RouteTableDef()


async def page(request: web.Request, template: str, status: int = 200, **context: Any) -> web.Response:
    """With a `line` in the context, times are in its zone. With `csv` in the query, the answer is that table."""
    if isinstance(line := context.get("line"), Line):
        context.setdefault("zone", zone_of(request.app[MONITOR].settings.options(line.name).timezone))
    context["visitor"] = visitor(request)
    address = request.raw_path if request.method == "GET" and status == 200 else ""
    text = await in_thread(request, "page", lambda: render(template, live=True, address=address, **context))
    if not (address and (name := request.query.get("csv"))):
        return web.Response(text=text, status=status, content_type="text/html")
    if (body := await in_thread(request, "page", table_csv, text, name)) is None:
        raise not_found("This page no longer has that table.")
    file = re.sub(r"[^\w-]", "-", name, flags=re.ASCII)
    return web.Response(body=body, headers=attachment(f"{file}.csv", "text/csv; charset=utf-8"))


@routes.get("/static/{name}", name="script")
async def script(request: web.Request) -> web.Response:
    """Needs no token: it is the same for every monitor."""
    if (path := scripts().get(request.match_info["name"])) is None:
        raise web.HTTPNotFound
    headers = {"Cache-Control": "max-age=31536000, immutable", "Content-Type": "text/javascript; charset=utf-8"}
    return web.Response(body=await in_thread(request, "page", path.read_bytes), headers=headers)


def attachment(name: str, kind: str) -> dict[str, str]:
    return {"Content-Type": kind, "Content-Disposition": f'attachment; filename="{name}"'}


def answer(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body) + b"\n", status=status, content_type="application/json")


def not_found(reason: str) -> web.HTTPNotFound:
    """`explain_refusals` makes a page of it for people."""
    return web.HTTPNotFound(text=f"{reason}\n")

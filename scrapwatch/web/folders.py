"""The followed folders, for people and for programs."""

from itertools import islice
from typing import Any

import msgspec
import tomli_w
from aiohttp import web

from scrapwatch.folders.taking import topic_of
from scrapwatch.web.answers import answer, page
from scrapwatch.web.asked import MAX_LISTED
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.threads import in_thread
from storage.rejections import list_rejections

SHOWN = 50

routes = web.RouteTableDef()


@routes.get("/api/folders")
async def folders(request: web.Request) -> web.Response:
    return answer({"folders": _described(request, MAX_LISTED)})


@routes.get("/folders")
async def folders_page(request: web.Request) -> web.Response:
    database, described = request.app[MONITOR].database, _described(request, SHOWN)
    for name, own in described.items():
        own["rows_shown"] = await in_thread(request, "page", list_rejections, database, SHOWN, None, topic_of(name))
        own["unmet"] = request.app[MONITOR].board.folders[name].unmet
        for kind in own["kinds"]:
            kind["toml"] = tomli_w.dumps({"folder": {name: {"path": own["path"], "mapping": kind["mapping"]}}})
    return await page(request, "folders.html", folders=described)


def _described(request: web.Request, most: int) -> dict[str, dict[str, Any]]:
    board = request.app[MONITOR].board
    return {
        name: status.summary()
        | {
            "rejected_rows": board.kept_rejections.get(topic_of(name), 0),
            "reasons": [{"file": file, "reason": why} for file, why in islice(status.bad_files.items(), most)],
            "kinds": [
                {"columns": names, "mapping": msgspec.json.decode(msgspec.json.encode(mapping))}
                for names, mapping in islice(status.mappings.items(), most)
            ],
        }
        for name, status in board.folders.items()
    }

"""Uploads and a line's choices, for programs. The pages in files.py do the same through the same desk."""

import asyncio

import msgspec
from aiohttp import web

from scrapwatch.errors import UsageError
from scrapwatch.public import uploads as public
from scrapwatch.public import views
from scrapwatch.uploads.desk import Desk, state_of
from scrapwatch.uploads.line_choices import checked_tests
from scrapwatch.uploads.preview import Count, Preview
from scrapwatch.uploads.runs import result
from scrapwatch.web.answers import answer, not_found
from scrapwatch.web.asked import asked_line
from scrapwatch.web.bodies import posted_json
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.receiving import take_upload
from scrapwatch.web.threads import in_thread
from scrapwatch.web.visitor import user_name
from scrapwatch.wording.reading import Question
from storage.uploads import Upload

routes = web.RouteTableDef()


def desk_of(request: web.Request) -> Desk:
    return request.app[MONITOR].desk


def known_upload(request: web.Request, *, with_files: bool = False) -> Upload:
    if (upload := desk_of(request).uploads.get(request.match_info["id"])) is None:
        raise not_found("There is no such upload. It may have been deleted.")
    if with_files and not desk_of(request).shelf.has(upload):
        raise not_found("The files of this upload have been deleted.")
    return upload


def storing_failure(desk: Desk, upload: Upload) -> str | None:
    failed = result(desk.storing(upload)) if upload.send and upload.stored is None else None
    return failed and failed.text


async def finished_reading(request: web.Request) -> Preview:
    """Of the upload as it is when the reading ends."""
    while True:
        await asyncio.wait([task := desk_of(request).reading(known_upload(request, with_files=True))])
        if seen := result(task):
            return seen


@routes.get("/api/uploads")
async def uploads(request: web.Request) -> web.Response:
    desk = desk_of(request)
    gone = await desk.taken_back()
    return answer({"uploads": [_upload(desk, own, gone) for own in reversed(desk.uploads.values())]})


@routes.post("/api/uploads")
async def add(request: web.Request) -> web.Response:
    return answer(_upload(desk_of(request), await take_upload(request), {}), 201)


@routes.get("/api/uploads/{id}")
async def one(request: web.Request) -> web.Response:
    gone = await desk_of(request).taken_back()
    return answer(_upload(desk_of(request), known_upload(request), gone))


@routes.get("/api/uploads/{id}/reading")
async def reading(request: web.Request) -> web.Response:
    seen = await finished_reading(request)
    return answer(
        public.Reading(
            mapping=seen.mapping,
            question=seen.question and seen.question.text,
            asks=list(seen.question.asks if seen.question else seen.open_points),
            notes=list(seen.notes),
            sheets=list(seen.sheets),
            columns=[
                public.Column(name=own.name, role=own.role, cells=list(own.cells), summary=own.summary)
                for own in seen.columns
            ],
            verdicts={own.value: own.rows for own in seen.verdicts},
            counted=_count(seen.exclusions.left),
            excluded={test: _count(count) if count else None for test, count in seen.exclusions.counts.items()},
        )
    )


@routes.post("/api/uploads/{id}/choices")
async def choose(request: web.Request) -> web.StreamResponse:
    upload, asked = known_upload(request), await posted_json(request, public.UploadChoices)
    if asked.mapping and (asked.mapping.registry_url or asked.mapping.envelope):
        raise UsageError("`format`, `registry_url` and `envelope` are for messages, not for files")
    await desk_of(request).choose(upload.id, asked.mapping, asked.exclude)
    return await reading(request)


@routes.get("/api/uploads/{id}/causes")
async def causes(request: web.Request) -> web.Response:
    desk, seen = desk_of(request), await finished_reading(request)
    found = seen.question or result(desk.search(upload := known_upload(request), seen))
    if isinstance(found, Question):
        raise web.HTTPConflict(text=f"{found.text}\n")
    if found is None:
        step = desk.step(upload, "search")
        return answer(public.Search(step=step.what, done=step.done, total=step.total) if step else public.Search(), 202)
    defects = [
        views.defect(line if len(found) > 1 else upload.line or line, own, list(map(views.cause, own.causes)))
        for line, of_line in found.items()
        for own in of_line
    ]
    return answer(public.Search(defects=defects))


@routes.post("/api/uploads/{id}/keep")
async def keep(request: web.Request) -> web.Response:
    desk, upload = desk_of(request), known_upload(request)
    if (line := request.query.get("line", upload.line)) != upload.line:
        await desk.aim(upload.id, line)
    kept = await desk.keep(upload.id, user_name(request), skip_overlap=request.query.get("overlap") != "store")
    return answer(_upload(desk, kept, {}), 202)


@routes.post("/api/uploads/{id}/delete")
async def delete(request: web.Request) -> web.Response:
    await desk_of(request).delete(known_upload(request).id)
    return answer({})


@routes.get("/api/line-choices")
async def line_choices(request: web.Request) -> web.Response:
    own = desk_of(request).choices.of(asked_line(request).name)
    return answer(public.LineChoices(timezone=own.timezone, exclude=own.exclude, upstream=own.upstream))


@routes.post("/api/line-choices")
async def set_line_choices(request: web.Request) -> web.StreamResponse:
    choices, line = desk_of(request).choices, asked_line(request)
    asked = await posted_json(request, public.LineChoices)
    own = msgspec.structs.replace(
        choices.of(line.name), timezone=asked.timezone, exclude=checked_tests(asked.exclude), upstream=asked.upstream
    )
    await in_thread(request, "retry", choices.store, own, user_name(request))
    return await line_choices(request)


def _upload(desk: Desk, upload: Upload, taken_back: dict[str, str]) -> public.Upload:
    same = {name: getattr(upload, name) for name in public.Upload.__struct_fields__ if hasattr(upload, name)}
    state, failure = state_of(upload, taken_back), storing_failure(desk, upload)
    return public.Upload(**same, state=state, has_files=desk.shelf.has(upload), failure=failure)


def _count(count: Count) -> public.PartCount:
    return public.PartCount(parts=count.parts, judged=count.judged, failed=count.failed)

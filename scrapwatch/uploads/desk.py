"""The life of an upload: it is read, corrected and searched, and then kept as a line or let go."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from analysis.findings import Defect
from analysis.options import Options
from scrapwatch.engine.engine import Engine
from scrapwatch.engine.intake import HTTP_RECORDS, Message, Receipt
from scrapwatch.errors import UsageError
from scrapwatch.uploads import jobs
from scrapwatch.uploads.jobs import Spans, Step
from scrapwatch.uploads.line_choices import LineChoices, checked_tests
from scrapwatch.uploads.preview import Preview, preview
from scrapwatch.uploads.runs import Runs, result
from scrapwatch.uploads.shelf import KEPT_FOR, Shelf
from scrapwatch.wording.reading import Question
from storage.errors import StorageError
from storage.record import DEFAULT_LINE
from storage.retractions import standing_retractions
from storage.sends import list_sends
from storage.uploads import Upload, delete_upload, list_uploads, save_upload
from stream.limits import MAX_NAME_LENGTH
from stream.mapping.mapping import Mapping
from stream.names import clean

T = TypeVar("T")
State = Literal["draft", "storing", "kept", "taken back"]
Findings = dict[str, tuple[Defect, ...]]

BATCH_BYTES = 4 * 2**20
TIDY_SECONDS = 60

log = logging.getLogger(__name__)


class Desk:
    """Lives in the event loop. What a person chose is stored; what follows from it is worked out when asked for.

    Its methods raise UsageError for what cannot be done.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._database = engine, engine.database
        self.shelf, self.runs, self.choices = Shelf(engine.database.folder), Runs(), LineChoices(engine)
        self.uploads = {upload.id: upload for upload in list_uploads(engine.database)}  # the oldest first
        self._turn = asyncio.Lock()  # a second click waits for the first, and then sees what it did
        self._threads = ThreadPoolExecutor(4, "desk")  # asyncio's own few are for the lines
        self.shelf.remove_all_but(self.uploads)

    async def run(self) -> None:
        """Until cancelled. Storing that was cut short goes on, and old files go."""
        try:
            while True:
                for upload in list(self.uploads.values()):
                    if upload.send and upload.stored is None:
                        self.storing(upload)
                    elif datetime.now(UTC) - upload.arrived > KEPT_FOR and self.shelf.has(upload):
                        with suppress(StorageError, UsageError):
                            await self.delete(upload.id)
                await self.runs.rest()
                await asyncio.sleep(TIDY_SECONDS)
        finally:
            await self.runs.close()
            await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)  # the database closes next

    async def taken_back(self) -> dict[str, str]:
        """The retraction of each send that was taken back, whether from a page or by the command."""
        return {own.send: own.id for own in await self._in_thread(standing_retractions, self._database) if own.send}

    async def state(self, upload: Upload) -> State:
        return state_of(upload, await self.taken_back())

    async def last_kept(self, line: str, before: Upload | None = None) -> Upload | None:
        """The upload whose mapping the line's next file starts from."""
        gone = await self.taken_back()
        own = [one for one in self.uploads.values() if line in one.lines and state_of(one, gone) == "kept"]
        return max((one for one in own if one != before), key=lambda one: one.kept or one.arrived, default=None)

    async def add(self, upload_id: str, files: list[str], size: int, author: str, line: str, zone: str) -> Upload:
        """The files are on the shelf. `zone` is the browser's, which counts where no setting has one."""
        if earlier := await self.last_kept(line := line and self._line_name(line)):
            mapping = earlier.mapping
        else:
            mapping = _json(Mapping())
            with suppress(ValueError):
                mapping = _json(Mapping(timezone=self._engine.settings.options(line).timezone or zone or None))
        return await self._save(Upload(upload_id, datetime.now(UTC), author, files, size, mapping, not earlier, line))

    async def choose(
        self,
        upload_id: str,
        mapping: Mapping | None = None,
        exclude: Sequence[str] | None = None,
        propose: bool = False,
    ) -> Upload:
        """One that was taken back becomes a draft again."""
        async with self._turn:
            upload = await self._draft(upload_id)
            if mapping is not None:
                upload = replace(upload, mapping=_json(mapping), propose=propose)
            return await self._save(upload if exclude is None else replace(upload, exclude=checked_tests(exclude)))

    async def aim(self, upload_id: str, line: str) -> Upload:
        async with self._turn:
            return await self._save(replace(await self._draft(upload_id), line=line and self._line_name(line)))

    async def delete(self, upload_id: str) -> None:
        """Of one that was kept, only the files go."""
        async with self._turn:
            if (upload := self.uploads.get(upload_id)) and upload.send and upload.stored is None:
                if not self.storing(upload).done():
                    raise UsageError("its records are still being stored")
                sends = await self._in_thread(partial(list_sends, self._database, send=upload.send))
                await self._save(replace(upload, stored=sum(own.records for own in sends)))  # as far as it got
            self.runs.forget(upload_id)
            if upload and not upload.send:
                await self._in_thread(delete_upload, self._database, upload_id)
                del self.uploads[upload_id]
            await self._in_thread(self.shelf.remove, upload_id)

    def options(self, upload: Upload) -> Options:
        """Those of its line, with its own."""
        mapping = mapping_of(upload)
        if upload.send and upload.line in self._engine.board.lines:  # the line has taken them over
            return self._engine.settings.options(upload.line)
        return self.choices.options(upload.line, mapping.timezone, upload.exclude, mapping.keep)

    def reading(self, upload: Upload) -> asyncio.Task[Preview]:
        given = (self.shelf.paths(upload), mapping := mapping_of(upload), upload.propose, self.options(upload))

        async def work() -> Preview:
            seen = await self.runs.in_worker("read", preview, *given)
            return Preview(mapping, mapping, seen) if isinstance(seen, Question) else seen

        return self.runs.task(upload.id, "reading", given, work)

    def search(self, upload: Upload, seen: Preview) -> asyncio.Task[Findings | Question]:
        paths, options, progress = self.shelf.paths(upload), self.options(upload), self.shelf.scratch(upload, "search")

        async def work() -> Findings | Question:
            progress.unlink(missing_ok=True)
            return await self.runs.in_worker("search", jobs.search, paths, seen.given, options, progress)

        # The whole mapping stays the same when the upload is kept, so its findings do too.
        return self.runs.task(upload.id, "search", (seen.mapping, options), work)

    def step(self, upload: Upload, work: Literal["search", "storing"]) -> Step | None:
        return jobs.step_in(self.shelf.scratch(upload, work))

    async def overlap(self, upload: Upload, seen: Preview) -> Spans:
        """The spans of earlier sends that reach into this one. Without serials, a part in both would count twice."""
        return {} if seen.mapping.part or not seen.columns else await self._overlap(upload, seen)

    async def _overlap(self, upload: Upload, seen: Preview) -> Spans:
        counts = dict(zip(lines_of(upload, seen), seen.lines.values(), strict=False))
        gone, spans = await self.taken_back(), Spans()
        for send in await self._in_thread(list_sends, self._database):
            own = counts.get(send.line) if send.id not in {*gone, upload.send} else None
            if own and own.first and own.last and send.first <= own.last and own.first <= send.last:
                spans.setdefault(send.line, []).append((send.first, send.last))
        return spans

    def obstacle(self, upload: Upload, seen: Preview) -> str:
        """Why it cannot be kept as it is read now, if so."""
        settings, lines = self._engine.settings, lines_of(upload, seen)
        if seen.question:
            return f"The files cannot be read yet. {seen.question.text}"
        if not (seen.judged or seen.measured):
            return "No part has a verdict or a quality measure, so there would be nothing to watch."
        if foreign := [line for line in lines if not settings.service.owns(line)]:
            return f"The line {foreign[0]} is not among those that the settings give to this monitor."
        if any(line in self._engine.board.lines for line in lines) and not all(
            own.first for own in seen.lines.values()
        ):
            return "The parts have no times, so they cannot be put in order with those that the line has."
        return ""

    async def keep(self, upload_id: str, author: str, *, skip_overlap: bool) -> Upload:
        """Begins to store its records. Asking twice does it once, unless it has failed."""
        if await self.state(upload := self.uploads[upload_id]) in ("storing", "kept"):
            if upload.stored is None and result(self.storing(upload)) is not None:
                self.runs.forget(upload.id, "storing")
                self.storing(upload)
            return upload
        await asyncio.wait([task := self.reading(await self._draft(upload_id))])
        async with self._turn:
            if (now := self.uploads.get(upload_id)) and now.send != upload.send and now.send:
                return now
            if now != upload or task.cancelled():
                raise UsageError("the upload was changed meanwhile: look at it again")
            if not (lines := lines_of(upload, seen := task.result())):
                raise UsageError(self.obstacle(upload, seen) or "give the line a name")
            if obstacle := self.obstacle(upload, seen):
                raise UsageError(obstacle)
            for line in lines:
                choice = (seen.mapping.timezone, upload.exclude, seen.given.keep)
                await self._in_thread(self.choices.add, line, author, *choice)
            upload = replace(
                await self._draft(upload_id),
                mapping=_json(seen.mapping),
                propose=False,
                line=lines[0] if len(lines) == 1 else "",
                send=f"upload-{upload.id}-{secrets.token_hex(2)}",
                kept=datetime.now(UTC),
                lines=lines,
                columns=[column.name for column in seen.columns],
                skip_overlap=skip_overlap,
            )
            self.storing(await self._save(upload))
            return upload

    def storing(self, upload: Upload) -> asyncio.Task[Question | None]:
        """It is safe to run again, since the monitor stores each record once."""
        return self.runs.task(upload.id, "storing", upload.send, lambda: self._store(upload))

    async def _store(self, upload: Upload) -> Question | None:
        file, progress = self.shelf.scratch(upload, "records.jsonl"), self.shelf.scratch(upload, "storing")
        try:
            progress.unlink(missing_ok=True)
            given = (self.shelf.paths(upload), mapping := mapping_of(upload))
            skip = Spans()
            if upload.skip_overlap and not mapping.part:
                seen = await self.runs.in_worker("read", preview, *given, False, Options())
                skip = {} if isinstance(seen, Question) else await self.overlap(upload, seen)
            counts = await self.runs.in_worker("read", jobs.write_records, *given, upload.line, skip, file)
            if isinstance(counts, Question):
                return counts
            done = duplicates = rejected = 0
            with file.open("rb") as lines:
                while receipt := await self._in_thread(self._store_batch, lines, upload):
                    duplicates, rejected = duplicates + receipt.duplicates, rejected + len(receipt.rejected)
                    done += receipt.stored
                    jobs.tell_step(progress, "storing", done + duplicates, counts[0])
            await self._save(replace(upload, stored=done, duplicates=duplicates, skipped=counts[1], rejected=rejected))
        except (OSError, StorageError) as error:
            log.error("Upload %s could not be stored: %s", upload.id, error)
            return Question(f"The records could not be stored: {error}", ())
        finally:
            with suppress(OSError):
                file.unlink()
        return None

    def _store_batch(self, lines: IO[bytes], upload: Upload) -> Receipt | None:
        messages = [Message(HTTP_RECORDS, line.strip(), send=upload.send) for line in lines.readlines(BATCH_BYTES)]
        return self._engine.intake.take(messages) if messages else None

    async def _draft(self, upload_id: str) -> Upload:
        if (upload := self.uploads.get(upload_id)) is None or not self.shelf.has(upload):
            raise UsageError("its files have been deleted: drop them again")
        if await self.state(upload) in ("storing", "kept"):
            raise UsageError("this upload is kept already: take it back first, or change its line's settings")
        return Upload(*msgspec.structs.astuple(upload)[: Upload.__struct_fields__.index("send")])

    async def _save(self, upload: Upload) -> Upload:
        await self._in_thread(save_upload, self._database, upload)
        self.uploads[upload.id] = upload
        return upload

    async def _in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    def _line_name(self, typed: str) -> str:
        """`Press 1` is the line that is called `press 1`."""
        if not 0 < len(name := clean(typed)) <= MAX_NAME_LENGTH:
            raise UsageError(f"a line's name needs 1 to {MAX_NAME_LENGTH} characters")
        lines = self._engine.board.lines
        return name if name in lines else next((own for own in lines if own.casefold() == name.casefold()), name)


def state_of(upload: Upload, taken_back: dict[str, str]) -> State:
    if upload.send is None:
        return "draft"
    return "storing" if upload.stored is None else "taken back" if upload.send in taken_back else "kept"


def mapping_of(upload: Upload) -> Mapping:
    return msgspec.json.decode(upload.mapping, type=Mapping)


def names_its_lines(seen: Preview) -> bool:
    return list(seen.lines) not in ([], [DEFAULT_LINE])


def lines_of(upload: Upload, seen: Preview) -> list[str]:
    """Where its parts would go."""
    return list(seen.lines) if names_its_lines(seen) else [upload.line] * bool(upload.line)


def _json(mapping: Mapping) -> str:
    return msgspec.json.encode(mapping).decode()

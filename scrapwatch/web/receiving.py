"""Takes the files of a posted form onto the disk, in bounded memory."""

from pathlib import Path

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import BadHttpMessage

from scrapwatch.errors import UsageError
from scrapwatch.uploads.shelf import KEPT_FOR, MAX_FILES, MAX_SHELF_BYTES, MAX_SHELVED, MAX_UPLOAD_BYTES, file_name
from scrapwatch.web.bodies import DISK_PLACES
from scrapwatch.web.keys import MONITOR
from scrapwatch.web.pace import Pace
from scrapwatch.web.threads import in_thread
from scrapwatch.web.visitor import user_name
from storage.errors import StorageError
from storage.uploads import Upload

PIECE_BYTES = 2**18
FORM_BYTES = 2**20  # for what stands around the files
FIELDS = ("line", "timezone")
LONGEST_FIELD_BYTES = 2**13
LIMITS = f"{MAX_UPLOAD_BYTES // 2**20} MB in up to {MAX_FILES} files"


async def take_upload(request: web.Request) -> Upload:
    """All of its files, or none."""
    desk = request.app[MONITOR].desk
    if request.content_type != "multipart/form-data" or "Content-Encoding" in request.headers:
        raise web.HTTPUnsupportedMediaType(text="Files are posted as multipart/form-data, with no Content-Encoding.\n")
    _check_size((request.content_length or 0) - FORM_BYTES)
    async with request.app[DISK_PLACES]:
        shelved = [own.size for own in desk.uploads.values() if desk.shelf.has(own)]
        if sum(shelved) + (request.content_length or 0) > MAX_SHELF_BYTES or len(shelved) >= MAX_SHELVED:
            most = f"{MAX_SHELF_BYTES // 2**30} GB of files from up to {MAX_SHELVED} uploads"
            text = f"The monitor holds {most}, each for {KEPT_FOR.days} days. Delete some to make room.\n"
            raise web.HTTPInsufficientStorage(text=text)
        upload_id = ""
        try:
            upload_id = await in_thread(request, "upload", desk.shelf.new_id)
            sizes, fields = await _parts(request, desk.shelf.files_folder(upload_id))
            if not sizes:
                raise UsageError("choose a file first")
            line, zone = (fields.get(name, request.query.get(name, "")) for name in FIELDS)
            return await desk.add(upload_id, list(sizes), sum(sizes.values()), user_name(request), line, zone)
        except ConnectionError:
            raise
        except OSError as error:
            raise StorageError(f"the files cannot be written to the data folder: {error.strerror}") from error
        except (ValueError, BadHttpMessage, RuntimeError, AssertionError) as error:  # aiohttp's for a broken form
            raise web.HTTPBadRequest(text=f"The form cannot be read, so no file was taken: {error}\n") from error
        finally:
            if upload_id and upload_id not in desk.uploads:
                desk.shelf.remove(upload_id)


async def _parts(request: web.Request, folder: Path) -> tuple[dict[str, int], dict[str, str]]:
    """The size of each file, and the other fields."""
    pace, form = Pace(request), await request.multipart()
    sizes: dict[str, int] = {}
    fields: dict[str, str] = {}
    for _ in range(MAX_FILES + len(FIELDS) + 1):
        if (part := await pace.wait(form.next())) is None:
            return sizes, fields
        if not isinstance(part, BodyPartReader):
            raise ValueError("it holds another form")
        if not part.filename:
            text = b""
            while not part.at_eof():
                if len(text := text + await pace.read(part.read_chunk())) > LONGEST_FIELD_BYTES:
                    raise ValueError(f"its field {part.name} is long, but has no file name")
            fields[part.name or ""] = text.decode()
            continue
        if len(sizes) == MAX_FILES:
            break
        sizes[name := file_name(part.filename, sizes)] = 0
        with (folder / name).open("xb") as file:
            while not part.at_eof():
                sizes[name] += len(piece := await pace.read(part.read_chunk(PIECE_BYTES)))
                _check_size(sum(sizes.values()))
                await in_thread(request, "upload", file.write, piece)
    raise _too_large(0)


def _check_size(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise _too_large(size)


def _too_large(size: int) -> web.HTTPError:
    text = f"An upload may hold {LIMITS}. Pack a large CSV file as zip or gzip, or split it.\n"
    return web.HTTPRequestEntityTooLarge(MAX_UPLOAD_BYTES, size, text=text)

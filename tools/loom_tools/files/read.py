"""The `file_read` tool."""

import os
import re
from typing import Annotated

from loom_tools import AtLeast, Context, Image, Result, ToolError, os_errors, tool
from loom_tools.annotators import FileUse, annotate
from loom_tools.files.excerpt import ReadRequest, excerpt
from loom_tools.text.encoding import HEAD, Encoding
from loom_tools.workspace.changeset import seen
from loom_tools.workspace.paths import REFUSED_PATH
from loom_tools.workspace.regular import open_regular

IMAGE_LIMIT = 16 << 20
"""For all the images of one call. In base64 they still fit in a message."""
PATH_LIMIT = 50
_NOTE_SIZE = 70

_IMAGE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)",
    re.DOTALL,
)


@tool(name="file_read", read_only=True, paths=["path", "paths"])
def FileRead(
    ctx: Context,
    path: str | None = None,
    paths: list[str] | None = None,
    offset: int = 1,
    limit: Annotated[int, AtLeast(1)] | None = None,
    line_numbers: bool = False,
    encoding: str | None = None,
) -> Result:
    """Read a text file or an image (PNG, JPEG, GIF, WebP).

    Args:
        paths: Several files, instead of path.
        offset: First line, from 1. Negative counts from the end.
        limit: Most lines.
    """
    request = ReadRequest(offset or 1, limit, line_numbers, encoding)
    if path and paths:
        raise ToolError("Both path and paths were given. Put every file in paths.")
    if paths:
        return _read_several(ctx, list(dict.fromkeys(paths)), request)
    if not path:
        raise ToolError('No file was named. Pass path, such as "README.md", or paths for several.')
    result = _read(ctx, path, request, ctx.budget.text, IMAGE_LIMIT)
    annotate(ctx, _use(path, request, result))
    ctx.notes += result.notes
    return result._replace(notes=())


def _read(ctx: Context, path: str, request: ReadRequest, share: int, room: int) -> Result:
    """One file, as up to `share` of the budget in text, or `room` bytes of image."""
    real = ctx.workspace.resolve(path)
    name = ctx.workspace.relative(real)
    with os_errors(name):
        file, status = open_regular(real, name)
        with file:
            mark = seen.observe(ctx.workspace, real, file.fileno(), status)
            head = os.pread(file.fileno(), HEAD, 0)
            if not request.encoding and (image := _IMAGE.match(head)):
                if status.st_size > room:
                    raise ToolError(
                        f"{name} is {status.st_size:,} bytes, and the limit for the images of one "
                        f"call is {IMAGE_LIMIT >> 20} MiB. Read a smaller copy, or fewer at once.",
                        "too_large",
                    )
                mime_type = f"image/{image.lastgroup}"
                block = Image(file.readall(), mime_type).block()
                result = Result(f"{name} ({mime_type}, {status.st_size:,} bytes)", [block])
            else:
                encoding = Encoding.of(head, request.encoding)
                encoding.require_text(head, name)
                text, notes = excerpt(
                    file.fileno(), status.st_size, name, encoding, request, ctx.budget, share
                )
                result = Result(text, notes=notes)
    if mark:
        seen.keep(ctx.workspace, real, mark)
    return result


def _read_several(ctx: Context, paths: list[str], request: ReadRequest) -> Result:
    """Each file under a heading. One that fails does not fail the others."""
    headings = {path: f"==> {path} <==\n" for path in paths}
    budget = ctx.budget
    left = budget.text - sum(budget.size(f"{heading}\n\n") for heading in headings.values())
    if budget.in_bytes:  # Each file's notes must fit too, or the model could not go on.
        left -= sum(budget.size(f"{path}\n") + _NOTE_SIZE for path in paths)
    if len(paths) > PATH_LIMIT or left < budget.text // 2:
        raise ToolError(
            f"paths is too long: the limit is {PATH_LIMIT} files, or fewer if their names would "
            "fill the result. Read fewer at once.",
            "too_large",
        )
    room = IMAGE_LIMIT
    results: dict[str, Result] = {}
    # Smallest first, so that what a small file leaves of its share goes to the large ones.
    for path in sorted(paths, key=lambda path: _size(ctx, path)):
        share = left // (len(paths) - len(results))
        try:
            result = _read(ctx, path, request, share, room)
        except ToolError as error:
            result = Result(budget.head(str(error), share), error=error.kind)
        results[path] = result
        left -= budget.size(result.text)
        room -= sum(len(block["data"]) * 3 // 4 for block in result.blocks)

    sections = (headings[path] + results[path].text.removesuffix("\n") + "\n" for path in paths)
    text = "\n".join(sections)
    if all(result.error for result in results.values()):
        raise ToolError(f"No file could be read.\n{text}", results[paths[0]].error or "io_error")
    if ctx.workspace.refused:
        ctx.facts[REFUSED_PATH] = ctx.workspace.refused
    annotate(
        ctx, *(_use(path, request, results[path]) for path in paths if not results[path].error)
    )
    return Result(
        text,
        [block for path in paths for block in results[path].blocks],
        notes=[f"{path}: {note}" for path in paths for note in results[path].notes],
    )


def _size(ctx: Context, path: str) -> int:
    try:
        return ctx.workspace.resolve(path).stat().st_size
    except (OSError, ToolError):
        return 0


def _use(path: str, request: ReadRequest, result: Result) -> FileUse:
    count = result.text.removesuffix("\n").count("\n") + 1
    return FileUse(path, lines=range(request.offset, request.offset + count))

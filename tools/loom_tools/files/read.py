"""The `file_read` tool.

Images and PDFs are known by their content, but with `encoding` either is taken for plain text. Of
several `paths`, each comes under a `==> name <==` heading, and one that fails does not fail the
rest. Without `cells`, a notebook comes as JSON, which stops before base64 data unless `encoding` is
given.
"""

import os
from io import FileIO
from typing import Annotated

from loom_tools import AtLeast, Budget, Context, Result, ToolError, tool
from loom_tools.annotators import FileUse, annotate
from loom_tools.files.cells import BASE64, read_cells
from loom_tools.files.excerpt import ReadRequest, excerpt
from loom_tools.files.image_blocks import SIGNATURE
from loom_tools.text import notebook
from loom_tools.text.encoding import HEAD, Encoding, decode_file
from loom_tools.workspace.changeset import seen
from loom_tools.workspace.lookalikes import path_errors
from loom_tools.workspace.paths import REFUSED_PATH
from loom_tools.workspace.regular import open_regular

IMAGE_LIMIT = 16 << 20
"""For one image's file, and for all that one call sends. In base64 that still fits in a message."""
PDF_LIMIT = 64 << 20
PATH_LIMIT = 50
_NOTE_SIZE = 70


@tool(name="file_read", read_only=True, paths=["path", "paths"])
def FileRead(
    ctx: Context,
    path: str | None = None,
    paths: list[str] | None = None,
    offset: int = 1,
    limit: Annotated[int, AtLeast(1)] | None = None,
    line_numbers: bool = False,
    encoding: str | None = None,
    cells: bool = False,
) -> Result:
    """Read text, an image, a PDF or a notebook's cells.

    Args:
        paths: Instead of path.
        offset: First line (or page, cell), from 1. Negative: from the end.
    """
    request = ReadRequest(offset or 1, limit, line_numbers, encoding, cells)
    if path and paths:
        raise ToolError("Both path and paths were given. Put every file in paths.")
    if paths:
        return _read_several(ctx, list(dict.fromkeys(paths)), request)
    if not path:
        raise ToolError('No file was named. Pass path, such as "README.md", or paths for several.')
    result = _read(ctx, path, request, ctx.budget.text)
    annotate(ctx, _use(path, request, result))
    ctx.notes += result.notes
    return result._replace(notes=())


def _read(ctx: Context, path: str, request: ReadRequest, share: int) -> Result:
    """One file, with up to `share` of the budget in text."""
    real = ctx.workspace.resolve(path)
    name = ctx.workspace.relative(real)
    with path_errors(ctx.workspace, real):
        file, status = open_regular(real, name)
        with file:
            mark = seen.observe(ctx.workspace, real, file.fileno(), status)
            result = _by_format(file, status.st_size, name, request, ctx.budget, share)
    if mark:
        seen.keep(ctx.workspace, real, mark)
    return result


def _by_format(
    file: FileIO, size: int, name: str, request: ReadRequest, budget: Budget, share: int
) -> Result:
    """Pillow and PDFium are imported here, so that only a worker that needs one pays for it."""

    def whole(limit: int, kind: str, advice: str) -> bytes:
        if size > limit:
            said = f"{name} is {size:,} bytes, and the limit for {kind} is {limit >> 20} MiB."
            raise ToolError(said, "too_large", advice=advice)
        return file.readall()

    head = os.pread(file.fileno(), HEAD, 0)
    if not request.encoding and (image := SIGNATURE.match(head)):
        data = whole(IMAGE_LIMIT, "an image", "Read a smaller copy.")
        from loom_tools.files.images import read_image

        return read_image(data, str(image.lastgroup), name)
    if not request.encoding and _is_pdf(head, name):
        data = whole(PDF_LIMIT, "a PDF", "Split it, or extract its text with shell.")
        from loom_tools.files.pdf import read_pdf

        return read_pdf(data, name, request, budget, share)
    if request.cells and notebook.is_notebook(name):
        data = whole(notebook.SIZE_LIMIT, "a notebook", "Read it without cells.")
        text, _ = decode_file(data, name, request.encoding)
        return read_cells(text, name, request, budget, share)

    encoding = Encoding.of(head, request.encoding)
    encoding.require_text(head, name)
    text, notes = excerpt(file.fileno(), size, name, encoding, request, budget, share)
    if notebook.is_notebook(name) and size:
        if not request.encoding and (data_start := BASE64.search(text)):
            share = budget.size(text[: data_start.start()])
            text, notes = excerpt(file.fileno(), size, name, encoding, request, budget, share)
            notes.append("stopped before base64 data")
        notes.append("this is a notebook: cells=true gives its cells, with short outputs")
    elif request.cells:
        notes.append("cells has no effect: this is not an .ipynb notebook")
    return Result(text, notes=notes)


def _is_pdf(head: bytes, name: str) -> bool:
    """Readers take a header anywhere in the first 1,024 bytes, but so may a text about PDFs."""
    return head.startswith(b"%PDF-") or (name.lower().endswith(".pdf") and b"%PDF-" in head[:1024])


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
            result = _read(ctx, path, request, share)
            if _image_bytes(result) > room:
                raise ToolError(
                    f"The images of one call may be {IMAGE_LIMIT >> 20} MiB. Read fewer at once.",
                    "too_large",
                )
        except ToolError as error:
            result = Result(budget.head(str(error), share), error=error.kind)
        results[path] = result
        left -= budget.size(result.text)
        room -= _image_bytes(result)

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


def _image_bytes(result: Result) -> int:
    return sum(len(block["data"]) * 3 // 4 for block in result.blocks)


def _size(ctx: Context, path: str) -> int:
    try:
        return ctx.workspace.resolve(path).stat().st_size
    except (OSError, ToolError):
        return 0


def _use(path: str, request: ReadRequest, result: Result) -> FileUse:
    count = result.text.removesuffix("\n").count("\n") + 1
    return FileUse(path, lines=range(request.offset, request.offset + count))

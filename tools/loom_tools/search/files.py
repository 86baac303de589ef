"""The `file_search` tool."""

import time
import unicodedata
from typing import Annotated

from loom_tools import AtLeast, Context, ToolError, tool
from loom_tools.finding.choice import choose, choose_newest
from loom_tools.finding.page import Page, note_denied, note_gaps, nothing, one_line, stop_time
from loom_tools.finding.vetting import vet


@tool(name="file_search", read_only=True, paths=["path"])
def FileSearch(
    ctx: Context,
    pattern: str,
    path: str = ".",
    limit: Annotated[int, AtLeast(1)] = 200,
    offset: Annotated[int, AtLeast(0)] = 0,
    include_ignored: bool = False,
) -> str:
    """Find files by glob, newest first. Honours .gitignore.

    Args:
        pattern: Such as src/**/*.{ts,tsx}. Without / it matches at any depth.
    """
    if not pattern:
        raise ToolError("The pattern is empty. Give a glob, such as *.py, or * for every file.")
    deadline = stop_time(ctx)
    (names, gaps), older = choose_newest(
        ctx, ctx.workspace.resolve(path), pattern, include_ignored, newest=offset + limit
    )
    found = []
    for file in vet(ctx.workspace, names, links=True):
        found.append((-file.status.st_mtime_ns, file.name))
        if time.monotonic() > deadline:
            ctx.note(f"time ran out at {file.name}, so later paths are missing; narrow path")
            break
    found.sort()

    page = Page(ctx.budget, (one_line(name) for _, name in found[offset : offset + limit]))
    end = offset + len(page.entries)
    if end < len(found) + older:
        ctx.note(
            f"files {offset + 1}-{end} of {len(found) + older}; "
            f"go on with offset={end}, or narrow pattern or path"
        )
    note_gaps(ctx, gaps)
    if not found:
        note_denied(ctx, pattern)
        _note_other_spelling(ctx, path, pattern, include_ignored)
    return page.text() or nothing("files match", offset, include_ignored)


def _note_other_spelling(ctx: Context, path: str, glob: str, include_ignored: bool) -> None:
    """An accented letter is one code point on most systems, and two in names made on a Mac."""
    for other in {unicodedata.normalize(form, glob) for form in ("NFC", "NFD")} - {glob}:
        listing = choose(ctx, ctx.workspace.resolve(path), other, include_ignored=include_ignored)
        if file := next(vet(ctx.workspace, listing.names, links=True), None):
            ctx.note(
                f"{one_line(file.name)} looks like a match, but spells its accents with other "
                f"code points; it matches {other!a}"
            )

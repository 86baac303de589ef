"""Which names a call's `path`, glob and `include_ignored` stand for, from the index or a walk."""

import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loom_tools.api.context import Context
from loom_tools.errors import ToolError
from loom_tools.finding.vetting import Spans
from loom_tools.workspace.globs import select
from loom_tools.workspace.lookalikes import path_errors
from loom_tools.workspace.paths import PathRules
from loom_tools.workspace.regular import kind_of
from loom_tools.workspace.walk import Listing, repositories, walk

FIRST_BATCH = 256
"""Candidates enough for most searches for a common word to fill a page."""


def choose(
    ctx: Context,
    start: Path,
    glob: str | None = None,
    *,
    include_ignored: bool = False,
    query: str | list[Any] | None = None,
) -> Listing:
    """The names at or under `start`, a path from `Workspace.resolve`, that match `glob`.

    With a `query` from `trigrams.query`, files that cannot satisfy it may be left out.
    """
    return _choose(ctx, start, glob, include_ignored, query=query)[0]


def choose_batches(
    ctx: Context,
    start: Path,
    glob: str | None,
    include_ignored: bool,
    query: str | list[Any] | None,
) -> Iterator[tuple[Listing, Spans]]:
    """`choose` in growing batches, with the parts of files that may satisfy `query`."""
    after, most = "", FIRST_BATCH
    while True:
        (names, gaps), answer = _choose(
            ctx, start, glob, include_ignored, query=query, after=after, most=most
        )
        if after:  # A walk that stands in for the index starts from the top.
            names = [name for name in names if name > after]
        yield Listing(names, gaps), answer.get("spans", {})
        if not answer.get("more"):
            return
        after, most = names[-1], most * 4


def choose_newest(
    ctx: Context, start: Path, glob: str | None, include_ignored: bool, newest: int
) -> tuple[Listing, int]:
    """`choose`, which may leave out files that are not among the `newest`.

    Also returns how many it left out. All of those would have passed `vet`.
    """
    listing, answer = _choose(ctx, start, glob, include_ignored, newest=newest)
    return listing, answer.get("older", 0)


def _choose(
    ctx: Context, start: Path, glob: str | None, include_ignored: bool, **narrowing: Any
) -> tuple[Listing, dict[str, Any]]:
    """The listing, and the index's answer if that is where it came from."""
    workspace = ctx.workspace
    name = workspace.relative(start)
    if not _is_folder(workspace, start, name):
        return Listing(select(workspace, glob, start.parent, [name]), []), {}

    answer: dict[str, Any] = {}
    in_project = start.is_relative_to(workspace.root)
    if in_project:
        request = {"start": "" if name == "." else name, "glob": glob, **narrowing}
        answer = ctx.host.index(request | {"include_ignored": include_ignored}, ctx.time_left() / 4)
        if "names" in answer:
            return Listing(answer["names"], []), answer

    select(workspace, glob, start, [])  # A bad glob is refused before the walk.
    top = workspace.root if in_project else _checkout_around(start, workspace) or workspace.root
    names, gaps = walk(
        top, start, ctx.time_left(), ctx.host.environment, include_ignored=include_ignored
    )
    if not in_project:
        names = [workspace.relative(top / name) for name in names]
    if in_project and not include_ignored:
        ctx.host.walked(len(names))
    if without := set(answer.get("without", ())):
        names = [name for name in names if name not in without]
    return Listing(select(workspace, glob, start, names), gaps), {}


def _checkout_around(start: Path, workspace: PathRules) -> Path | None:
    """The allowed repository that holds a folder outside the project. Its ignore rules count."""
    tops = repositories(start)
    return next((top for top in tops if any(map(top.is_relative_to, workspace.readable))), None)


def _is_folder(workspace: PathRules, path: Path, name: str) -> bool:
    with path_errors(workspace, path):
        mode = path.stat().st_mode
    if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
        raise ToolError(f"{name} is a {kind_of(mode)}. Name a regular file or a folder.")
    return stat.S_ISDIR(mode)

"""Whether an editor's own tool may touch a file. Each check raises a ToolError if it may not."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from loom_tools.errors import ToolError
from loom_tools.workspace.claims import store
from loom_tools.workspace.paths import PathRules, secret_error

REFUSALS = ("denied", "read_only", "claimed")


def in_project(workspace: PathRules, path: str, *, write: bool = False) -> Path | None:
    """The real path, or None for one that is not this project's concern."""
    real = None
    for resolve in workspace.resolve_parent, workspace.resolve:  # A link may lead outside.
        try:
            real = resolve(path, write=write)
        except ToolError as error:
            if error.kind in REFUSALS:
                raise
            real = None
    if real and real.is_relative_to(workspace.root):
        return real
    with suppress(ValueError):  # No file can have such a name.
        _check_outer_checkouts(workspace, path)
    return None


def _check_outer_checkouts(workspace: PathRules, path: str) -> None:
    """An editor in a worktree or submodule must not reach the secrets of the checkout around it."""
    for place in {Path(os.path.normpath(path)), Path(os.path.realpath(path))}:
        for folder in workspace.root.parents:
            is_inside = place.is_relative_to(folder) and not place.is_relative_to(workspace.root)
            is_denied = is_inside and workspace.denies(str(place.relative_to(folder)))
            if is_denied and os.path.exists(folder / ".git"):
                raise secret_error(path)


def check_read(workspace: PathRules, paths: Sequence[str], globs: Sequence[str]) -> None:
    """A glob is refused if it is aimed at secrets, as `.env*` and `*.key` are."""
    for path in paths:
        in_project(workspace, path)
    for glob in globs:
        in_project(workspace, os.path.normpath(re.sub(r"\*+", "", glob)))


def check_write(
    workspace: PathRules,
    paths: Sequence[str],
    read_only: bool,
    is_own_server: Callable[[str], bool],
) -> None:
    """`is_own_server` says whether the server with that scratch folder is this editor's."""
    for path in paths:
        if not (real := in_project(workspace, path, write=not read_only)):
            continue
        name = workspace.relative(real)
        if read_only:
            raise ToolError(
                f"This project is read-only on purpose, so {name} cannot be written. "
                "Describe the change to the user instead.",
                "read_only",
            )
        for claim in store.covering(workspace, real):
            if not is_own_server(claim.server):
                how = " If it is yours, write with Loom's tools and its id." if claim.shared else ""
                raise ToolError(
                    f"{name} is claimed: {claim}. Nothing was written. "
                    f"Work elsewhere, or wait for its release.{how}",
                    "claimed",
                )
            store.renew(workspace, claim)

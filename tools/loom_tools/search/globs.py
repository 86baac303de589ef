"""A glob as a test of names. It lists no folder, so it cannot reach out of the project."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from loom_tools import ToolError, Workspace


def compile_glob(workspace: Workspace, glob: str, folder: Path) -> Callable[[str], bool]:
    """A test of project-relative names under `folder`.

    A glob with no `/` is matched against the file's own name. One with a `/` may start from
    `folder` or from the project root, since callers write both. A leading `!` inverts it.
    """
    inverted = glob.startswith("!")
    glob = glob.removeprefix("!")
    if glob.endswith("/"):
        glob += "**"
    if "/" not in glob and glob != "..":
        match = _regex(glob).match
        return lambda name: bool(match(name.rpartition("/")[2])) != inverted

    prefix = os.path.join(workspace.relative(folder), "")
    if os.path.isabs(glob) or ".." in glob.split("/"):
        glob, prefix = _from_root(workspace, glob, folder), ""
    match = _regex(os.path.normpath(glob)).match
    return lambda name: (
        bool(match(name) or (name.startswith(prefix) and match(name[len(prefix) :]))) != inverted
    )


def _from_root(workspace: Workspace, glob: str, folder: Path) -> str:
    real = Path(os.path.realpath(folder / glob.replace("\0", "")))
    if not real.is_relative_to(workspace.root):
        raise ToolError(
            f"The glob {glob} leads outside the project, {workspace.root}. "
            "Write it from the project root, such as src/**/*.py.",
            "outside_project",
        )
    return workspace.relative(real)


def _regex(glob: str) -> re.Pattern[str]:
    from wcmatch import glob as wcglob
    from wcmatch._wcparse import PatternLimitException

    flags = wcglob.GLOBSTAR | wcglob.BRACE | wcglob.DOTGLOB | wcglob.CASE
    try:
        choices, _ = wcglob.translate(glob, flags=flags)
        # A name always matches itself, even one like `[id].tsx`.
        return re.compile("|".join([*choices, re.escape(glob) + r"\Z"]))
    except (PatternLimitException, RecursionError, re.error) as error:
        raise ToolError(f"The glob cannot be used: {error}. Write a simpler one.") from error

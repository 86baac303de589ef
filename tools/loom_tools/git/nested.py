"""Which repository a path belongs to: the project's, or a submodule, clone or worktree in it.

Asked about a file of another repository, git answers as if nothing had changed. So the call is
made in that repository instead.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from loom_tools import ToolError, Workspace
from loom_tools.git.arguments import listed
from loom_tools.git.repository import SUBMODULE_MODE, Repository
from loom_tools.system.git_layout import find_layout


def folder_for(workspace: Workspace, names: Sequence[str], cwd: Path) -> Path:
    """Where to run git for these project-relative names. A submodule itself is its parent's."""
    owners = {_owner(workspace, (workspace.root / name).parent): name for name in names}
    if len(owners) > 1:
        raise ToolError(
            f"These paths belong to different repositories: {listed([*owners.values()])}. "
            "Make one call for each repository."
        )
    return next(iter(owners), None) or _owner(workspace, cwd)


def refuse_if_only_readable(workspace: Workspace, cwd: str) -> None:
    """To read a repository's log, the user should not be asked for the right to write to it."""
    try:
        folder = workspace.resolve(cwd)
    except ToolError:
        return
    if not folder.is_relative_to(workspace.root):
        raise ToolError(
            f"{cwd} is allowed only for reading, and this tool works only in a project. "
            "Run git with shell, and the same cwd.",
            "outside_project",
        )


def note_other_repositories(repo: Repository, names: Sequence[str]) -> None:
    """Say where the answer is about another repository, or cannot be about a named path."""
    if repo.root != repo.workspace.root:
        repo.ctx.note(
            f"{repo.workspace.relative(repo.root)} is a repository of its own; "
            "the paths, branches and commits here are its own too"
        )
    if tops := [
        name for name in names if name != "." and os.path.lexists(repo.root / name / ".git")
    ]:
        repo.ctx.note(
            f"this does not cover the files in {listed(tops)}, which another repository holds; "
            "name paths inside it"
        )
    outermost = [name.partition("/")[0] for name in names if "/" in name]
    if outermost and os.path.exists(repo.top / ".gitmodules"):
        for entry in repo.names("ls-files", "--stage", *repo.pathspecs(outermost)):
            folder = entry.partition("\t")[2]
            if entry.startswith(SUBMODULE_MODE) and any(n.startswith(f"{folder}/") for n in names):
                raise ToolError(
                    f"{folder} is a submodule that is not checked out, so git knows nothing of "
                    "the files in it. Run `git submodule update --init` with shell.",
                    "not_found",
                )


def _owner(workspace: Workspace, folder: Path) -> Path:
    layout = find_layout(folder)
    if not layout or workspace.root not in Path(layout.top).parents:
        return workspace.root
    if not layout.is_its_own():
        raise ToolError(
            f"The .git in {workspace.relative(layout.top)} names a repository that is kept "
            "elsewhere, which Loom does not open. Run git there with shell.",
            "outside_project",
        )
    return Path(layout.top)

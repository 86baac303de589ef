"""Making and restoring stashes, refused where git would destroy something without a word."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from loom_tools import ToolError
from loom_tools.git.arguments import Args, listed, stash_ref
from loom_tools.git.repository import SUBMODULE_MODE, Repository

_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_CHANGED = ("diff", "--name-only", "--no-renames", "--no-relative")


def push(repo: Repository, args: Args) -> str:
    pathspecs = repo.pathspecs(repo.files(args))
    for head, operation in _UNFINISHED.items():
        if repo.exists(head):
            raise ToolError(
                f"A {operation} is in progress, and a stash would make git forget it. "
                f"Add its files and commit, or run `git {operation} --abort` with shell."
            )
    if repo.exists("HEAD"):
        changed = repo.names(*_CHANGED, "HEAD", *pathspecs) + repo.names(*_CHANGED, *pathspecs)
        # A file at the very path of a changed one is saved in the stash, tracked or not.
        _refuse_overwriting(repo, changed, saved=changed)
    message = [f"--message={args['message']}"] if "message" in args else []
    return repo.run("stash", "push", *message, *pathspecs)


def restore(repo: Repository, args: Args) -> str:
    """`apply` or `pop`. Git keeps a popped stash unless it applied cleanly."""
    ref = stash_ref(args)
    stash = repo.commit(ref)
    written = repo.names(*_CHANGED, "--diff-filter=d", f"{stash}^", stash, "--")
    if repo.exists(untracked := f"{stash}^3"):
        written += repo.names("ls-tree", "-r", "--name-only", "--full-tree", untracked)
    _refuse_overwriting(repo, written)
    return repo.run("stash", args["action"], ref)


def _refuse_overwriting(
    repo: Repository, written: Sequence[str], saved: Sequence[str] = ()
) -> None:
    """Refuse if writing these files would remove untracked ones. Names start at the top."""
    top = repo.top
    index = [line.split("\t", 1) for line in repo.names("ls-files", "--stage", "--full-name", ":/")]
    tracked = {name for _, name in index}
    submodules = {name for entry, name in index if entry.startswith(SUBMODULE_MODE)}
    safe = tracked.union(saved)
    lost = {
        obstacle
        for name in set(written) - submodules
        for obstacle in _in_the_way(top, name)
        if obstacle not in (safe if obstacle == name else tracked)
    }
    if lost:
        names = sorted(os.path.relpath(top / name, repo.root) for name in lost)
        raise ToolError(
            f"These untracked or ignored files would be overwritten or deleted: {listed(names)}. "
            "Move them away first.",
            "already_exists",
        )


def _in_the_way(top: Path, name: str) -> Iterator[str]:
    """The files that must go for `name` to be written: at it, above it, or under it."""
    path = PurePosixPath(name)
    for step in [*reversed(path.parents[:-1]), path]:
        if not _is_folder(top / step):
            if os.path.lexists(top / step):
                yield str(step)
            return
    waiting = [name]  # Before Python 3.12, `os.walk` would end at the recursion limit.
    while waiting:
        if _is_folder(top / (entry := waiting.pop())):
            with suppress(OSError):
                waiting += [f"{entry}/{child}" for child in os.listdir(top / entry)]
        else:
            yield entry


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)

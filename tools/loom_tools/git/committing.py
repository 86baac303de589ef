"""Committing what is staged, or only the files named."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from loom_tools import ToolError
from loom_tools.git.arguments import Args, files, listed
from loom_tools.git.repository import Repository

_STAGED = ("diff", "--cached", "--name-only", "--no-renames")
_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_UNDO_SECONDS = 2


def commit(repo: Repository, args: Args) -> str:
    message = args.get("message", "")
    if not message.strip():
        raise ToolError('commit needs a message: {"message": "Fix the parser"}.')
    if names := files(repo.workspace, args):
        return _commit_files(repo, names, message)
    if repo.prefix and _staged_beyond(repo, ["."]):
        raise ToolError(
            "Changes outside the project are staged, and this commit would take them along. "
            'Name what to commit: {"message": "...", "files": ["."]}.',
            "outside_project",
        )
    return repo.run("commit", "--file=-", stdin=message)


def _commit_files(repo: Repository, names: Sequence[str], message: str) -> str:
    pathspecs = repo.pathspecs(names)
    removed = repo.names(*_STAGED, "--relative", "--diff-filter=D", *pathspecs)
    kept = [name for name in removed if os.path.lexists(repo.workspace.root / name)]
    others = repo.names("ls-files", "--others", "--exclude-standard", *pathspecs)
    with _introduced(repo, sorted({name.rstrip("/") for name in others} - set(kept))):
        selection = _keeping_removals(repo, names, kept) if kept else pathspecs
        text = repo.run("commit", "--file=-", *selection, stdin=message)
    if kept:
        repo.ctx.note(f"removed from git as staged, and still on disk: {listed(kept)}")
    return text


def _keeping_removals(repo: Repository, names: Sequence[str], kept: Sequence[str]) -> list[str]:
    """Select through the index, since `git commit FILE` would undo a `git rm --cached`."""
    if _staged_beyond(repo, names):
        raise ToolError(
            f"The staged removal of files that are still on disk ({listed(kept)}) can be "
            "committed only with all that is staged. Unstage the other changes with reset, "
            "or commit without files."
        )
    repo.read("ls-files", "--error-unmatch", "--with-tree=HEAD", *repo.pathspecs(names))
    tracked = [name for name in names if repo.names("ls-files", *repo.pathspecs([name]))]
    return ["--include", *repo.pathspecs(tracked)] if tracked else []


@contextmanager
def _introduced(repo: Repository, new: Sequence[str]) -> Iterator[None]:
    """Make new files known to git, which commits no others, and take that back on failure."""
    if not new:
        yield
        return
    pathspecs = "".join(f":(literal){name}\0" for name in new)
    try:
        repo.run("add", "--intent-to-add", *_FROM_STDIN, stdin=os.fsencode(pathspecs))
        yield
    except ToolError:
        with suppress(ToolError):
            # With time of its own, as the failure may be that time ran out.
            undo = Repository(repo.ctx, _UNDO_SECONDS, writes=True)
            undo.run("reset", "--quiet", *_FROM_STDIN, stdin=os.fsencode(pathspecs))
        raise


def _staged_beyond(repo: Repository, names: Sequence[str]) -> bool:
    staged = (*_STAGED, "--no-relative")
    return repo.names(*staged) != repo.names(*staged, *repo.pathspecs(names))

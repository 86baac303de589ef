"""Committing what is staged, or only the files named."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from loom_tools import ToolError
from loom_tools.git.arguments import Args, listed
from loom_tools.git.caveats import note_committed_markers
from loom_tools.git.repository import Repository

_STAGED = ("diff", "--cached", "--name-only", "--no-renames", "--ignore-submodules=none")
# The user's settings could drop lines that start with #, as they do from an editor's template.
_COMMIT = ("commit", "--file=-", "--cleanup=whitespace", "--no-verbose")
_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
_UNDO_SECONDS = 2


def commit(repo: Repository, args: Args) -> str:
    message = args.get("message", "")
    if not message.strip():
        raise ToolError('commit needs a message: {"message": "Fix the parser"}.')
    if names := repo.files(args):
        text = _commit_files(repo, names, message)
    elif repo.prefix and _staged_beyond(repo, ["."]):
        raise ToolError(
            "Changes outside the project are staged, and this commit would take them along. "
            'Name what to commit: {"message": "...", "files": ["."]}.',
            "outside_project",
        )
    else:
        text = repo.run(*_COMMIT, stdin=message)
    with suppress(ToolError):  # The commit is made, and must not be reported as a failure.
        note_committed_markers(repo)
    return text


def _commit_files(repo: Repository, names: Sequence[str], message: str) -> str:
    pathspecs = repo.pathspecs(names)
    removed = repo.names(*_STAGED, "--relative", "--diff-filter=D", *pathspecs)
    kept = [name for name in removed if os.path.lexists(repo.root / name)]
    others = repo.names("ls-files", "--others", "--exclude-standard", *pathspecs)
    staged_apart = _staged_beyond(repo, names)
    with _introduced(repo, sorted({name.rstrip("/") for name in others} - set(kept))):
        selection = _keeping_removals(repo, names, kept) if kept else pathspecs
        text = repo.run(*_COMMIT, *selection, stdin=message)
    try:
        _follow_hooks(repo, names, staged_apart)
    except ToolError:
        repo.ctx.note("committed, but what a hook restaged may still show as staged; reset it")
    if kept:
        repo.ctx.note(f"removed from git as staged, and still on disk: {listed(kept)}")
    return text


def _follow_hooks(repo: Repository, names: Sequence[str], staged_apart: set[str]) -> None:
    """Bring the index up to a commit that a hook has changed.

    For a commit of some files, hooks stage into a temporary index. The real one keeps the versions
    from before the hook, and the next commit would bring those back.
    """
    if not (behind := _staged(repo) - staged_apart):
        return
    last = ("show", "--format=", "--name-only", "--no-renames", "--no-relative", "HEAD", "--")
    if behind := behind & {*repo.names(*last), *_staged(repo, *repo.pathspecs(names))}:
        pathspecs = "".join(f":(top,literal){name}\0" for name in behind)
        repo.run("reset", "--quiet", *_FROM_STDIN, stdin=os.fsencode(pathspecs))
        changed = sorted(os.path.relpath(repo.top / name, repo.root) for name in behind)
        repo.ctx.note(f"a hook changed what was committed: {listed(changed)}")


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
            undo = Repository(repo.ctx, _UNDO_SECONDS, writes=True, root=repo.root)
            undo.run("reset", "--quiet", *_FROM_STDIN, stdin=os.fsencode(pathspecs))
        raise


def _staged_beyond(repo: Repository, names: Sequence[str]) -> set[str]:
    staged = _staged(repo)
    return staged and staged - _staged(repo, *repo.pathspecs(names))


def _staged(repo: Repository, *pathspecs: str) -> set[str]:
    """The files with staged changes, named from the repository's top."""
    return set(repo.names(*_STAGED, "--no-relative", *pathspecs))

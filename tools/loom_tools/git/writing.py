"""The operations that change the repository. None of them discards work."""

import os
from collections.abc import Sequence

from loom_tools import ToolError
from loom_tools.git.arguments import Args, files
from loom_tools.git.repository import Repository


def add(repo: Repository, args: Args) -> str:
    names = files(repo.workspace, args)
    if not names:
        raise ToolError('add needs files: {"files": ["app.py"]}, or ["."] for every change.')
    return repo.run("add", *repo.pathspecs(names)) + _summary(repo, names)


def reset(repo: Repository, args: Args) -> str:
    # With a path, even ".", git leaves HEAD and any merge in progress alone.
    names = files(repo.workspace, args) or ["."]
    return repo.run("reset", "--quiet", *repo.pathspecs(names)) + _summary(repo, names)


def commit(repo: Repository, args: Args) -> str:
    message = args.get("message", "")
    if not message.strip():
        raise ToolError('commit needs a message: {"message": "Fix the parser"}.')
    if names := files(repo.workspace, args):
        _add_untracked(repo, names)
        return repo.run("commit", "--file=-", *repo.pathspecs(names), stdin=message)
    if repo.prefix:
        _refuse_staged_outside(repo)
    return repo.run("commit", "--file=-", stdin=message)


def create_branch(repo: Repository, args: Args) -> str:
    if not (name := args.get("name")):
        raise ToolError('A new branch needs a name: {"name": "fix", "ref": "main"}.')
    start = args.get("ref", "HEAD")
    repo.commit(start)
    return repo.run("branch", "--", name, start) + f"Created branch {name} at {start}."


def switch(repo: Repository, args: Args) -> str:
    name, ref = args.get("name"), args.get("ref")
    if name and args.get("create"):
        target = [f"--create={name}", *([ref] if ref else [])]
    elif (branch := name or ref) and not (name and ref) and not args.get("create"):
        target = [branch]
    else:
        raise ToolError(
            'switch needs {"name": "main"}, or for a new branch '
            '{"name": "fix", "create": true}, with a ref if it starts elsewhere.'
        )
    # By default git overwrites an ignored file that the other branch tracks.
    return repo.run("switch", "--no-overwrite-ignore", *target)


def push_stash(repo: Repository, args: Args) -> str:
    message = [f"--message={args['message']}"] if "message" in args else []
    return repo.run("stash", "push", *message, *repo.pathspecs(files(repo.workspace, args)))


def restore_stash(repo: Repository, args: Args) -> str:
    """`apply` or `pop`. Git keeps a popped stash unless it applied cleanly."""
    return repo.run("stash", args["action"], *([args["ref"]] if "ref" in args else []))


def _summary(repo: Repository, names: Sequence[str]) -> str:
    """Where these files now stand, since git stages and unstages in silence."""
    return repo.run("status", "--long", *repo.pathspecs(names))


def _add_untracked(repo: Repository, names: Sequence[str]) -> None:
    """`git commit FILE` takes only files that git knows."""
    if repo.read("ls-files", "--others", "--exclude-standard", *repo.pathspecs(names)):
        present = [name for name in names if os.path.lexists(repo.workspace.root / name)]
        repo.run("add", *repo.pathspecs(present))


def _refuse_staged_outside(repo: Repository) -> None:
    staged = repo.read("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z")
    if any(not name.startswith(repo.prefix) for name in staged.split("\0")[:-1]):
        raise ToolError(
            "Changes outside the project are staged, and this commit would take them along. "
            'Name what to commit: {"message": "...", "files": ["."]}.',
            "outside_project",
        )

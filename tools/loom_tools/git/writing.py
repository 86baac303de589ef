"""Staging, unstaging and changing branches. None of these discards work."""

from collections.abc import Sequence

from loom_tools import ToolError
from loom_tools.commands.output import Output
from loom_tools.git.arguments import Args
from loom_tools.git.caveats import note_staged_markers
from loom_tools.git.repository import STATUS, Repository


def add(repo: Repository, args: Args) -> str:
    names = repo.files(args)
    if not names:
        raise ToolError('add needs files: {"files": ["app.py"]}, or ["."] for every change.')
    text = repo.run("add", *repo.pathspecs(names))
    note_staged_markers(repo, names)
    return text + _summary(repo, names)


def reset(repo: Repository, args: Args) -> str:
    # With a path, even ".", git leaves HEAD and any merge in progress alone.
    names = repo.files(args) or ["."]
    repo.note_missing(names)
    output = Output(repo.ctx)
    if versions := _only_staged(repo, names):
        output.write(
            b"These staged versions are not on disk. "
            b"To get one back, run `git cat-file blob ID` with shell:\n"
            + "".join(versions).encode(errors="replace")
        )
    text = repo.run("reset", "--quiet", *repo.pathspecs(names)) + _summary(repo, names)
    return output.finish() + text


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


def _summary(repo: Repository, names: Sequence[str]) -> str:
    """Where these files now stand, since git stages and unstages in silence."""
    return repo.run(*STATUS, *repo.pathspecs(names))


def _only_staged(repo: Repository, names: Sequence[str]) -> list[str]:
    """A line with the blob id of each file that was staged, and then changed or deleted."""
    lines = []
    options = ("--porcelain=v2", "--no-renames", "--untracked-files=no", "--ignore-submodules")
    for entry in repo.names("status", *options, *repo.pathspecs(names)):
        if entry.startswith("1 "):
            _, states, *_, blob, name = entry.split(" ", 8)
            if states[0] in "AMT" and states[1] != ".":
                lines.append(f"{blob} {name.removeprefix(repo.prefix)}\n")
    return lines

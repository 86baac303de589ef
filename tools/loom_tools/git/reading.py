"""The operations that write nothing, not even the index."""

import os
import re
from collections.abc import Sequence

from loom_tools import ToolError
from loom_tools.git.arguments import Args, files, line_range, project_name, stash_ref
from loom_tools.git.patches import DIFF_OPTIONS, STAT, changes, patch
from loom_tools.git.repository import Repository

_DEFAULT_COUNT = 20
_LARGEST_COUNT = 1_000_000
_LOG_FORMAT = ("--format=%h %ad %an:%d %s", "--date=short")

# A colon in braces, as in `main@{10:30}`, and the search `:/text` do not start a path.
_REF_AND_PATH = re.compile(r"(?!:/)((?:[^:{]|\{[^}]*\})*):(.*)", re.DOTALL)


def status(repo: Repository, args: Args) -> str:
    names = files(repo.workspace, args)
    repo.note_missing(names)
    return repo.run("status", "--long", *repo.pathspecs(names))


def diff(repo: Repository, args: Args) -> str:
    names = files(repo.workspace, args)
    command = ["diff", "--cached"] if args.get("staged") else ["diff"]
    commits = []
    if ref := args.get("ref"):
        commits = repo.commits(ref)
        command.append(ref)
    repo.note_missing(names, *commits)
    if text := patch(repo, command, names, stat=args.get("stat", False)):
        return text
    if len(command) == 1:
        return "No unstaged changes to show. Try staged=true, or status for untracked files."
    return "No changes to show."


def log(repo: Repository, args: Args) -> str:
    names = files(repo.workspace, args)
    ref = args.get("ref", "HEAD")
    if ref == "HEAD" and not repo.has_commits():
        return "No commits yet."
    repo.commits(ref)
    count = min(args.get("count", _DEFAULT_COUNT), _LARGEST_COUNT)
    command = ["log", f"--max-count={count}", *DIFF_OPTIONS, ref]
    if lines := args.get("lines"):
        if len(names) != 1 or args.get("search") or args.get("stat"):
            raise ToolError(
                "lines needs one file, and goes with neither search nor stat: "
                '{"file": "app.py", "lines": "10-20"}.'
            )
        selection = ["--no-patch", f"-L{line_range(lines)}:{names[0]}", "--"]
    elif search := args.get("search"):
        command.append(f"-S{search}")
        selection = _without_secrets(repo, command, names)
    else:
        selection = _following(repo, names)
    text = repo.run(*command, *_LOG_FORMAT, *([STAT] if args.get("stat") else []), *selection)
    if len(re.findall(r"^[0-9a-f]+ ", text, re.MULTILINE)) == count:
        repo.ctx.note(f"stopped at count={count}; raise it for older commits")
    if not text:
        repo.note_missing(names)
    return text or "No commits match."


def show(repo: Repository, args: Args) -> str:
    names = files(repo.workspace, args)
    ref = args.get("ref", "HEAD")
    if found := _REF_AND_PATH.fullmatch(ref):
        name = project_name(repo.workspace, found[2])
        commit = repo.commit(found[1]) if found[1] else ""
        return repo.run("show", "--no-textconv", f"{commit}:./{name}", "--")
    commit = repo.commit(ref)
    repo.note_missing(names, commit, f"{commit}^")
    # The message is asked for apart, as git drops it when none of the commit's files is shown.
    message = repo.run("show", "--no-patch", "--no-color", "--format=medium", commit, "--")
    command = ["show", "--format=", "--root", "-m", "--first-parent", f"{commit}^{{commit}}"]
    return f"{message}\n{patch(repo, command, names, stat=args.get('stat', False))}"


def blame(repo: Repository, args: Args) -> str:
    names = files(repo.workspace, args)
    if len(names) != 1:
        raise ToolError('blame needs one file: {"file": "app.py", "lines": "10-20"}.')
    command = ["blame", "--no-textconv", "--date=short"]
    if lines := args.get("lines"):
        command.append(f"-L{line_range(lines)}")
    if ref := args.get("ref"):
        command.append(repo.commit(ref))
    return repo.run(*command, "--", names[0])


def list_branches(repo: Repository, args: Args) -> str:
    return repo.run("branch", "--list", "--all", "-vv", "--no-color") or "No branches yet."


def list_stashes(repo: Repository, args: Args) -> str:
    return repo.run("stash", "list", "--no-color") or "No stashes."


def show_stash(repo: Repository, args: Args) -> str:
    stash = repo.commit(stash_ref(args))
    names = files(repo.workspace, args)
    repo.note_missing(names, stash, f"{stash}^")
    text = patch(repo, ["diff", f"{stash}^", stash], names, stat=args.get("stat", False))
    return text or "No changes to show."


def _following(repo: Repository, names: Sequence[str]) -> list[str]:
    """Select these files' history, through renames where git can: for a single file."""
    single = len(names) == 1 and not os.path.isdir(repo.workspace.root / names[0])
    return [*(["--follow"] if single else []), *repo.pathspecs(names)]


def _without_secrets(repo: Repository, search: Sequence[str], names: Sequence[str]) -> list[str]:
    """Select history for a search so that no hit is in a denied file: a hit confirms a guess.

    Leaving files out brings older commits into range, so it repeats until none is new.
    """
    hidden: set[str] = set()
    selection = _following(repo, names)
    while True:
        hits = {name for hit in changes(repo, [*search, "--format=", *selection]) for name in hit}
        secrets = {name for name in hits if not repo.shows(name)}
        if secrets <= hidden:
            return selection
        hidden |= secrets
        selection = repo.pathspecs(names, without=sorted(hidden))

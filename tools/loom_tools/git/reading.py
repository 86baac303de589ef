"""The operations that write nothing, not even the index.

`log` gives a line a commit, 20 by default, and follows a single file through renames. With `lines`,
it finds the commits that changed that range. `show` compares a merge with its first parent, and
`:path` gives a file as it is staged.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from loom_tools import ToolError, Workspace
from loom_tools.git.arguments import Args, files, line_range, listed, project_name, stash_ref
from loom_tools.git.caveats import note_unwatched
from loom_tools.git.repository import STATUS, Repository

_DIFF_OPTIONS = (
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--ignore-submodules=untracked",  # Whatever the settings, a changed submodule shows.
    "--submodule=short",  # A submodule's own files are not in the list that is checked.
)
_STAT = "--stat=160"
_DEFAULT_COUNT = 20
_LARGEST_COUNT = 1_000_000
_LOG_FORMAT = ("--format=%h %ad %an:%d %s", "--date=short")

# A colon in braces, as in `main@{10:30}`, and the search `:/text` do not start a path.
_REF_AND_PATH = re.compile(r"(?!:/)((?:[^:{]|\{[^}]*\})*):(.*)", re.DOTALL)


def from_folder(folder: Path, args: Args) -> Args:
    """The same arguments, with the files that were named from `folder` named in full."""
    moved = args.copy()
    if "file" in args:
        moved["file"] = str(folder / args["file"])
    if "files" in args:
        moved["files"] = [str(folder / name) for name in args["files"] if name]
    if found := _REF_AND_PATH.fullmatch(args.get("ref", "")):
        moved["ref"] = f"{found[1]}:{folder / found[2]}"
    return moved


def named_paths(workspace: Workspace, args: Args) -> list[str]:
    """Every project-relative path that a call names, that of a `REF:path` included."""
    found = _REF_AND_PATH.fullmatch(args.get("ref", ""))
    return [*files(workspace, args), *([project_name(workspace, found[2])] if found else [])]


def status(repo: Repository, args: Args) -> str:
    names = repo.files(args)
    repo.note_missing(names)
    note_unwatched(repo, names)
    return repo.run(*STATUS, *repo.pathspecs(names))


def diff(repo: Repository, args: Args) -> str:
    names = repo.files(args)
    command = ["diff", "--cached"] if args.get("staged") else ["diff"]
    commits = []
    if ref := args.get("ref"):
        commits = repo.commits(ref)
        command.append(ref)
    repo.note_missing(names, *commits)
    if text := _patch(repo, command, names, stat=args.get("stat", False)):
        return text
    if not args.get("staged") and len(commits) < 2:
        note_unwatched(repo, names)
    if len(command) == 1:
        return "No unstaged changes to show. Try staged=true, or status for untracked files."
    return "No changes to show."


def log(repo: Repository, args: Args) -> str:
    names = repo.files(args)
    ref = args.get("ref", "HEAD")
    if ref == "HEAD" and not repo.exists("HEAD"):
        return "No commits yet."
    repo.commits(ref)
    count = min(args.get("count", _DEFAULT_COUNT), _LARGEST_COUNT)
    command = ["log", f"--max-count={count}", *_DIFF_OPTIONS, ref]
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
    text = repo.run(*command, *_LOG_FORMAT, *([_STAT] if args.get("stat") else []), *selection)
    if len(re.findall(r"^[0-9a-f]+ ", text, re.MULTILINE)) == count:
        repo.ctx.note(f"stopped at count={count}; raise it for older commits")
    if not text:
        repo.note_missing(names)
    return text or "No commits match."


def show(repo: Repository, args: Args) -> str:
    names = repo.files(args)
    ref = args.get("ref", "HEAD")
    if found := _REF_AND_PATH.fullmatch(ref):
        name = repo.own_name(project_name(repo.workspace, found[2]))
        commit = repo.commit(found[1]) if found[1] else ""
        return repo.run("show", "--no-textconv", f"{commit}:./{name}", "--")
    commit = repo.commit(ref)
    repo.note_missing(names, commit, f"{commit}^")
    # The message is asked for apart, as git drops it when none of the commit's files is shown.
    message = repo.run("show", "--no-patch", "--no-color", "--format=medium", commit, "--")
    command = ["show", "--format=", "--root", "-m", "--first-parent", f"{commit}^{{commit}}"]
    return f"{message}\n{_patch(repo, command, names, stat=args.get('stat', False))}"


def blame(repo: Repository, args: Args) -> str:
    names = repo.files(args)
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
    names = repo.files(args)
    repo.note_missing(names, stash, f"{stash}^")
    text = _patch(repo, ["diff", f"{stash}^", stash], names, stat=args.get("stat", False))
    return text or "No changes to show."


def _following(repo: Repository, names: Sequence[str]) -> list[str]:
    """Select these files' history, through renames where git can: for a single file."""
    single = len(names) == 1 and not os.path.isdir(repo.root / names[0])
    return [*(["--follow"] if single else []), *repo.pathspecs(names)]


def _without_secrets(repo: Repository, search: Sequence[str], names: Sequence[str]) -> list[str]:
    """Select history for a search so that no hit is in a denied file: a hit confirms a guess.

    Leaving files out brings older commits into range, so it repeats until none is new.
    """
    hidden: set[str] = set()
    selection = _following(repo, names)
    while True:
        hits = {name for hit in _changes(repo, [*search, "--format=", *selection]) for name in hit}
        secrets = {name for name in hits if not repo.shows(name)}
        if secrets <= hidden:
            return selection
        hidden |= secrets
        selection = repo.pathspecs(names, without=sorted(hidden))


def _patch(repo: Repository, command: Sequence[str], files: Sequence[str], *, stat: bool) -> str:
    """The output of a command that prints a diff, such as `["diff", "--cached"]`.

    It leaves out the files that the deny rules match. Git is asked first which files differ, and
    then for the patch without those. So no secret reaches Loom, and no patch text is parsed.
    """
    command = [*command, *_DIFF_OPTIONS]
    if stat:
        return repo.run(*command, _STAT, *repo.pathspecs(files))
    # Both names of a renamed secret go: the new file alone would show the old one's content.
    differing = _changes(repo, [*command, *repo.pathspecs(files)])
    hidden = sorted({name for pair in differing if not all(map(repo.shows, pair)) for name in pair})
    if hidden:
        # The list of names includes files that were only touched. Counting lines reads them.
        counts = repo.names(*command, "--numstat", "--no-renames", *repo.pathspecs(hidden))
        if changed := [count.split("\t", 2)[-1] for count in counts]:
            repo.ctx.note(f"left out by the deny rules: {listed(changed)}")
    return repo.run(*command, "--patch", *repo.pathspecs(files, without=hidden))


def _changes(repo: Repository, command: Sequence[str]) -> Iterator[list[str]]:
    """The name of each file that a command's diff covers, or both names of a rename or copy."""
    fields = iter(repo.names(command[0], "--name-status", *command[1:]))
    for status in fields:
        yield [next(fields) for _ in range(2 if status.lstrip().startswith(("R", "C")) else 1)]

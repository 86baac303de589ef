"""`loom allow`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from loom.cli.parser import add_project
from loom.cli.terminal import say, warn
from loom.errors import SettingsError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "what",
        nargs="?",
        metavar="dependencies|worktrees|PATH",
        help="your toolchains' libraries, to read; the repository's other worktrees; or a path",
    )
    parser.add_argument("--write", action="store_true", help="let tools and commands write to PATH")
    parser.add_argument("--everywhere", action="store_true", help="for every project")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--list", action="store_true", help="show what is allowed")
    action.add_argument("--revoke", action="store_true", help="take it back; alone, take all back")
    add_project(parser)


def run(options: Namespace) -> int:
    from loom.project.reach import allowances, opened
    from loom.project.reach.worktrees import Worktrees
    from loom.project.settings.places import find_root, require_root

    if options.list:
        if options.what is not None or options.write:
            options.parser.error("--list takes no path and no --write")
        _list(None if options.everywhere else find_root(options.project))
        return 0
    if options.what == "" or (options.what is None and not options.revoke):
        options.parser.error("name dependencies, worktrees or a path, or pass --list")
    if options.revoke and options.write:
        options.parser.error("--revoke takes no --write. To keep reading, allow the path again")
    root = None if options.everywhere else require_root(options.project)
    if options.revoke:
        _revoke(root, options.what)
        return 0
    what = _real(options.what)
    allowance = allowances.Allowance(what, options.write or what == allowances.WORKTREES)
    is_new = allowance.is_path and not os.path.exists(what)
    worktrees = Worktrees(root) if root else None
    opened.prepare(allowance, worktrees)
    allowances.allow(root, allowance)
    if worktrees and what == allowances.WORKTREES and (doubted := opened.unvouched(worktrees)):
        opened.vouch_for(map(worktrees.top_of, doubted), worktrees)
        say(*(f"This includes {each}, which a command may have made." for each in doubted))
    if is_new:
        say(f"Made the folder {what}, since the sandbox can grant only what exists.")
    say(f"Allowed {_scope(root)}: {_described(*allowance)}. Running servers follow at once.")
    if root:
        _warn_of(root)
    return 0


def _real(typed: str) -> str:
    from loom.project.reach.allowances import DEPENDENCIES, WORKTREES

    is_word = typed in (DEPENDENCIES, WORKTREES)
    return typed if is_word else os.path.realpath(os.path.expanduser(typed))


def _revoke(root: Path | None, typed: str | None) -> None:
    from loom.project.reach.allowances import read, record_of, revoke

    # As typed first, since an allowed path may have become a link.
    names = [os.path.abspath(os.path.expanduser(typed)), _real(typed)] if typed else [None]
    if typed and _real(typed) == typed:
        names = [typed]
    gone = next(filter(None, (revoke(root, name) for name in names)), [])
    say(*(f"Revoked {_scope(root)}: {_described(*each)}." for each in gone))
    left = [each.what for each in read(record_of(None)) if not typed or each.what in names]
    advice = f"Still allowed everywhere: {', '.join(left)}. Add --everywhere to revoke that."
    if typed and not gone:
        advice = advice if left else "`loom allow --list` shows what is."
        raise SettingsError(f"{names[-1]} is not allowed {_scope(root)}. {advice}")
    if not gone:
        say(f"Nothing was allowed {_scope(root)}.")
    if left:
        say(advice)
    elif root and typed:
        _say_what_still_covers(root, gone[0].what)


def _say_what_still_covers(root: Path, path: str) -> None:
    from loom.project.project import Project
    from loom.project.reach.reach import holder

    reach = Project(root).reach
    if place := holder(path, reach.writable()):
        name = "worktrees" if place in reach.covered_worktrees() else place
        say(f"It can still be written, because {name} is allowed.")


def _list(root: Path | None) -> None:
    from loom.project.project import Project
    from loom.project.reach.allowances import DEPENDENCIES, WORKTREES, read, record_of

    reach = Project(root).reach
    folders = {DEPENDENCIES: reach.dependencies, WORKTREES: reach.covered_worktrees}
    for scope in dict.fromkeys((root, None)):
        allowed = read(record_of(scope))
        say(f"Allowed {_scope(scope)}:{'' if allowed else ' nothing'}")
        for each in allowed:
            say(f"  {_described(*each)}")
            say(*(f"    {folder}" for folder in folders.get(each.what, list)()))
    if root:
        _warn_of(root)


def _warn_of(root: Path) -> None:
    from loom.project.project import Project

    for warning in Project(root).reach.warnings():
        warn(warning)


def _scope(root: Path | None) -> str:
    return f"in {root}" if root else "everywhere"


def _described(what: str, write: bool) -> str:
    return f"{what} ({'read and write' if write else 'read'})"

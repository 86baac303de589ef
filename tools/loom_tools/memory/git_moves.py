"""What git knows of files that have gone: their new names, and the commits that had them."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from loom_tools.system.git import ask_git
from loom_tools.system.git_layout import find_layout, head_of

_SECONDS = 5
_LONGEST_CHAIN = 8
_MOST_PATHS = 1000
_RENAMES = ("-M", "--diff-filter=R", "--name-status", "-z", "--no-ext-diff", "--no-textconv")
_RENAME = re.compile(r"R\d+\0([^\0]+)\0([^\0]+)\0")


class Last(NamedTuple):
    commit: str
    """The last that has a file."""
    deleted_in: str | None
    """None if its deletion is not committed."""


def renames(top: str, missing: list[str]) -> dict[str, str]:
    """The latest new name for each of these paths, and for each missing name that they lead to."""
    if not (missing and (layout := find_layout(top))):
        return {}
    index = None
    with suppress(OSError):  # Git replaces the index whole, so it never changes unseen.
        status = os.stat(f"{layout.own}/index")
        index = status.st_ino, status.st_ctime_ns
    return _renames(top, tuple(missing[:_MOST_PATHS]), head_of(top), index)


def other_branch(top: str, commit: str) -> str | None:
    """A local branch that has this commit, if the current one lacks it."""
    return _other_branch(top, commit, head_of(top))


def last_with(top: str, path: str) -> Last | None:
    """None if the current branch never had this file."""
    if not (head := _head(top)):
        return None
    if has_file(top, head, path):
        return Last(head, None)
    deleted_in = _last_commit(top, head, "--", path)
    return Last(f"{deleted_in}^", deleted_in) if deleted_in else None


def commit_at(top: str, commit: str | None, time: str) -> str | None:
    """This commit, or if the repository lacks it, the current branch's last before that time."""
    if not (commit and (head := _head(top))):
        return None
    return _last_commit(top, commit, "--") or _last_commit(
        top, head, f"--before={time[:19]}Z", "--"
    )


def has_file(top: str, commit: str, path: str) -> bool:
    return path in _listing(top, commit, path[: path.rfind("/") + 1])


@lru_cache(maxsize=16)
def file_at(top: str, commit: str, path: str) -> bytes:
    """Empty if the commit lacks it."""
    return os.fsencode(_ask(top, "cat-file", "blob", f"{commit}:{path}"))


def _head(top: str) -> str:
    """The id of the current commit, or nothing. Git is asked only if its files do not say."""
    if (head := head_of(top)) is None:
        return ""
    return head.partition(" ")[0] or _ask(top, "rev-parse", "--quiet", "--verify", "HEAD").strip()


@lru_cache(maxsize=256)
def _listing(top: str, commit: str, folder: str) -> frozenset[str]:
    listing = "--literal-pathspecs", "ls-tree", "--name-only", "-z", commit, "--", folder or "."
    return frozenset(_ask(top, *listing).split("\0"))


@lru_cache(maxsize=4096)
def _last_commit(top: str, start: str, *conditions: str) -> str | None:
    asking = "--literal-pathspecs", "rev-list", "--max-count=1", start, *conditions
    return _ask(top, *asking).strip() or None


@lru_cache(maxsize=1)
def _renames(top: str, missing: tuple[str, ...], head: object, index: object) -> dict[str, str]:
    staged = dict(_RENAME.findall(_ask(top, "diff", "--cached", *_RENAMES)))
    found: dict[str, str] = {}
    waiting = set(missing)
    for _ in range(_LONGEST_CHAIN):
        committed = {}
        if paths := sorted(waiting - staged.keys()):
            log = "--literal-pathspecs", "log", "--full-diff", "--format=", *_RENAMES, "--", *paths
            committed = dict(reversed(_RENAME.findall(_ask(top, *log))))
        step = {old: new for old, new in (committed | staged).items() if old in waiting}
        found |= step
        waiting = {new for new in step.values() if not os.path.lexists(f"{top}/{new}")}
        if not (waiting := waiting - found.keys()):
            break
    return found


@lru_cache(maxsize=256)
def _other_branch(top: str, commit: str, head: str | None) -> str | None:
    if not (head and _ask(top, "rev-list", "--max-count=1", commit, "--not", "HEAD", "--")):
        return None
    newest = "--count=1", "--sort=-committerdate", "--format=%(refname:short)"
    return _ask(top, "for-each-ref", *newest, "--contains", commit, "refs/heads").strip() or None


def _ask(top: str, *arguments: str) -> str:
    return ask_git(arguments, Path(top), os.environ, _SECONDS) or ""

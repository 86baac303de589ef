"""Telling what a missing target became from something that only resembles it.

Projects are full of near copies, such as migrations, codecs and each package's `setup.py`. A copy
that was there beside the target is not where the target went.
"""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import PurePosixPath

from loom_tools.errors import ToolError
from loom_tools.memory import git_moves
from loom_tools.memory.contents import Contents
from loom_tools.memory.targets import Logged, split

_CLOCK_TICK = 0.02
"""Seconds by which a file's times may lag the clock."""


def is_lookalike(top: str, target: str, logged: Logged, candidate: str, *, is_same: bool) -> bool:
    """Whether the candidate, whose text `is_same` as the target's or like it, is another thing."""
    path, symbol = split(target)
    if not symbol and (last := git_moves.last_with(top, path)):
        if _holds(top, last.commit, candidate):
            return True
        # What came only after the deletion has another origin, unless it is the very same text.
        return bool(last.deleted_in and not is_same and not _holds(top, last.deleted_in, candidate))
    if then := git_moves.commit_at(top, logged.commit, logged.time):
        was_there = _holds(top, then, candidate)
        if _holds(top, then, target):
            return was_there
        if was_there and not is_same:
            return True
        if is_same and then != logged.commit:  # A rebase may have left no trace of the old name.
            return False
    return _is_untouched(top, split(candidate)[0], path, since=logged.time)


def _holds(top: str, commit: str, target: str) -> bool:
    path, symbol = split(target)
    if not symbol:
        return git_moves.has_file(top, commit, path)
    with suppress(ToolError):
        if data := git_moves.file_at(top, commit, path):
            return bool(Contents(path, data, len(data)).named(symbol))
    return False


def _is_untouched(top: str, path: str, missing: str, since: str) -> bool:
    """A rename sets the ctime of what was renamed: the file, or one of its folders."""
    new, old = PurePosixPath(path), PurePosixPath(missing)
    folders = set(new.parents) - set(old.parents) if new.name == old.name else set()
    try:
        latest = max(os.lstat(f"{top}/{each}").st_ctime for each in [new, *folders])
    except OSError:
        return True
    return latest + _CLOCK_TICK < datetime.fromisoformat(since).timestamp()

"""The folders that the user has ever let a repository's commands write to.

A command can make a worktree of such a folder, and nothing on disk tells that from the user's own
work. `worktrees` would then keep the folder open after `once`, or after its revocation. So a
worktree in one counts only if it was there before, or if the user has vouched for it since.

The user vouches by approving its `git worktree add`, or by running `loom allow worktrees` in the
project. A worktree in a folder of `[shell] writable` stays one after that setting is removed.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loom.errors import SettingsError
from loom.project.reach import allowances
from loom.project.reach.worktrees import Worktrees
from loom_tools.system.git_layout import find_layout

_EVERY_REPOSITORY = ""


class _Record(NamedTuple):
    """Both are by the repository's git directory, which all its worktrees share."""

    opened: dict[str, list[str]]
    vouched: dict[str, list[str]]


def unvouched(worktrees: Worktrees) -> list[str]:
    """The roots that a command may have made. If the record is damaged, that is all of them."""
    try:
        doubted = _doubted(_read(), worktrees)
    except SettingsError:
        return worktrees.roots()
    return (
        [root for root in worktrees.roots() if worktrees.top_of(root) in doubted] if doubted else []
    )


def prepare(allowance: allowances.Allowance, worktrees: Worktrees | None) -> None:
    """Call it before an allowance takes effect. None stands for every repository."""
    allowances.prepare(allowance)
    folder = allowance.what
    if not (allowance.is_path and allowance.write and os.path.isdir(folder)):
        return
    # Other repositories cannot be listed, but their worktrees usually lie at the folder's top.
    repositories = [worktrees] if worktrees else list(map(Worktrees, _checkouts_at(folder)))
    with allowances.editing(_path()) as save:
        record = _read()
        for each in repositories:
            _add(record.vouched, each.repository, set(each.tops()) - _doubted(record, each))
        for tops in record.vouched.values():  # A worktree that has gone leaves no credit behind.
            tops[:] = [
                top
                for top in tops
                if os.path.isfile(f"{top}/.git") or not Path(top).is_relative_to(folder)
            ]
        _add(record.opened, worktrees.repository if worktrees else _EVERY_REPOSITORY, [folder])
        save(record._asdict())


def vouch_for(tops: Iterable[str], worktrees: Worktrees) -> None:
    with allowances.editing(_path()) as save:
        record = _read()
        _add(record.vouched, worktrees.repository, tops)
        save(record._asdict())


def _doubted(record: _Record, worktrees: Worktrees) -> set[str]:
    repository = worktrees.repository or _EVERY_REPOSITORY
    opened = [*record.opened.get(repository, ()), *record.opened.get(_EVERY_REPOSITORY, ())]
    if not opened:
        return set()
    inside = tuple(os.path.join(folder, "") for folder in opened)
    tops = {top for top in worktrees.tops() if f"{top}/".startswith(inside)}
    return tops - {*record.vouched.get(repository, ()), repository.removesuffix("/.git")}


def _add(lists: dict[str, list[str]], repository: str | None, paths: Iterable[str]) -> None:
    if repository is not None:
        lists[repository] = sorted({*lists.get(repository, ()), *paths})


def _checkouts_at(folder: str) -> list[Path]:
    near = [Path(folder)]
    with suppress(OSError):
        near += Path(folder).iterdir()
    return [each for each in near if os.path.isfile(each / ".git") and find_layout(each)]


def _path() -> Path:
    return allowances.record_of(None).with_name("opened.json")


def _read() -> _Record:
    try:
        stored = json.loads(_path().read_bytes())
        return _Record(
            *(
                {key: list(map(os.fspath, paths)) for key, paths in stored[name].items()}
                for name in _Record._fields
            )
        )
    except (FileNotFoundError, NotADirectoryError):
        return _Record({}, {})
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SettingsError(f"{_path()} cannot be read ({error}). Mend it or delete it.") from error

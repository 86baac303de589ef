"""Finishing a committed change, and taking back one that was not, by the traces that `disk` left.

Each function is safe to interrupt and to repeat. None touches a file that someone has changed.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from loom_tools.workspace.changeset import disk
from loom_tools.workspace.changeset.journal import Progress
from loom_tools.workspace.changeset.record import Entry, Record, Version

_BLOCK = 1 << 16


class Findings(NamedTuple):
    """The entries of an interrupted change that are not as they were before it, by index."""

    ours: list[int]
    """The change alone made them so."""
    disturbed: list[int]
    """The change reached them, or may have, and someone has changed them since."""


def examine(record: Record, progress: Progress) -> Findings:
    findings = Findings([], [])
    for index, entry in enumerate(record.entries):
        if _is_ours(record, progress, index):
            findings.ours.append(index)
        elif _may_be_reached(record, progress, index) and not (
            disk.holds(entry.path, entry.before) and _same_inode(progress, index, entry)
        ):
            findings.disturbed.append(index)
    return findings


def take_back(record: Record, progress: Progress, findings: Findings) -> None:
    """Restore the files that are ours. One that fails does not keep the others waiting."""
    unused = [index for index, entry in enumerate(record.entries) if entry.after]
    _try_all(
        [
            *(partial(_remove, _spare(record, index)) for index in unused),  # This frees space.
            *(partial(_restore, record, progress, index) for index in findings.ours),
            *(partial(_remove_if_empty, folder) for folder in reversed(record.folders)),
        ]
    )


def drop_deleted(record: Record) -> None:
    """Remove the deleted files from under their temporary names."""
    deleted = [index for index, entry in enumerate(record.entries) if entry.after is None]
    _try_all(partial(_remove, _spare(record, index)) for index in deleted)


def cut_to_length(record: Record, progress: Progress) -> list[int]:
    """Finish the files of a committed change that were overwritten. Returns those disturbed."""
    disturbed = []
    for index in progress.overwriting:
        entry = record.entries[index]
        assert entry.before and entry.after
        same = _is_real(entry) and _same_inode(progress, index, entry)
        if same and disk.holds(entry.path, Version(disk.overwritten(entry))):
            with open(os.open(entry.path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
                file.truncate(len(entry.after.content))
                os.fsync(file.fileno())
        elif not (same and disk.holds(entry.path, entry.after)):
            disturbed.append(index)
            continue
        if (
            entry.after.mode
            and entry.after.mode != entry.before.mode == os.stat(entry.path).st_mode
        ):
            os.chmod(entry.path, stat.S_IMODE(entry.after.mode))
    return disturbed


def _is_ours(record: Record, progress: Progress, index: int) -> bool:
    entry = record.entries[index]
    if not _is_real(entry):
        return False
    if index in progress.assumed:
        return True
    status = disk.status_of(entry.path)
    if entry.after is None:
        return status is None and disk.status_of(_spare(record, index)) is not None
    if status is None:
        return False
    if index in progress.overwriting:
        return _same_inode(progress, index, entry) and _is_half_overwritten(entry)
    stamped = index in progress.prepared and status.st_mtime_ns == progress.prepared[index][0]
    return stamped and disk.holds(entry.path, entry.after)


def _may_be_reached(record: Record, progress: Progress, index: int) -> bool:
    entry = record.entries[index]
    if entry.in_place:
        return index in progress.overwriting
    if entry.after is None:  # `git clean` may have removed it from under its temporary name.
        return bool(disk.status_of(_spare(record, index))) or not disk.status_of(entry.path)
    return index in progress.prepared and not disk.status_of(_spare(record, index))


def _is_real(entry: Entry) -> bool:
    """A link that has appeared on the way may lead anywhere."""
    return os.path.realpath(entry.path) == entry.path


def _same_inode(progress: Progress, index: int, entry: Entry) -> bool:
    """Whether the file that was being overwritten, if one was, still has this name."""
    if index not in progress.overwriting:
        return True
    status = disk.status_of(entry.path)
    return status is not None and status.st_ino == progress.overwriting[index]


def _is_half_overwritten(entry: Entry) -> bool:
    """Whether the file is what an overwrite leaves: new bytes, old ones, new ones, then zeros.

    An interrupted repair adds old bytes in front. Exactly the new content is someone else's work.
    """
    assert entry.before and entry.after
    old, new = entry.before.content, disk.overwritten(entry)
    found = disk.content_of(entry.path, len(new))
    if found is None or found in (old, entry.after.content) or len(found) < len(old):
        return False
    position = 0
    for source in (old, new, old + new[len(old) :], old.ljust(len(new), b"\0")):
        position = _agree_until(found, source, position)
    return position == len(found)


def _agree_until(one: bytes, other: bytes, position: int) -> int:
    """The first offset, from `position` on, at which the two differ or either ends."""
    end = min(len(one), len(other))
    for step in (_BLOCK, 1):
        while position + step <= end and one.startswith(
            other[position : position + step], position
        ):
            position += step
    return position


def _restore(record: Record, progress: Progress, index: int) -> None:
    path, before, after, in_place = record.entries[index]
    spare = _spare(record, index)
    if before is None:
        os.unlink(path)
    elif after is None and index not in progress.assumed:
        os.rename(spare, path)
    else:
        status = disk.status_of(path)
        left = progress.prepared[index][1] if index in progress.prepared else after and after.mode
        if status and status.st_mode != left:  # The change did not set this mode.
            before = before._replace(mode=status.st_mode)
        if in_place:
            _restore_in_place(path, before)
        else:
            _remove(spare)
            disk.prepare(spare, path, before)
            os.replace(spare, path)


def _restore_in_place(path: str, version: Version) -> None:
    """Write from the start and truncate last. `_is_half_overwritten` relies on that order."""
    with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        if version.mode is not None:
            disk.set_mode(file.fileno(), version.mode)
        if not (disk.content_of(path, 1 << 62) or b"").startswith(version.content):
            file.write(version.content)  # Only then: on some file systems this needs space too.
        file.truncate(len(version.content))
        os.fsync(file.fileno())


def _spare(record: Record, index: int) -> str:
    return disk.temporary(record.id, index, record.entries[index].path)


def _remove(path: str) -> None:
    if disk.status_of(path):
        os.unlink(path)


def _remove_if_empty(folder: str) -> None:
    try:
        if disk.status_of(folder):
            os.rmdir(folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise


def _try_all(actions: Iterable[Callable[[], None]]) -> None:
    failures = []
    for action in actions:
        try:
            action()
        except OSError as error:
            failures.append(error)
    if failures:
        raise failures[0]

"""Carrying out a journalled change in the work tree, and settling one that was interrupted.

The caller holds the locks of every file in the record.
"""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loom_tools.changeset.record import Entry, Record, Version
from loom_tools.errors import ToolError, os_errors

_BLOCK = 1 << 16
_NO_FILE = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)


class WriteFailed(ToolError):
    """One file or folder of a change cannot be written."""

    path = ""


@contextmanager
def writing(path: str, name: str) -> Iterator[None]:
    """Turn a failure inside the block into a WriteFailed about a real path."""
    try:
        with os_errors(name):
            yield
    except ToolError as error:
        failure = WriteFailed(error.message, error.kind)
        failure.path = path
        raise failure from error


def needs_in_place(path: str, status: os.stat_result) -> bool:
    """Whether a replacement would lose the file's other names or its owner, or cannot be made."""
    user = os.geteuid()
    ours = user == 0 or (status.st_uid == user and status.st_gid in (os.getegid(), *os.getgroups()))
    return status.st_nlink > 1 or not ours or not os.access(os.path.dirname(path), os.W_OK)


def apply(record: Record) -> None:
    """Make the change. Whatever needs disk space comes before the first rename."""
    for folder in record.folders:
        with writing(folder, os.path.relpath(folder, record.root)):
            os.makedirs(folder, exist_ok=True)
    steps = sorted(enumerate(record.entries), key=lambda step: not step[1].in_place)
    # All are written before any is synced, so that the disk takes them together.
    replaced = [
        (index, entry, entry.after) for index, entry in steps if entry.after and not entry.in_place
    ]
    alone = len(replaced) == 1
    for index, entry, version in replaced:
        with writing(entry.path, _name(record, entry)):
            _prepare(_temporary(record, index), entry.path, version, sync=alone)
    for index, entry, _ in [] if alone else replaced:
        with (
            writing(entry.path, _name(record, entry)),
            open(_temporary(record, index), "rb", 0) as file,
        ):
            os.fsync(file.fileno())
    for index, entry in steps:
        with writing(entry.path, _name(record, entry)):
            if entry.after is None:
                os.unlink(entry.path)
            elif entry.in_place:
                _overwrite(entry.path, entry.after)
            else:
                os.replace(_temporary(record, index), entry.path)


def is_applied(record: Record) -> bool:
    return all(map(_is_made, record.entries))


def roll_back(record: Record) -> None:
    """Take back whatever part of the change was made. Safe to interrupt and to repeat.

    A file that holds neither the change nor a torn part of it was edited since, and is left.
    """
    for index in range(len(record.entries)):
        if os.path.lexists(_temporary(record, index)):
            os.unlink(_temporary(record, index))
    for index, entry in enumerate(record.entries):
        if os.path.realpath(entry.path) != entry.path:
            continue  # a link has appeared on the way, and may lead anywhere
        if not (_is_made(entry) or _is_torn(entry)):
            continue
        if entry.before is None:
            os.unlink(entry.path)
        elif entry.in_place:
            _overwrite(entry.path, entry.before)
        elif os.path.isdir(os.path.dirname(entry.path)):
            _prepare(_temporary(record, index), entry.path, entry.before)
            os.replace(_temporary(record, index), entry.path)
    for folder in reversed(record.folders):
        with suppress(OSError):
            os.rmdir(folder)


def _name(record: Record, entry: Entry) -> str:
    return entry.path.removeprefix(os.path.join(record.root, ""))


def _temporary(record: Record, index: int) -> str:
    """Beside the file, so that a rename is atomic, and named so that recovery can find it."""
    return f"{os.path.dirname(record.entries[index].path)}/.loom-{record.id}-{index}.tmp"


def _prepare(temporary: str, path: str, version: Version, sync: bool = True) -> None:
    """Write the file that will replace `path`."""
    mode = 0o666 if version.mode is None else 0o600
    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(version.content)
        file.flush()
        _inherit(file.fileno(), path)
        if version.mode is not None:  # after the owner, since a new owner clears setuid
            _set_mode(file.fileno(), version.mode)
        if sync:
            os.fsync(file.fileno())
        elif hasattr(os, "posix_fadvise"):  # On Linux this starts the write, and does not wait.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _inherit(descriptor: int, path: str) -> None:
    """Copy the owner and extended attributes, ACLs among them, as far as the system allows."""
    with suppress(OSError):
        status = os.stat(path)
        os.fchown(descriptor, status.st_uid, status.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(path):
                with suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(path, name))


def _set_mode(descriptor: int, mode: int) -> None:
    """Only if it differs: some file systems, and other people's files, refuse any chmod."""
    if os.fstat(descriptor).st_mode != mode:
        os.fchmod(descriptor, stat.S_IMODE(mode))


def _overwrite(path: str, version: Version) -> None:
    """Write from the start and truncate last. `_is_torn` relies on that order."""
    with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        file.write(version.content)
        file.truncate()
        if version.mode is not None:
            _set_mode(file.fileno(), version.mode)
        os.fsync(file.fileno())


def _content(path: str, most: int) -> bytes | None:
    """What is in a regular file of at most this size. None for anything else."""
    try:
        status = os.lstat(path)
    except OSError as error:
        if error.errno in _NO_FILE:
            return None
        raise
    if not stat.S_ISREG(status.st_mode) or status.st_size > most:
        return None
    with open(path, "rb") as file:
        return file.read()


def _is_made(entry: Entry) -> bool:
    """Content decides, since a file system may ignore modes, unless only the mode changes."""
    path, before, after, _ = entry
    if after is None:
        return not os.path.lexists(path)
    if _content(path, len(after.content)) != after.content:
        return False
    return not before or before.content != after.content or os.lstat(path).st_mode != before.mode


def _is_torn(entry: Entry) -> bool:
    """Whether the file is what an interrupted overwrite leaves: new bytes, then old ones.

    An interrupted repair adds old bytes in front.
    """
    if not (entry.in_place and entry.before and entry.after):
        return False
    old, new = entry.before.content, entry.after.content
    found = _content(entry.path, max(len(old), len(new)))
    if found is None or found == old or len(found) < len(old):
        return False
    position = 0
    for source in (old, new, old):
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

"""The steps that carry out a journalled change in the work tree.

Until the journal says `committed`, each step can be taken back, and leaves a trace that no other
program would leave:

- A replacement keeps the modification time that was logged for its temporary file.
- A deleted file is only renamed to a temporary name.
- A file that is overwritten in place is not yet cut short, and a line end follows its new content.
  It keeps its mode too, since the new one may forbid writing.

`recovery` reads those traces, and removes the last two once the change is committed.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from loom_tools.errors import ToolError, os_errors
from loom_tools.system.platform import copy_extended_attributes, start_writing_out
from loom_tools.workspace.changeset.journal import JournalFile
from loom_tools.workspace.changeset.record import Entry, Record, Version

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


def apply(record: Record, journal: JournalFile, before_step: Callable[[], None]) -> None:
    """Take every step of the change. Whatever needs disk space comes before the first rename."""

    @contextmanager
    def step(path: str) -> Iterator[None]:
        before_step()
        with writing(path, path.removeprefix(os.path.join(record.root, ""))):
            yield

    for folder in record.folders:
        with step(folder):
            os.makedirs(folder, exist_ok=True)
    steps = [
        (index, entry, temporary(record.id, index, entry.path))
        for index, entry in sorted(enumerate(record.entries), key=lambda each: not each[1].in_place)
    ]
    # All are written before any is synced, so that the disk takes them together.
    alone, prepared = len(steps) == 1, []
    for index, entry, spare in steps:
        if entry.after and not entry.in_place:
            with step(entry.path):
                status = prepare(spare, entry.path, entry.after, sync=alone)
            prepared.append((index, status.st_mtime_ns, status.st_mode))
    for _, entry, spare in steps:
        if entry.after and not entry.in_place and not alone:
            with step(entry.path), open(spare, "rb", 0) as file:
                os.fsync(file.fileno())
    journal.log("prepared", *prepared)
    if not (alone and prepared):  # One rename is whole even after a power cut.
        journal.sync()
    for index, entry, spare in steps:
        with step(entry.path):
            if entry.after is None:
                os.rename(entry.path, spare)
            elif entry.in_place:
                journal.log("overwriting", index, os.lstat(entry.path).st_ino)
                journal.sync()
                _overwrite(entry)
            else:
                os.replace(spare, entry.path)


def temporary(change: str, index: int, path: str) -> str:
    """A name beside the file, so that a rename is atomic, and one that recovery can find."""
    return f"{os.path.dirname(path)}/.loom-{change}-{index}.tmp"


def prepare(spare: str, path: str, version: Version, *, sync: bool = True) -> os.stat_result:
    """Write the file that will replace `path`."""
    mode = 0o666 if version.mode is None else 0o600
    with open(os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(version.content)
        file.flush()
        # The kernel's clock for files ticks coarsely, so no other write gets this time.
        moment = os.fstat(file.fileno()).st_mtime_ns + 1
        with suppress(OSError):
            os.utime(file.fileno(), ns=(moment, moment))
        with suppress(OSError):
            status = os.stat(path)
            os.fchown(file.fileno(), status.st_uid, status.st_gid)
        copy_extended_attributes(path, file.fileno())
        if version.mode is not None:  # after the owner, since a new owner clears setuid
            set_mode(file.fileno(), version.mode)
        if sync:
            os.fsync(file.fileno())
        else:
            start_writing_out(file.fileno())
        return os.fstat(file.fileno())


def overwritten(entry: Entry) -> bytes:
    """What a file holds between being overwritten in place and being cut to its new length."""
    assert entry.before and entry.after
    return entry.after.content + b"\n" + entry.before.content[len(entry.after.content) + 1 :]


def set_mode(descriptor: int, mode: int) -> None:
    """Only if it differs: some file systems, and other people's files, refuse any chmod."""
    if os.fstat(descriptor).st_mode != mode:
        os.fchmod(descriptor, stat.S_IMODE(mode))


def status_of(path: str) -> os.stat_result | None:
    """None only if there is surely nothing there. Any other failure is raised."""
    try:
        return os.lstat(path)
    except OSError as error:
        if error.errno in _NO_FILE:
            return None
        raise


def content_of(path: str, most: int) -> bytes | None:
    """What is in a regular file of at most this size. None for anything else."""
    status = status_of(path)
    if not (status and stat.S_ISREG(status.st_mode) and status.st_size <= most):
        return None
    with open(path, "rb") as file:
        return file.read()


def holds(path: str, version: Version | None) -> bool:
    """Whether a path has this content, or for None, has nothing. A file system may ignore modes."""
    if version is None:
        return status_of(path) is None
    return content_of(path, len(version.content)) == version.content


def _overwrite(entry: Entry) -> None:
    """Grow the file first, so that a full disk is met while the old bytes are still there."""
    assert entry.before and entry.after
    target, old_size = overwritten(entry), len(entry.before.content)
    with open(os.open(entry.path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        if entry.after.mode not in (None, entry.before.mode):
            os.fchmod(file.fileno(), stat.S_IMODE(os.fstat(file.fileno()).st_mode))  # May we?
        file.truncate(len(target))  # At once, so that it never holds exactly the new content.
        file.seek(old_size)
        file.write(target[old_size:])
        file.seek(0)
        file.write(target[: min(old_size, len(entry.after.content) + 1)])
        file.flush()
        os.fsync(file.fileno())

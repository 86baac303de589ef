"""The steps that carry out a journalled change in the work tree.

Until the journal says `committed`, each step can be taken back, and leaves a trace that no other
program would leave:

- A replacement keeps the modification time that was logged for its temporary file.
- What is deleted is only renamed to a temporary name. So is a folder that gives way to a file or
  link, or the reverse.
- A file that is overwritten in place is not yet cut short, and a line end follows its new content.
  It keeps its mode too, since the new one may forbid writing.
- A folder that is new, gets another mode, or is read-only and must be changed, is held open: it
  has the sticky bit, and its owner may do anything in it.

`recovery` reads those traces, and removes the last three once the change is committed.

What goes is renamed away deepest first, and what comes is renamed in parents first. Temporary names
lie in the nearest folder that stays. If a program makes a file in a folder that is going, the
folder stays as `NAME.kept-ID`.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from loom_tools.errors import ToolError, os_errors
from loom_tools.system.platform import copy_extended_attributes, start_writing_out, sync_to_disk
from loom_tools.workspace.changeset.journal import JournalFile
from loom_tools.workspace.changeset.record import (
    LINK_MODE,
    Entry,
    Record,
    Version,
    is_file,
    is_folder,
    is_link,
)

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

    entries, names = record.entries, spares(record)
    if opened := sorted(filter(_needs_opening, entries), key=lambda entry: entry.path):
        journal.sync()
    for entry in opened:
        assert entry.before
        with step(entry.path):
            if not holds(entry.path, entry.before):
                raise changed_meanwhile(os.path.relpath(entry.path, record.root))
            os.chmod(entry.path, held_open(entry.before))
    for folder in record.folders:
        with step(folder):
            os.makedirs(folder, exist_ok=True)
    # All are written before any is synced, so that the disk takes them together.
    alone, prepared = len(entries) == 1, []
    for index, entry in enumerate(entries):
        if entry.after and entry.moves_in:
            with step(entry.path):
                like = entry.path if is_file(entry.before) else None
                status = prepare(names[index].new, like, entry.after, sync=alone)
            prepared.append((index, status.st_mtime_ns, status.st_mode))
    for entry, spare in zip(entries, names, strict=True):
        if entry.moves_in and is_file(entry.after) and not alone:
            with step(entry.path), open(spare.new, "rb", 0) as file:
                sync_to_disk(file.fileno())
    journal.log("prepared", *prepared)
    if not (alone and prepared) or entries[0].moves_out:  # One rename is whole after a power cut.
        journal.sync()
    for index, entry in enumerate(entries):
        if entry.in_place:
            with step(entry.path):
                journal.log("overwriting", index, os.lstat(entry.path).st_ino)
                journal.sync()
                _overwrite(entry)
    for index, inward in _renames(entries):
        entry, spare = entries[index], names[index]
        with step(entry.path):
            if inward:
                os.replace(spare.new, entry.path)
            else:
                os.rename(entry.path, spare.old)
                if is_folder(entry.before) and os.listdir(spare.old):
                    raise changed_meanwhile(os.path.relpath(entry.path, record.root))


def changed_meanwhile(name: str) -> ToolError:
    return ToolError(
        f"Another program changed {name} during this call. Nothing was written. "
        "Read it and try again.",
        "stale",
    )


def _renames(entries: list[Entry]) -> list[tuple[int, bool]]:
    """Each rename in order: its entry's index, and whether it puts something in place."""
    if not any(is_folder(entry.before) or is_folder(entry.after) for entry in entries):
        return [(i, entry.moves_in) for i, entry in enumerate(entries) if not entry.in_place]
    parents_first = sorted(range(len(entries)), key=lambda index: entries[index].path)
    outward = [(index, False) for index in reversed(parents_first) if entries[index].moves_out]
    return outward + [(index, True) for index in parents_first if entries[index].moves_in]


def _needs_opening(entry: Entry) -> bool:
    if not (entry.before and is_folder(entry.before)):
        return False
    return entry.stays_a_folder or (entry.before.mode or 0) & stat.S_IRWXU != stat.S_IRWXU


def held_open(folder: Version) -> int:
    """The permissions that a folder has while a change is being made in it."""
    return stat.S_IMODE(folder.mode or 0) | stat.S_IRWXU | stat.S_ISVTX


class Spares(NamedTuple):
    """An entry's temporary names. They differ only if it both moves out and moves in."""

    new: str
    old: str


def spares(record: Record) -> list[Spares]:
    """Each entry's temporary names, in the nearest folder above it that neither comes nor goes."""
    passing = {entry.path for entry in record.entries if not entry.stays_a_folder}
    names = []
    for index, entry in enumerate(record.entries):
        top = entry.path
        while (parent := os.path.dirname(top)) in passing:
            top = parent
        new = temporary(record.id, index, top)
        both = entry.moves_in and entry.moves_out
        names.append(Spares(new, temporary(f"{record.id}-old", index, top) if both else new))
    return names


def temporary(change: str, index: int, path: str) -> str:
    """A name beside the path, so that a rename is atomic, and one that recovery can find."""
    return f"{os.path.dirname(path)}/.loom-{change}-{index}.tmp"


def prepare(spare: str, like: str | None, version: Version, *, sync: bool = True) -> os.stat_result:
    """Make a version under a temporary name. A file gets the owner and attributes of `like`."""
    if is_folder(version):
        os.mkdir(spare, stat.S_IRWXU)
        os.chmod(spare, held_open(version))
        return os.lstat(spare)
    if is_link(version):
        os.symlink(os.fsdecode(version.content), spare)
        moment = os.lstat(spare).st_mtime_ns + 1
        with suppress(OSError):
            os.utime(spare, ns=(moment, moment), follow_symlinks=False)
        return os.lstat(spare)
    mode = 0o666 if version.mode is None else 0o600
    with open(os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(version.content)
        file.flush()
        # The kernel's clock for files ticks coarsely, so no other write gets this time.
        moment = os.fstat(file.fileno()).st_mtime_ns + 1
        with suppress(OSError):
            os.utime(file.fileno(), ns=(moment, moment))
        if like:
            with suppress(OSError):
                status = os.lstat(like)
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            copy_extended_attributes(like, file.fileno())
        if version.mode is not None:  # after the owner, since a new owner clears setuid
            set_mode(file.fileno(), version.mode)
        if sync:
            sync_to_disk(file.fileno())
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


def look(path: str) -> os.stat_result | None:
    """The status of a path without following any link. None if the way is not all folders."""
    end = 0
    while (end := path.find("/", end + 1)) > 0:
        status = status_of(path[:end])
        if not (status and stat.S_ISDIR(status.st_mode)):
            return None
    return status_of(path)


def link_at(path: str) -> Version:
    return Version(os.fsencode(os.readlink(path)), LINK_MODE)


def content_of(path: str, most: int) -> bytes | None:
    """What is in a regular file of at most this size. None for anything else."""
    status = look(path)
    if not (status and stat.S_ISREG(status.st_mode) and status.st_size <= most):
        return None
    with open(path, "rb") as file:
        return file.read()


def holds(path: str, version: Version | None) -> bool:
    """Whether a path has this kind and content, or for None, nothing. Modes may be ignored."""
    if version and is_file(version):
        return content_of(path, len(version.content)) == version.content
    status = look(path)
    if not (status and version):
        return status is None and version is None
    if is_folder(version):
        return stat.S_ISDIR(status.st_mode)
    return stat.S_ISLNK(status.st_mode) and link_at(path).content == version.content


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
        sync_to_disk(file.fileno())

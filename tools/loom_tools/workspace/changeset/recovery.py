"""Finishing a committed change, and taking back one that was not, by the traces that `disk` left.

Each function is safe to interrupt and to repeat. None touches a file that someone has changed.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from loom_tools.system.platform import sync_to_disk
from loom_tools.workspace.changeset import disk
from loom_tools.workspace.changeset.journal import Progress
from loom_tools.workspace.changeset.record import Entry, Record, Version, is_file, is_folder


class Findings(NamedTuple):
    """The entries of an interrupted change that are not as they were before it, by index."""

    ours: list[int]
    """The change alone made them so."""
    disturbed: list[int]
    """The change reached them, or may have, and someone has changed them since."""


def examine(record: Record, progress: Progress) -> Findings:
    findings = Findings([], [])
    for index, (entry, spares) in enumerate(zip(record.entries, disk.spares(record), strict=True)):
        if entry.stays_a_folder:
            continue
        if _is_ours(entry, spares, progress, index):
            findings.ours.append(index)
        elif _may_be_reached(entry, spares, progress, index) and not (
            disk.holds(entry.path, entry.before) and _same_inode(progress, index, entry)
        ):
            findings.disturbed.append(index)
    return findings


def take_back(record: Record, progress: Progress, findings: Findings) -> list[int]:
    """Restore what is ours, and return the entries that something now stands in the way of.

    One that fails does not keep the others waiting. What was moved in goes deepest first, and then
    what was moved out returns parents first.
    """
    entries, spares, blocked = record.entries, disk.spares(record), []
    ours = sorted(findings.ours, key=lambda index: entries[index].path)
    moved_out = [i for i in ours if entries[i].moves_out and i not in progress.assumed]
    replaced = [i for i in ours if entries[i].before and not entries[i].moves_out]
    replaced += [i for i in ours if entries[i].moves_out and i in progress.assumed]
    added = [
        i for i in ours if entries[i].after and (entries[i].moves_out or not entries[i].before)
    ]

    def move_back(index: int) -> None:
        if not _move_back(entries[index], spares[index]):
            blocked.append(index)

    pairs = zip(entries, spares, strict=True)
    unused = [spare.new for entry, spare in pairs if entry.after and not entry.moves_out]
    _try_all(
        [
            *(partial(_remove, spare) for spare in unused),  # This frees space.
            *(partial(_restore, entries[i], spares[i].new, progress, i) for i in replaced),
            *(partial(_withdraw, entries[i], spares[i]) for i in reversed(added)),
            *(partial(move_back, index) for index in moved_out),
            *(partial(_remove_if_empty, folder) for folder in reversed(record.folders)),
        ]
    )
    return blocked


def drop_deleted(record: Record) -> None:
    """Remove the temporary names of the entries that move out."""

    def drop(entry: Entry, spares: disk.Spares) -> None:
        for spare in dict.fromkeys(spares):
            if not _remove(spare):  # A program that had the folder open has made a file in it.
                name = f"{os.path.basename(entry.path)[:50]}.kept-{record.id}"
                os.rename(spare, f"{os.path.dirname(spare)}/{name}")

    pairs = zip(record.entries, disk.spares(record), strict=True)
    _try_all(partial(drop, entry, spares) for entry, spares in pairs if entry.moves_out)


def close_folders(record: Record, progress: Progress) -> None:
    """Give each folder that is held open its mode. It comes last, since that may forbid writing."""
    folders = [each for each in record.entries if is_folder(each.before) or is_folder(each.after)]
    for entry in sorted(folders, key=lambda entry: entry.path, reverse=True):
        opened = entry.before if is_folder(entry.before) else entry.after
        wanted = entry.after if progress.committed and is_folder(entry.after) else opened
        assert opened and wanted and wanted.mode
        status = disk.look(entry.path)
        if status and status.st_mode == stat.S_IFDIR | disk.held_open(opened):
            os.chmod(entry.path, stat.S_IMODE(wanted.mode))


def cut_to_length(record: Record, progress: Progress) -> list[int]:
    """Finish the files of a committed change that were overwritten. Returns those disturbed."""
    disturbed = []
    for index in progress.overwriting:
        entry = record.entries[index]
        assert entry.before and entry.after
        same = _same_inode(progress, index, entry)
        if same and disk.holds(entry.path, Version(disk.overwritten(entry))):
            with open(os.open(entry.path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
                file.truncate(len(entry.after.content))
                sync_to_disk(file.fileno())
        elif not (same and disk.holds(entry.path, entry.after)):
            disturbed.append(index)
            continue
        if (
            entry.after.mode
            and entry.after.mode != entry.before.mode == os.stat(entry.path).st_mode
        ):
            os.chmod(entry.path, stat.S_IMODE(entry.after.mode))
    return disturbed


def _is_ours(entry: Entry, spares: disk.Spares, progress: Progress, index: int) -> bool:
    status = disk.look(entry.path)
    if index in progress.assumed:
        return status is not None or _has_a_folder(entry.path)
    if status is None:
        return entry.moves_out and all(map(disk.look, dict.fromkeys(spares)))
    if index in progress.overwriting:
        return _same_inode(progress, index, entry) and _is_half_overwritten(entry)
    if index not in progress.prepared:
        return False
    modified, mode = progress.prepared[index]
    if is_folder(entry.after):
        return status.st_mode == mode
    return status.st_mtime_ns == modified and disk.holds(entry.path, entry.after)


def _may_be_reached(entry: Entry, spares: disk.Spares, progress: Progress, index: int) -> bool:
    if entry.in_place:
        return index in progress.overwriting
    # `git clean` may have removed it from under its temporary name.
    if entry.moves_out and (disk.look(spares.old) or not disk.look(entry.path)):
        return True
    return index in progress.prepared and not disk.look(spares.new)


def _has_a_folder(path: str) -> bool:
    """Whether its parent is a real folder. A link that has appeared there may lead anywhere."""
    status = disk.look(os.path.dirname(path))
    return status is not None and stat.S_ISDIR(status.st_mode)


def _same_inode(progress: Progress, index: int, entry: Entry) -> bool:
    """Whether the file that was being overwritten, if one was, still has this name."""
    if index not in progress.overwriting:
        return True
    status = disk.look(entry.path)
    return status is not None and status.st_ino == progress.overwriting[index]


def _is_half_overwritten(entry: Entry) -> bool:
    """Whether the file is what an overwrite leaves: new bytes, old ones, new ones, then zeros.

    An interrupted repair adds old bytes in front. Exactly the new content is someone else's work.
    """
    from loom_tools.text.alignment import common_length

    assert entry.before and entry.after
    old, new = entry.before.content, disk.overwritten(entry)
    found = disk.content_of(entry.path, len(new))
    if found is None or found in (old, entry.after.content) or len(found) < len(old):
        return False
    position = 0
    for source in (old, new, old + new[len(old) :], old.ljust(len(new), b"\0")):
        position += common_length(found, source, position, position)
    return position == len(found)


def _withdraw(entry: Entry, spares: disk.Spares) -> None:
    """Take away what was moved in, unless it is a folder that someone has put a file in.

    Where the kind changed, it returns to its temporary name. Both names then show that the path
    is empty by Loom's doing, and not because someone deleted the new version.
    """
    if not entry.moves_out:
        _remove(entry.path)
    elif disk.look(entry.path) and not (is_folder(entry.after) and os.listdir(entry.path)):
        os.rename(entry.path, spares.new)


def _move_back(entry: Entry, spares: disk.Spares) -> bool:
    """Put back what was moved out. False if its name is taken, or its folder is gone."""
    assert entry.before
    if disk.look(entry.path) or not _has_a_folder(entry.path):
        return False
    if disk.look(spares.old):
        os.rename(spares.old, entry.path)
    else:
        _remove(spares.new)
        disk.prepare(spares.new, None, entry.before)
        os.rename(spares.new, entry.path)
    return True


def _restore(entry: Entry, spare: str, progress: Progress, index: int) -> None:
    """Put back a file or link that was overwritten or replaced."""
    path, before, after, in_place = entry
    assert before
    status = disk.status_of(path)
    left = progress.prepared[index][1] if index in progress.prepared else after and after.mode
    same_kind = is_file(before) and is_file(after)
    if same_kind and status and status.st_mode != left:  # The change did not set this mode.
        before = before._replace(mode=status.st_mode)
    if in_place:
        _restore_in_place(path, before)
    else:
        _remove(spare)
        disk.prepare(spare, path if same_kind else None, before)
        os.replace(spare, path)


def _restore_in_place(path: str, version: Version) -> None:
    """Write from the start and truncate last. `_is_half_overwritten` relies on that order."""
    with open(os.open(path, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
        if version.mode is not None:
            disk.set_mode(file.fileno(), version.mode)
        if not (disk.content_of(path, 1 << 62) or b"").startswith(version.content):
            file.write(version.content)  # Only then: on some file systems this needs space too.
        file.truncate(len(version.content))
        sync_to_disk(file.fileno())


def _remove(path: str) -> bool:
    """Remove whatever is there. False for a folder that is not empty, which stays."""
    status = disk.look(path)
    if status and stat.S_ISDIR(status.st_mode):
        return _remove_if_empty(path)
    if status:
        os.unlink(path)
    return True


def _remove_if_empty(folder: str) -> bool:
    try:
        if disk.look(folder):
            os.rmdir(folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
        return False
    return True


def _try_all(actions: Iterable[Callable[[], object]]) -> None:
    failures = []
    for action in actions:
        try:
            action()
        except OSError as error:
            failures.append(error)
    if failures:
        raise failures[0]

"""What a change's entries need of the folders above and around them."""

import os
import stat
from collections.abc import Callable, Collection

from loom_tools.errors import ToolError
from loom_tools.workspace.changeset.disk import look, writing
from loom_tools.workspace.changeset.record import Entry, Version, is_folder
from loom_tools.workspace.regular import kind_of


def complete(
    given: list[Entry], forced: Collection[str], name: Callable[[str], str]
) -> tuple[list[Entry], list[str]]:
    """The entries with those that they imply, and the other folders to make, parents first.

    A missing folder becomes an entry if it cannot be made before the first rename. The read-only
    folder of a forced path becomes an entry that changes nothing, so that it is held open.
    """
    entries = {entry.path: entry for entry in given}
    for entry in given:
        if is_folder(entry.before) and entry.moves_out:
            with writing(entry.path, name(entry.path)):
                _require_emptied(entry.path, entries, name)
    missing = _missing_folders(entries, name)
    for folder in {_nearest(path, missing) for path in forced} - entries.keys():
        status = look(folder)
        if status and status.st_uid == os.geteuid() and not os.access(folder, os.W_OK):
            unchanged = Version(b"", status.st_mode)
            entries[folder] = Entry(folder, unchanged, unchanged)
    early = []
    for folder in sorted(missing):
        parent = os.path.dirname(folder)
        if folder in entries or parent in entries:
            above = entries[parent].after if parent in entries else None
            with writing(folder, name(folder)):
                mode = (above and above.mode) or os.lstat(parent).st_mode
            before = entries[folder].before if folder in entries else None
            entries[folder] = Entry(folder, before, Version(b"", mode | stat.S_IRWXU))
        else:
            early.append(folder)
    return list(entries.values()), early


def _require_emptied(folder: str, entries: dict[str, Entry], name: Callable[[str], str]) -> None:
    for child in os.listdir(folder):
        entry = entries.get(f"{folder}/{child}")
        if entry is None or entry.after:
            raise _still_holds(name(folder), child)


def _still_holds(folder: str, child: str) -> ToolError:
    said = f"{folder} cannot be removed, since it holds {child}. Nothing was written."
    return ToolError(f"{said} Move or delete that too.", "stale")


def _missing_folders(entries: dict[str, Entry], name: Callable[[str], str]) -> set[str]:
    """The folders above new entries that are not there, and that no entry makes."""
    missing: set[str] = set()
    seen: set[str] = set()
    for path in (entry.path for entry in entries.values() if entry.before is None):
        while (folder := os.path.dirname(path)) not in seen:
            seen.add(folder)
            entry = entries.get(folder)
            with writing(folder, name(folder)):
                if entry and is_folder(entry.after):
                    break
                if entry and entry.after:
                    said = f"{name(folder)} cannot be both a file and a folder. Rename one."
                    raise ToolError(said)
                if entry and is_folder(entry.before):
                    raise _still_holds(name(folder), os.path.basename(path))
                if not entry and (status := look(folder)):
                    if stat.S_ISDIR(status.st_mode):
                        break
                    raise ToolError(
                        f"{name(folder)} is a {kind_of(status.st_mode)}, so it cannot hold "
                        f"{os.path.basename(path)}. Nothing was written. Move it first."
                    )
            missing.add(path := folder)
    return missing


def _nearest(path: str, missing: Collection[str]) -> str:
    while (path := os.path.dirname(path)) in missing:
        pass
    return path

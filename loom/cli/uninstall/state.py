"""Removing Loom's state and cache.

Only the stores that are named here go. The folders may hold more: decisions, whatever upstream
servers saved, and on macOS the user's settings. No link is followed.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from loom.project.scratch import running_folder
from loom.project.settings.places import state_folder, user_file
from loom_tools.system.locks import is_locked
from loom_tools.text.wording import counted
from loom_tools.workspace.changeset.store import Store

_STATE = {
    "activity": "the record of activity",
    "allowances": "what `loom allow` allowed",
    "bytecode": "",
    "changes": "the history of every project: no earlier change can be undone or rewound",
    "claims": "",
    "hooks": "",
    "http-token": "the HTTP token",
    "installs": "",
    "locks": "",
    "logins": "your logins to other servers, whose tokens are not revoked",
    "running": "",
    "trust": "what `loom trust` approved",
}
"""Each store, and what the user loses with it."""
_CACHE = dict.fromkeys(("index", "languages", "upstreams"), "")
_USERS_OWN = {
    "decisions": "the decisions of projects that have no repository",
    "upstreams": "what your other MCP servers saved",
}


@dataclass
class Survey:
    doomed: list[Path] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    staying: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def survey(keep_installs: bool) -> Survey:
    found = Survey()
    state, cache = _folders()
    for folder in dict.fromkeys((state, cache)):
        if folder.is_symlink():
            found.faults.append(
                f"{folder} is a link to {os.path.realpath(folder)}, which is not followed. "
                "Delete what you want of it by hand, and then the link."
            )
            continue
        stores = (_STATE if folder == state else {}) | (_CACHE if folder == cache else {})
        try:
            paths = sorted(folder.iterdir())
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            found.faults.append(f"{folder} cannot be read: {error.strerror}.")
            continue
        for path in paths:
            if path == user_file() or (keep_installs and path.name == "installs"):
                continue
            if folder == state and path.name in _USERS_OWN:
                if _files_in(path):
                    found.staying.append(f"{_USERS_OWN[path.name]}, in {path}")
                else:
                    found.doomed.append(path)
            elif path.name not in stores:
                found.staying.append(f"{path}, which is not one of Loom's stores")
            else:
                found.doomed.append(path)
                if path.is_symlink():
                    found.staying.append(f"{os.path.realpath(path)}, which {path} links to")
                elif stores[path.name]:
                    found.losses.append(stores[path.name])
    kept = state / "changes/v2/kept"
    if state / "changes" in found.doomed and (count := _files_in(kept)):
        found.losses.append(
            f"{counted(count, 'file')} rescued from interrupted writes, in {kept}: "
            "copy out what you need first"
        )
    return found


def obstacles() -> list[str]:
    """Why the state must not be removed just now."""
    pids = []
    for folder in sorted(running_folder().glob("*")):
        with suppress(OSError):  # It has just ended.
            if is_locked(folder):
                pids.append(folder.name.partition("-")[0])
    if pids:
        return [
            f"Loom is running (pid {', '.join(pids)}), and needs its state. Close the editors "
            "that `loom status` shows, or pass --keep-state."
        ]
    with suppress(OSError):
        if Store(state_folder()).unfinished():
            return [
                "An interrupted write has not been repaired, and only the state can repair it. "
                "Run `loom call directory_list` in its project, or pass --keep-state. To give up "
                f"the repair, delete {state_folder()}/changes/v2/journal."
            ]
    return []


def remove(paths: list[Path]) -> list[str]:
    """Remove these, and Loom's folders if that empties them. Returns what went wrong."""
    faults = []
    for path in paths:
        try:
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
            else:
                _make_writable(path)
                shutil.rmtree(path)
        except OSError as error:
            faults.append(f"{path}: {error.strerror}.")
    for folder in _folders():
        with suppress(OSError):
            folder.rmdir()
    return faults


def _folders() -> tuple[Path, Path]:
    """The state and the cache. Unlike `places`, this leaves a link unresolved."""
    return platformdirs.user_state_path("loom"), platformdirs.user_cache_path("loom")


def _files_in(folder: Path) -> int:
    """A link, or a folder that cannot be read, counts as a file."""
    try:
        if folder.is_symlink() or not folder.is_dir():
            return int(os.path.lexists(folder))
        return sum(map(_files_in, folder.iterdir()))
    except OSError:
        return 1


def _make_writable(top: Path) -> None:
    """Go's tools, for one, leave read-only folders in a cache."""
    for folder, _, _ in os.walk(top):
        with suppress(OSError):
            os.chmod(folder, 0o700)

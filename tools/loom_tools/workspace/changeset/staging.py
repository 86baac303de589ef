"""The changeset that a tool works on.

    with changeset(workspace, [source, target], tool="move") as change:
        change.write(target, change.read(source), mode=change.mode(source))
        change.delete(source)
        change_id = change.commit()

Nothing reaches the disk before `commit`, so a dry run is a changeset that is not committed.
`read`, `write`, `delete`, `mode` and `exists` are for regular files. `version` and `put` also take
symbolic links and folders, and never follow a link.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loom_tools.errors import ToolError, os_errors
from loom_tools.workspace.changeset.ancestry import complete
from loom_tools.workspace.changeset.disk import (
    changed_meanwhile,
    link_at,
    look,
    needs_in_place,
    writing,
)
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
from loom_tools.workspace.changeset.seen import note_change
from loom_tools.workspace.changeset.store import Store
from loom_tools.workspace.claims import store as claims
from loom_tools.workspace.lookalikes import missing_error
from loom_tools.workspace.paths import PathRules
from loom_tools.workspace.regular import not_a_file, open_regular

FILE_LIMIT = 64 << 20
LOCK_WAIT = 20.0


@contextmanager
def changeset(
    workspace: PathRules, paths: Iterable[Path], *, tool: str, wait: float = LOCK_WAIT
) -> Iterator["Changeset"]:
    """Lock `paths`, which `workspace` has resolved with `write=True`, for one change."""
    store = Store(workspace.state)
    locked = frozenset(map(str, paths))
    with store.locked(str(workspace.root), locked, wait) as journal:
        yield Changeset(workspace, store, locked, journal, tool)


def require_size(size: int, subject: str) -> None:
    if size > FILE_LIMIT:
        raise ToolError(
            f"{subject} is {size:,} bytes, and the limit for a file to change is "
            f"{FILE_LIMIT >> 20} MiB. Use shell, with a tool that streams.",
            "too_large",
        )


class _File:
    """One path: what was found there, and what is staged for it."""

    def __init__(self, path: str, name: str, *, any_kind: bool) -> None:
        self.path = path
        self.name = name
        self.any_kind = any_kind
        self.forced = False
        self.status: os.stat_result | None = None
        with os_errors(name):
            self.before = self._read_any_kind() if any_kind else self._read_file()
        self.after = self.before

    def _read_any_kind(self) -> Version | None:
        self.status = look(self.path)
        if self.status is None:
            return None
        if stat.S_ISDIR(self.status.st_mode):
            return Version(b"", self.status.st_mode)
        return link_at(self.path) if stat.S_ISLNK(self.status.st_mode) else self._read_file()

    def _read_file(self) -> Version | None:
        try:
            file, self.status = open_regular(self.path, self.name)
        except FileNotFoundError:
            return None
        with file:
            require_size(self.status.st_size, self.name)
            return Version(file.readall(), self.status.st_mode)

    def require_agreement(self, other: "_File") -> None:
        """Two names of one file: hard links, or spellings where the file system ignores case."""
        linked = self.status and self.status.st_nlink > 1
        rivals = self.after and other.after not in (None, other.before, self.after)
        if other is not self and (rivals or not linked):
            raise ToolError(
                f"{self.name} and {other.name} are one file, so a change to one would undo the "
                "other. Use one of the names."
            )

    def parts_from(self, names: Sequence["_File"]) -> bool:
        """Whether it is forced, and writing it in place would change a hard link that must not."""
        links = self.status.st_nlink if self.status and is_file(self.before) else 0
        return self.forced and sum(each.after == self.after for each in names) < links

    def entry(self) -> Entry:
        """The staged change, once it is known to be allowed and to overwrite no one's work."""
        with os_errors(self.name):
            try:
                now = look(self.path) if self.any_kind else os.lstat(self.path)
            except FileNotFoundError:
                now = None
        if _identity(now) != _identity(self.status):
            raise changed_meanwhile(self.name)
        # A rename asks only the folder's permission, but a read-only file is meant to stay as is.
        writable = is_file(self.before) and os.access(self.path, os.W_OK)
        if is_file(self.before) and not writable and not self.forced:
            raise ToolError(
                f"{self.name} is read-only. Change its permissions first, if that is intended.",
                "denied",
            )
        in_place = bool(now and writable and is_file(self.after) and needs_in_place(self.path, now))
        return Entry(self.path, self.before, self.after, in_place)


class Changeset:
    """Changes to locked files, held in memory. A read sees what is staged."""

    def __init__(
        self,
        workspace: PathRules,
        store: Store,
        locked: frozenset[str],
        journal: JournalFile,
        tool: str,
    ) -> None:
        self._workspace = workspace
        self._store = store
        self._locked = locked
        self._journal = journal
        self._tool = tool
        self._files: dict[str, _File] = {}

    def exists(self, path: Path) -> bool:
        return self._regular(path).after is not None

    def read(self, path: Path) -> bytes:
        return self._existing(path).content

    def mode(self, path: Path) -> int | None:
        return self._existing(path).mode

    def write(self, path: Path, content: bytes, *, mode: int | None = None) -> None:
        """Stage new content. The file keeps its mode unless one is given."""
        file = self._regular(path)
        require_size(len(content), f"The new content of {file.name}")
        if mode is not None:
            mode = stat.S_IFREG | stat.S_IMODE(mode)
        elif (current := file.after or file.before) and is_file(current):
            mode = current.mode
        file.after = Version(content, mode)

    def delete(self, path: Path) -> None:
        self._existing(path)
        self._file(path).after = None

    def version(self, path: Path) -> Version | None:
        """The file, link or folder at a path. None also if the way to it is not all folders."""
        return self._file(path, any_kind=True).after

    def put(self, path: Path, version: Version | None, *, force: bool = False) -> None:
        """Stage a file, link or folder, or nothing, in place of whatever is there.

        The order of puts does not matter. A folder goes only if all that it holds goes too.
        `force` changes a file even if it, or its folder, is read-only, and parts it from any
        hard link that is not given the same content.
        """
        file = self._file(path, any_kind=True)
        if path == self._workspace.root and version != file.before:
            raise ToolError("The project's own folder cannot be changed. Name a path inside it.")
        if version:
            require_size(len(version.content), f"The new content of {file.name}")
            if is_link(version):
                version = Version(version.content, LINK_MODE)
            elif is_folder(version):
                version = Version(b"", version.mode)
            elif version.mode is not None:
                version = Version(version.content, stat.S_IFREG | stat.S_IMODE(version.mode))
            elif file.before and is_file(file.before):
                version = Version(version.content, file.before.mode)
        file.after, file.forced = version, force

    def forget(self, path: Path) -> None:
        """Free the memory of a file that was only read."""
        file = self._files.get(str(path))
        if file and file.after == file.before:
            del self._files[file.path]

    def entries(self) -> list[Entry]:
        """What a commit would write. It raises what a commit would, short of a disk's failure."""
        return self._checked()[0]

    def _checked(self) -> tuple[list[Entry], list[str]]:
        """The entries, and the other folders to make."""
        changed = [file for file in self._files.values() if file.after != file.before]
        names: dict[tuple[int, int], list[_File]] = {}
        for file in self._files.values():
            if file.status:
                names.setdefault((file.status.st_dev, file.status.st_ino), []).append(file)
        entries = []
        for file in changed:
            with writing(file.path, file.name):
                others = names[file.status.st_dev, file.status.st_ino] if file.status else []
                if file.parts_from(others):
                    entries.append(file.entry()._replace(in_place=False))
                    continue
                for other in others:
                    file.require_agreement(other)
                entries.append(file.entry())
        claims.enforce(self._workspace, (entry.path for entry in entries))
        root = str(self._workspace.root)
        forced = [f.path for f in changed if f.forced and os.path.dirname(f.path) != root]
        return complete(entries, forced, self._workspace.relative)

    def commit(self, *, reverts: Sequence[str] = ()) -> str | None:
        """Write all that is staged, or none of it. Returns the change's ID, if anything differs."""
        entries, folders = self._checked()
        if not entries:
            return None
        with os_errors(self._store.subject):
            change = self._store.history(str(self._workspace.root)).next_id()
        record = Record(
            id=change,
            time=time.time(),
            root=str(self._workspace.root),
            server=self._workspace.scratch.name,
            tool=self._tool,
            reverts=list(reverts),
            folders=folders,
            entries=entries,
        )
        self._store.commit(record, self._journal)
        note_change(self._workspace, record)
        self._files.clear()
        return record.id

    def _file(self, path: Path, *, any_kind: bool = False) -> _File:
        key = str(path)
        if key not in self._locked:
            raise ValueError(f"{key} is not locked. Name every path when opening the changeset.")
        if key not in self._files:
            any_kind = any_kind or self._is_below_a_changed_kind(key)
            self._files[key] = _File(key, self._workspace.relative(key), any_kind=any_kind)
        return self._files[key]

    def _is_below_a_changed_kind(self, path: str) -> bool:
        """Whether the disk has a link on the way, or a file that this change takes away."""
        while len(path := os.path.dirname(path)) > 1:
            above = self._files.get(path)
            if above and above.before and not is_folder(above.before):
                return is_link(above.before) or not is_file(above.after)
        return False

    def _regular(self, path: Path) -> _File:
        file = self._file(path)
        if file.after and not is_file(file.after):
            raise not_a_file(file.name, file.after.mode or 0)
        return file

    def _existing(self, path: Path) -> Version:
        file = self._regular(path)
        if file.after is None:
            raise missing_error(self._workspace, path) or ToolError(
                f"{file.name} does not exist. Find it with file_search, "
                "or make it with file_write.",
                "not_found",
            )
        return file.after


def _identity(status: os.stat_result | None) -> tuple[int, ...] | None:
    if status and stat.S_ISDIR(status.st_mode):  # What it holds may change.
        return status.st_ino, status.st_mode
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode) if status else None

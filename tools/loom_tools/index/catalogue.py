"""The files that a walk of the project would find, brought up to date by `refresh`.

Everything is watched and stamped before it is read. So a change is either in what was read, or
is seen by the next refresh.
"""

import os
import stat
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from sys import intern

from loom_tools.index import rules
from loom_tools.index.stamps import Stamps, cautious_stamp, stamp, stamp_all
from loom_tools.index.watches import Watches
from loom_tools.workspace.folders import lineage
from loom_tools.workspace.walk import PLACEHOLDERS, UNDECODED
from loom_tools.workspace.workspace import Workspace

_PLAIN_ROUNDS = 16
"""How many levels of new folders are read one at a time, each once the rules have admitted it."""
_MOST_AHEAD = 2000
"""How many folders each later round may read before the rules are asked about them."""


@dataclass(slots=True)
class _Folder:
    identity: int | None = None
    stamp: object = None
    entries: int | None = None
    """A hash of all the names in it. None has the rules asked again, whatever those are."""
    children: tuple[str, ...] = ()
    """The names that are searched. A folder's ends in `/`."""
    has_content: bool = False
    """The ignore rules admit a file in it that is no placeholder."""


@dataclass(slots=True)
class _Inputs:
    ignore: Stamps = field(default_factory=dict)
    git: Stamps = field(default_factory=dict)


class Catalogue:
    """Names are project-relative, and the root's is "". Denied files are left out."""

    def __init__(self, workspace: Workspace, environment: Mapping[str, str], watch: bool) -> None:
        self.stamps: dict[str, int] = {}
        """Every file."""
        self.mtimes: dict[str, int] = {}
        self.irregular: set[str] = set()
        """Symbolic links, FIFOs and the like."""
        self.linked: set[str] = set()
        """Files with several hard links."""
        self.watches = Watches(str(workspace.root), watch)
        self._workspace = workspace
        self._environment = environment
        self._top = os.path.join(workspace.root, "")
        self._folders = {"": _Folder()}
        self._inputs: dict[str, _Inputs] = {}
        self._stale = {""}
        self._troubled: set[str] = set()
        """Folders that a walk would remark on."""
        self._bad_rules = False
        self._tracked: set[str] = set()
        """Files, and with a `/`, the folders above them."""
        self._ask_git = True
        self._sorted: list[str] | None = None
        self._changes: dict[str, bool] = {}

    def refresh(self, start: str = "") -> dict[str, bool]:
        """Catch up with the disk, at least under the folder `start`.

        Returns the files that came, went or changed, each with whether the kernel said so.
        """
        if self.watches.remounted():
            self.watches.close("a file system was mounted or unmounted in the project")
        linked = self.linked.copy()
        if events := self.watches.drain():
            self._stale |= events.folders | (events.names & self._folders.keys())
            self._check_folders([""])  # No event tells that a folder above it was renamed.
            self._check_files([name for name in linked if name not in self.watches])
            for name in events.names & self.stamps.keys():
                self._look_at_file(name, written=True)
        else:
            self._check_folders(self._folders)
            self._check_files(self.names(start if self.watches.why_not else ""))
        for name, inputs in self._inputs.items():
            if stamp_all(inputs.ignore) != inputs.ignore or stamp_all(inputs.git) != inputs.git:
                self._stale.add(name)
        self._read_stale_folders()
        if events and self.linked - linked:  # A new link's other name gets no event from a folder.
            self._check_files([name for name in self.stamps if name not in self.watches])
        changes, self._changes = self._changes, {}
        return changes

    def names(self, start: str) -> list[str]:
        """The files under a folder, in path order. Do not change the list."""
        if self._sorted is None:
            self._sorted = sorted(self.stamps)
        names = self._sorted
        if not start:
            return names
        return names[bisect_left(names, f"{start}/") : bisect_left(names, f"{start}0")]

    def stands_for_walk(self, start: str) -> bool:
        """Whether a walk of this folder would find just these files, and have nothing to report."""
        if start not in self._folders or self._stale or self._ask_git or self._bad_rules:
            return False
        if not start:
            return not self._troubled
        way = lineage([start])
        return (
            not any(name in way or name.startswith(f"{start}/") for name in self._troubled)
            # In a repository of its own, other files are tracked.
            and not any(self._inputs[name].git for name in way & self._inputs.keys())
            # A walk disregards the rules for a folder that they hide or empty.
            and any(self._folders[name].has_content for name in self._subtree(start))
        )

    def _check_folders(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                if stamp(os.lstat(self._top + name)) == self._folders[name].stamp:
                    continue
            except OSError:
                pass
            self._stale.add(name)

    def _check_files(self, names: list[str]) -> None:
        top, stamps, lstat = self._top, self.stamps, os.lstat
        for name in names:
            try:
                if stamp(lstat(top + name)) == stamps[name]:
                    continue
            except OSError:
                pass
            self._look_at_file(name)

    def _look_at_file(self, name: str, *, written: bool = False) -> None:
        self.watches.add(name, folder=False)
        self._changes[name] = written or self._changes.get(name, False)
        self.irregular.discard(name)
        self.linked.discard(name)
        try:
            status = os.lstat(self._top + name)
        except OSError:  # If it has gone, the reading of its folder removes it.
            self.stamps[name] = self.mtimes[name] = 0
            self.irregular.add(name)
            return
        self.stamps[name], self.mtimes[name] = stamp(status), status.st_mtime_ns
        if not stat.S_ISREG(status.st_mode):
            self.irregular.add(name)
        elif status.st_nlink > 1:
            self.linked.add(name)

    def _read_stale_folders(self) -> None:
        """In rounds, since reading a folder finds more. Those that fail wait for the next time."""
        failed: set[str] = set()
        git_failed, rounds = False, 0
        while self._stale or (self._ask_git and not git_failed):
            rounds += 1
            listings = self._list_stale_folders(_MOST_AHEAD if rounds > _PLAIN_ROUNDS else 0)
            if self._ask_git and not git_failed:
                git_failed = not self._read_tracked()
            if listings:
                admitted = rules.admitted_in(self._workspace.root, listings)
                self._bad_rules = admitted.bad_rules
                failed.update(listings if admitted.failed else ())
                for name, entries in listings.items():
                    if name in self._folders:
                        self._admit(name, entries, admitted.names)
        self._reconsider(failed)

    def _list_stale_folders(self, ahead: int) -> dict[str, list[str]]:
        """The entries that the rules must be asked about, by folder, with parents first.

        Asking the rules takes a walk from the root, too much to repeat for each level of a deep
        tree. So up to `ahead` new folders below the stale ones are listed too. `_admit` drops
        those that the rules turn out to hide.
        """
        listings = {}
        waiting = sorted(self._stale, reverse=True)
        while waiting:
            self._stale.discard(name := waiting.pop())
            if name not in self._folders or (entries := self._look_at_folder(name)) is None:
                continue
            listings[name] = entries
            for entry in entries if ahead else ():
                child = os.path.join(name, entry[:-1])
                if ahead and entry[-1] == "/" and entry != ".git/" and child not in self._folders:
                    self._folders[child] = _Folder()
                    self._folders[name].children += (f"{child}/",)
                    waiting.append(child)
                    ahead -= 1
        return listings

    def _look_at_folder(self, name: str) -> list[str] | None:
        """Its entries, if the rules must be asked about them."""
        folder, path = self._folders[name], self._top + name
        self.watches.add(name, folder=True)
        self._troubled.discard(name)
        try:
            status = os.lstat(path)
            with os.scandir(path) as found:
                entries = [each.name + "/" * each.is_dir(follow_symlinks=False) for each in found]
        except OSError:
            status = None
        if not status or not stat.S_ISDIR(status.st_mode):
            self._empty(folder)
            self._troubled.add(name)
            return None
        identity = hash(
            (status.st_dev, status.st_ino, status.st_mode, status.st_uid, status.st_gid)
        )
        if identity != folder.identity:
            self._empty(folder)
        folder.identity, folder.stamp = identity, cautious_stamp(status)
        self._stamp_inputs(name, set(entries))
        joined = "\0".join(sorted(entries))
        if UNDECODED.search(joined):
            self._troubled.add(name)
        before, folder.entries = folder.entries, hash(joined)
        return None if before == folder.entries else entries

    def _stamp_inputs(self, name: str, entries: set[str]) -> None:
        root, before = self._workspace.root, self._inputs.pop(name, _Inputs())
        now = _Inputs(
            stamp_all(rules.ignore_inputs(root, name, entries)),
            stamp_all(rules.git_inputs(root, name, entries, self._environment)),
        )
        if now.ignore:
            self._inputs[name] = now
        if now.ignore != before.ignore:
            self._reconsider(self._subtree(name))
            self._stale.discard(name)  # It is being read now.
        self._ask_git |= now.git != before.git

    def _read_tracked(self) -> bool:
        files = rules.tracked(self._workspace.root, self._environment)
        if files is None:
            return False
        above = lineage({name.rpartition("/")[0] for name in files})
        tracked = {*map(intern, files), *(intern(f"{name}/") for name in above)}
        self._reconsider({name.rstrip("/").rpartition("/")[0] for name in tracked ^ self._tracked})
        self._tracked, self._ask_git = tracked, False
        return True

    def _reconsider(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self._folders:
                self._folders[name].entries = None
                self._stale.add(name)

    def _admit(self, name: str, entries: list[str], admitted: set[str]) -> None:
        folder, prefix = self._folders[name], os.path.join(name, "")
        names = [prefix + entry for entry in entries]
        unignored = {child for child in names if child.rstrip("/") in admitted}
        folder.has_content = any(not each.endswith(("/", *PLACEHOLDERS)) for each in unignored)
        children = {intern(each) for each in names if each in unignored or each in self._tracked}
        for child in set(folder.children) - children:
            self._remove(child)
        for child in children.difference(folder.children):
            if child.endswith("/"):
                self._folders[child[:-1]] = _Folder()
                self._stale.add(child[:-1])
            elif not self._workspace.denies(child):
                self._look_at_file(child)
                self._sorted = None
        folder.children = tuple(children)

    def _empty(self, folder: _Folder) -> None:
        for child in folder.children:
            self._remove(child)
        folder.children, folder.has_content = (), False
        folder.identity = folder.stamp = folder.entries = None

    def _remove(self, child: str) -> None:
        waiting = [child]
        while waiting:
            name = (child := waiting.pop()).rstrip("/")
            self.watches.remove(name)
            if child.endswith("/"):
                waiting += self._folders.pop(name).children
                self._inputs.pop(name, None)
                self._troubled.discard(name)
            elif name in self.stamps:
                del self.stamps[name], self.mtimes[name]
                self.irregular.discard(name)
                self.linked.discard(name)
                self._changes.setdefault(name, False)
                self._sorted = None

    def _subtree(self, name: str) -> Iterator[str]:
        waiting = [name]
        while waiting:
            yield (name := waiting.pop())
            waiting += [child[:-1] for child in self._folders[name].children if child[-1] == "/"]

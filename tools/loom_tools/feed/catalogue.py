"""The files that a walk of the project would find, brought up to date by `refresh`.

Everything is watched and stamped before it is read. So a change is either in what was read, or
is seen by the next refresh.

With inotify, a refresh drains the kernel's events, which are queued before a write returns. Without
it, or after the queue overflows, it compares every stamp. Either way, it compares the stamps of the
ignore files and of git's index and settings.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from sys import intern
from typing import Any

from loom_tools.feed import rules
from loom_tools.feed.file_table import FileTable
from loom_tools.feed.stamps import Stamps, cautious_stamp, differing, stamp_all, sweep
from loom_tools.feed.view import View
from loom_tools.workspace.folders import lineage
from loom_tools.workspace.walk import PLACEHOLDERS, UNDECODED
from loom_tools.workspace.workspace import Workspace

_PLAIN_ROUNDS = 16
"""How many levels of new folders are read one at a time, each once the rules have admitted it."""
_MOST_AHEAD = 2000
"""How many folders each later round may read before the rules are asked about them."""
_IGNORED = "\0"


@dataclass(slots=True)
class _Folder:
    identity: int | None = None
    stamp: object = None
    entries: int | None = None
    """A hash of all the names in it. None has the rules asked again, whatever those are."""
    children: tuple[str, ...] = ()
    """A folder that is entered ends in `/`, and an ignored entry of any kind in `_IGNORED`."""
    has_content: bool = False
    """The ignore rules admit a file in it that is no placeholder."""


@dataclass(slots=True)
class _Inputs:
    ignore: Stamps = field(default_factory=dict)
    git: Stamps = field(default_factory=dict)


class Catalogue(FileTable):
    """Names are project-relative, and the root's is "". Nothing is listed until `refresh`."""

    def __init__(self, workspace: Workspace, environment: Mapping[str, str], watch: bool) -> None:
        super().__init__(str(workspace.root), watch)
        self._workspace = workspace
        self._environment = environment
        self._folders = {"": _Folder()}
        self._inputs: dict[str, _Inputs] = {}
        self._stale = {""}
        self._troubled: set[str] = set()
        """Folders that a walk would remark on."""
        self._bad_rules = False
        self._tracked: set[str] = set()
        """Files, and with a `/`, the folders above them."""
        self._ask_git = True
        self._wide = False

    def follow_searched(self) -> dict[str, bool]:
        """List all that is searched from now on, however much, and return a backlog to empty.

        It gains the files that come, go or change, each with whether the kernel said so.
        """
        self._search_backlog = dict.fromkeys(self.names(""), False)
        self._reconsider(self._view.crowded if self._view else ())
        return self._search_backlog

    def changes(self, follower: int, wide: bool, whole: bool = False) -> dict[str, Any]:
        """Catch up with the disk, and return what this follower has not been told, as JSON data."""
        if not self._view or wide > self._wide:
            self._view, self._wide = self._view or View(self._top), wide
            self._reconsider(self._folders)
        if self._view.has_room():
            self._reconsider(self._view.crowded)
        if whole:
            self._view.forget(follower, wide)
        self.refresh()
        unreadable = [name for name in self._troubled if self._folders[name].identity is None]
        gaps = dict.fromkeys(self._view.crowded, "full")
        gaps |= dict.fromkeys([*unreadable, *self._stale], "unreadable")
        return {**self._view.take(follower, wide, bool(self.watches.why_not)), "gaps": gaps}

    def unwatched(self) -> tuple[object, Stamps] | None:
        """The root's stamp and the inputs' for `Lulls`, or None if a refresh looks at more."""
        if self.watches.why_not or self._ask_git or not all(n in self.watches for n in self.linked):
            return None
        inputs: Stamps = {}
        for each in self._inputs.values():
            for path, known in (*each.ignore.items(), *each.git.items()):
                if inputs.setdefault(path, known) != known:
                    return None
        root = self._folders[""].stamp
        is_settled = all(isinstance(known, int | None) for known in [root, *inputs.values()])
        return (root, inputs) if is_settled else None

    def refresh(self, start: str = "") -> None:
        """Catch up with the disk, at least under the folder `start`."""
        if self.watches.remounted():
            self.watches.close("a file system was mounted or unmounted in the project")
        linked = self.linked.copy()
        if events := self.watches.drain():
            self._stale |= events.folders
            # One that was away while the rules were asked may be back, with the same entries.
            for name in events.names & self._folders.keys():
                self._reconsider(list(self._subtree(name)))
            # No event tells that a folder above the root was renamed.
            self._stale.update(differing(self._top, [("", self._folders[""].stamp)]))
            self._check_files([name for name in linked if name not in self.watches])
            for name in events.names & self.stamps.keys():
                self._look_at_file(name, written=True)
        else:
            self._check_all(start if self.watches.why_not else "")
        for name, inputs in self._inputs.items():
            if stamp_all(inputs.ignore) != inputs.ignore or stamp_all(inputs.git) != inputs.git:
                self._stale.add(name)
        self._read_stale_folders()
        if events and self.linked - linked:  # A new link's other name gets no event from a folder.
            self._check_files([name for name in self.stamps if name not in self.watches])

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

    def _check_all(self, start: str) -> None:
        """Sweep every folder and the files under `start` at once, to start helpers only once."""
        files, folders = self.stamps, self._folders
        if start:
            files = {name: files[name] for name in self.names(start)}
        known = [*(folder.stamp for folder in folders.values()), *files.values()]
        for name in sweep(self._top, [*folders, *files], known):
            if name in folders:
                self._stale.add(name)
            else:
                self._look_at_file(name)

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
                self._doubt_changed(listings.keys() & self._folders.keys())
        self._reconsider(failed)

    def _doubt_changed(self, asked: set[str]) -> None:
        """Have the rules asked again about those of these folders that changed meanwhile.

        An entry that went and came back was not admitted, and nor was anything below it.
        """
        folders, way = self._folders, sorted(lineage(asked) | asked)  # Parents come first.
        changed = set(differing(self._top, [(name, folders[name].stamp) for name in way]))
        for name in way:
            if "/" in name and name.rpartition("/")[0] in changed:
                changed.add(name)
                if name in asked:
                    folders[name].stamp = None  # A move above it leaves its own status alone.
        for name in changed & asked:
            folders[name].entries = None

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
            self._empty(name)
            self._troubled.add(name)
            return None
        identity = hash(
            (status.st_dev, status.st_ino, status.st_mode, status.st_uid, status.st_gid)
        )
        if identity != folder.identity:
            self._empty(name)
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
        if self._wide:
            ignored = {each.rstrip("/") for each in names if each not in children}
            children |= {each + _IGNORED for each in ignored - {f"{prefix}.git"}}
        before, view = set(folder.children), self._view
        for child in before - children:
            self._remove(child)
        if view:
            view.crowded.discard(name)
        offered = sorted(children) if view else children - before
        refused = [child for child in offered if not self._offer(child, child in before)]
        for child in before.intersection(refused):
            self._remove(child)
        folder.children = tuple(children.difference(refused))

    def _offer(self, child: str, known: bool) -> bool:
        """Take in a folder's child, if the index or the view wants it. Returns whether one does."""
        name, view = child.rstrip("/" + _IGNORED), self._view
        if view and name in view.names:
            return True
        is_entered, ignored = child.endswith("/"), child.endswith(_IGNORED)
        denied = not is_entered and self._workspace.denies(name)
        shown = view and (self._wide or not denied) and view.add(name, ignored, denied)
        if not shown and (ignored or denied or self._search_backlog is None):
            return False
        if is_entered and not known:
            self._folders[name] = _Folder()
            self._stale.add(name)
        elif not known:
            if ignored or denied:
                self.hidden.add(name)
            self._look_at_file(name)
            self._sorted = None
        return True

    def _empty(self, name: str) -> None:
        folder = self._folders[name]
        self._note(name)
        for child in folder.children:
            self._remove(child)
        folder.children, folder.has_content = (), False
        folder.identity = folder.stamp = folder.entries = None

    def _remove(self, child: str) -> None:
        waiting = [child]
        while waiting:
            name = (child := waiting.pop()).rstrip("/" + _IGNORED)
            self.watches.remove(name)
            self._note(name)
            if self._view:
                self._view.remove(name)
            if child.endswith("/"):
                waiting += self._folders.pop(name).children
                self._inputs.pop(name, None)
                self._troubled.discard(name)
            elif name in self.stamps:
                self._forget_file(name)

    def _subtree(self, name: str) -> Iterator[str]:
        waiting = [name]
        while waiting:
            yield (name := waiting.pop())
            waiting += [child[:-1] for child in self._folders[name].children if child[-1] == "/"]

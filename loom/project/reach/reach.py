"""The allowances in force for a project, and the folders that they stand for at this moment.

An allowed path that has become a link is ignored. If commands can write the records, as when the
state folder lies in the project or the temp folder, no record lets anything write where commands
could not already. `server_info` lists the allowances under `reach`.
"""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from loom.errors import SettingsError
from loom.project.reach.allowances import (
    DEPENDENCIES,
    WORKTREES,
    Allowance,
    objection,
    read,
    record_of,
)
from loom.project.reach.dependencies import dependency_folders
from loom.project.reach.opened import unvouched
from loom.project.reach.worktrees import Worktrees, stamp
from loom.project.sandbox.caches import caches
from loom.project.sandbox.policy import Sandbox
from loom.project.settings.deny import deny_regex
from loom.project.settings.layers import from_file
from loom.project.settings.places import LOCAL_FILE, PROJECT_FILE

_DEPENDENCIES_KEPT = 2
"""Seconds until a toolchain that was installed meanwhile is found."""
_EXPOSED = (
    "Commands can write to Loom's state folder, so they could forge an allowance. "
    "Point XDG_STATE_HOME outside the project and the temp folder."
)

_DOUBTED = (
    "A command may have made it a worktree, while that folder was allowed. "
    "If you want it served, run `loom allow worktrees` again in this project."
)

Once = Sequence[Allowance]
"""What the user has allowed for one call alone."""


class Reach:
    """Each question looks at the records again, so that a revocation holds for the next call.

    Any thread may use it.
    """

    def __init__(
        self,
        root: Path | None,
        sandbox: Callable[[], Sandbox],
        environment: Callable[[], Mapping[str, str]],
    ) -> None:
        """`environment` gives the user's own variables, with none that a project has set."""
        self.root = root
        self.records = [str(record_of(scope)) for scope in (None, root)] if root else []
        self.worktrees = Worktrees(root)
        self._sandbox = sandbox
        self._environment = environment
        self._stored: tuple[object, list[Allowance], list[str]] = None, [], []
        self._dependencies: tuple[float, list[str]] = 0, []

    def allowances(self, once: Once = ()) -> list[Allowance]:
        return [*self._load()[0], *once]

    def warnings(self) -> list[str]:
        allowed, warnings = self._load()
        if Allowance(WORKTREES, True) in allowed:
            closed = filter(self._may_be_forged, self.worktrees.roots())
            warnings = [*warnings, *(f"{root} is not served. {_EXPOSED}" for root in closed)]
            warnings += (f"{root} is not served. {_DOUBTED}" for root in self.doubted_worktrees())
        for path in (*(each.what for each in allowed if each.is_path), *self.writable()):
            try:
                own_rules(path)
            except SettingsError as error:
                warnings = [*warnings, f"{error} Until it is mended, {path} stays closed."]
        return list(dict.fromkeys(warnings))

    def writable(self, once: Once = ()) -> list[str]:
        """The files and folders that are served as projects, and that commands may write to."""
        allowed = self.allowances(once)
        paths = [each.what for each in allowed if each.is_path and each.write]
        if any(each.what == WORKTREES for each in allowed):
            paths += [
                root for root in self.covered_worktrees(once) if not self._may_be_forged(root)
            ]
        return [path for path in dict.fromkeys(paths) if os.path.realpath(path) == path]

    def covered_worktrees(self, once: Once = ()) -> list[str]:
        """The roots that `worktrees` stands for."""
        doubted = self.doubted_worktrees(once)
        return [root for root in self.worktrees.roots() if root not in doubted]

    def doubted_worktrees(self, once: Once = ()) -> list[str]:
        """Those that a command may have made, in a folder that it may no longer write to."""
        if not (roots := unvouched(self.worktrees)):
            return []
        still_open = [each.what for each in self.allowances(once) if each.is_path and each.write]
        return [root for root in roots if not holder(root, [str(self.root), *still_open])]

    def readable(self, once: Once = ()) -> dict[str, str]:
        """The files and folders that tools may read, each with a regex of its own deny rules."""
        if not (allowed := self.allowances(once)):
            return {}
        found = {}
        if any(each.what == DEPENDENCIES for each in allowed):
            found = dict.fromkeys(self.dependencies(), "")
        for path in (*(each.what for each in allowed if each.is_path), *self.writable(once)):
            try:
                found[path] = deny_regex(own_rules(path))
            except SettingsError:  # Its secrets are unknown, so it stays closed.
                continue
        return found

    def dependencies(self) -> list[str]:
        if time.monotonic() > self._dependencies[0]:
            environment = self._environment()
            existing = caches({**environment, "PATH": ""}, os.devnull)  # So that it makes none.
            writable = [*self._sandbox().folders(), *existing]
            writable = [*map(os.path.realpath, writable), str(self.root), *self.writable()]
            folders = dependency_folders(environment, lambda path: bool(holder(path, writable)))
            self._dependencies = time.monotonic() + _DEPENDENCIES_KEPT, folders
        return self._dependencies[1]

    def _load(self) -> tuple[list[Allowance], list[str]]:
        sandbox, (stamps, allowed, warnings) = self._sandbox(), self._stored
        if (now := (sandbox, *map(_text, self.records))) == stamps:
            return allowed, warnings
        allowed, warnings = [], []
        for record in self.records:
            try:
                stored = read(Path(record))
            except SettingsError as error:
                stored, warnings = [], [*warnings, str(error)]
            for each in stored:
                if reason := self.objection(each):
                    warnings.append(f"The allowance for {each.what} is ignored. {reason}")
                else:
                    allowed.append(each)
        self._stored = now, allowed, warnings
        return allowed, warnings

    def objection(self, allowance: Allowance) -> str | None:
        """Why this project cannot have it, if it cannot."""
        if allowance.is_path and allowance.write and self._may_be_forged(allowance.what):
            return _EXPOSED
        return objection(allowance)

    def _may_be_forged(self, path: str) -> bool:
        """Whether commands can write the records, but not this path. They can read any file."""
        granted = _grants_if_exposed(self._sandbox(), self.records[0]) if self.records else []
        return bool(granted) and not holder(path, granted)


@lru_cache(maxsize=8)
def _grants_if_exposed(sandbox: Sandbox, record: str) -> list[str]:
    granted = sandbox.folders() if sandbox.on else []
    return granted if holder(record, granted) else []


def holder(path: str, places: Iterable[str]) -> str | None:
    """The innermost of these real paths that is or holds `path`."""
    around = (place for place in places if f"{path}/".startswith(os.path.join(place, "")))
    return max(around, key=len, default=None)


def own_rules(folder: str) -> tuple[str, ...]:
    """The deny rules of a folder that is a project itself. Its other settings count for nothing."""
    files = (f"{folder}/{name}" for name in (PROJECT_FILE, LOCAL_FILE))
    return tuple(rule for file in files if (now := stamp(file)) for rule in _rules_in(file, now))


@lru_cache(maxsize=256)
def _rules_in(file: str, version: object) -> list[str]:
    return list(from_file(Path(file), []).get("workspace.deny", []))


def _text(record: str) -> object:
    """Unlike a file's times, this shows every change."""
    if not os.access(record, os.F_OK):  # It is usually missing, and an exception costs more.
        return None
    try:
        with open(record, "rb") as file:
            return file.read()
    except OSError as error:
        return error.errno

"""Every file that a plan may touch. Locks are taken all at once, so this is known beforehand."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from loom_tools import Context, ToolError, os_errors
from loom_tools.finding.page import note_gaps
from loom_tools.finding.vetting import vet
from loom_tools.plans.fields import Fields
from loom_tools.plans.kinship import is_kin, kin_of
from loom_tools.plans.listing import FOLDER_LIMIT, contents, too_many
from loom_tools.syntax.source import language_of
from loom_tools.workspace.changeset.disk import look
from loom_tools.workspace.globs import compile_glob, split_globs
from loom_tools.workspace.walk import walk


class TouchedFiles:
    def __init__(self, ctx: Context) -> None:
        self.paths: set[Path] = set()
        self.named: dict[tuple[int, str], Path] = {}
        """Where each path that an operation spells out leads, by the operation's index."""
        self.inside: dict[tuple[int, Path], list[Path]] = {}
        """What may lie below each end of a delete, rename or copy, by the operation's index."""
        self.literal: set[Path] = set()
        """The paths that may lead through a link on the disk, which the plan takes away first."""
        self._children: dict[Path, set[Path]] = {}
        self._replaced: set[Path] = set()
        """The paths at and below which, by now, the disk no longer says where a name leads."""
        self._links: set[Path] = set()
        """The links that operations have made so far."""
        self._removable: set[Path] = set()
        self._kins: set[tuple[str, ...]] = set()
        self._carried = 0
        self._ctx = ctx
        self._globs: dict[tuple[str, ...], tuple[Callable[[str], bool], list[Path]]] = {}

    def add(self, step: int, op: Fields, paths: Iterable[str]) -> None:
        workspace = self._ctx.workspace
        if op["op"] in ("file.delete", "file.rename", "file.copy"):
            self._add_whole(step, op["op"], *paths)
        else:
            for typed in paths:
                require_file_name(typed)
                self.named[step, typed] = path = self._resolve(typed)
                if op["op"] == "patch.apply":
                    self._removable.add(path)
        if op["op"] == "code.rename" or op.get("update_imports"):
            self._add_kin(step, self.named[step, op.get("from") or op["path"]])
        if "glob" not in op:
            if any(op.get("exclude", ())):
                raise ToolError("exclude narrows a glob. Give glob instead of path.")
        elif _key(op) not in self._globs:
            tests = [compile_glob(workspace, glob, workspace.root) for glob in _key(op)]

            def matches(name: str) -> bool:
                return all(test(name) for test in tests)

            files = vet(workspace, filter(matches, self.names))
            found = [workspace.resolve(file.name, write=True) for file in files]
            self._globs[_key(op)] = matches, found
            for path in found:
                self._lock(path)

    def _add_kin(self, step: int, path: Path) -> None:
        """Add every source file that may name this file, its definitions, or what it holds."""
        workspace = self._ctx.workspace
        members = [each for each in self.inside.get((step, path), ()) if language_of(each.name)]
        for kin in {kin_of(each) for each in members or [path]} - self._kins:
            self._kins.add(kin)
            for file in vet(workspace, (name for name in self.names if is_kin(name, kin))):
                with suppress(ToolError):  # A protected file is reported, if it has to change.
                    self._lock(workspace.resolve(file.name, write=True))

    def _add_whole(self, step: int, op: str, typed: str, to: str | None = None) -> None:
        """Add a file, link or folder with all that it holds, and the same under `to`."""
        workspace, stays = self._ctx.workspace, op == "file.copy"
        self.named[step, typed] = source = self._resolve(typed, follow=stays)
        if source == workspace.root:
            raise ToolError(f"{typed} is the project's own folder. Name a path inside it.")
        with os_errors(typed):
            status = None if self._is_replaced(source) else look(str(source))
        if status and stat.S_ISLNK(status.st_mode):
            self._refuse_link_to_denied(typed)
        modes = {str(source): status.st_mode} if status else {}
        if status and stat.S_ISDIR(status.st_mode):
            modes |= contents(workspace, str(source), copies=2 if op == "file.rename" else 1)
        for name, mode in modes.items():
            path = self._lock(workspace.resolve_literally(name, write=True))
            if stat.S_ISLNK(mode) and not self._is_replaced(path):
                self._add_link(path)
        self.inside[step, source] = members = self._below(source)
        self._carried += len(members)
        if self._carried > FOLDER_LIMIT:
            raise too_many()
        if typed.endswith(("/", "/.")) and source in self._links:
            raise ToolError(f"{typed} is a symbolic link. Leave out the last slash.")
        if to is not None:
            target = self._resolve(to, follow=source not in self._links)
            self.named[step, to] = target = source if to == typed else target
            self.inside[step, target] = self._below(target)
            if source in self._links:
                self._replaced.add(target)
            for path in source, *members:
                copy = workspace.resolve_literally(target / path.relative_to(source), write=True)
                self._lock(copy)
                if path in self._links:
                    self._add_link(copy)
        if not stays:
            self._replaced.add(source)
            self._links.difference_update([source, *members])
            self._removable.add(source)

    def _refuse_link_to_denied(self, typed: str) -> None:
        """A link to a secret or to Loom's settings is guarded as they are. Any other may go."""
        try:
            self._ctx.workspace.resolve(typed, write=True)
        except ToolError as error:
            if error.kind == "denied":
                raise

    def _add_link(self, path: Path) -> None:
        if self._ctx.workspace.leads_to_protected(path):
            raise ToolError(
                f"A link at {self._ctx.workspace.relative(path)} decides where Loom's settings "
                "are, which only the user may change. Tell them what you need.",
                "denied",
            )
        self._links.add(path)

    def _resolve(self, typed: str, *, follow: bool = True) -> Path:
        """Lock what a path will lead to, once the operations so far have run."""
        workspace = self._ctx.workspace
        if self._replaced and "\0" not in typed:
            expanded = os.path.expanduser(typed) if typed.startswith("~/") else typed
            parts, reached = Path(expanded).parts, workspace.root
            for index, part in enumerate(parts):
                reached /= part
                if self._is_replaced(reached) and ".." not in parts[index:]:
                    literal = reached.joinpath(*parts[index + 1 :])
                    self.literal.add(path := workspace.resolve_literally(literal, write=True))
                    return self._lock(path)
                reached = Path(os.path.realpath(reached))
        resolve = workspace.resolve if follow else workspace.resolve_parent
        return self._lock(resolve(typed, write=True))

    def _is_replaced(self, path: Path) -> bool:
        return bool(self._replaced) and not self._replaced.isdisjoint([path, *path.parents])

    def _lock(self, path: Path) -> Path:
        self.paths.add(child := path)
        while child not in (siblings := self._children.setdefault(child.parent, set())):
            siblings.add(child)
            child = child.parent
        return path

    def add_emptied_folders(self) -> None:
        """Lock the folders that hold only what may be removed. One that is off limits will stay.

        No other folder is locked, or plans for unrelated files in it would wait for each other.
        """
        workspace = self._ctx.workspace
        above = {folder for path in self._removable for folder in path.parents}
        for folder in sorted(above - {workspace.root, *workspace.root.parents}, reverse=True):
            with suppress(ToolError, OSError):
                names = os.listdir(folder) if os.path.isdir(folder) else []
                if all(folder / name in self.paths for name in names):
                    self._lock(workspace.resolve_literally(folder, write=True))

    def _below(self, folder: Path) -> list[Path]:
        found = list(self._children.get(folder, ()))
        for path in found:
            found.extend(self._children.get(path, ()))
        return sorted((path for path in found if path in self.paths), key=str)

    def matching(self, op: Fields, staged: Iterable[Path]) -> list[Path]:
        """The paths that an operation's glob matches, on the disk or among `staged`."""
        matches, found = self._globs[_key(op)]
        relative = self._ctx.workspace.relative
        return sorted({*found, *(path for path in staged if matches(relative(path)))}, key=str)

    @cached_property
    def names(self) -> list[str]:
        """The files of the project that no ignore rule hides."""
        allowed = self._ctx.time_left()
        root = self._ctx.workspace.root
        names, gaps = walk(root, root, allowed, lambda: self._ctx.host.environment())
        if self._ctx.time_left() < allowed / 2:  # where a walk stops
            raise ToolError("The project is too large to list in time. Name each path.", "timeout")
        note_gaps(self._ctx, gaps)
        return names


def require_file_name(typed: str) -> None:
    if typed.endswith(("/", "/.")):
        raise ToolError(f"{typed} names a directory. Add a file name.")


def _key(op: Fields) -> tuple[str, ...]:
    """The glob, then a negated glob for each exclusion."""
    excluded = [part for glob in op.get("exclude", ()) for part in split_globs(glob)]
    return op["glob"], *(f"!{glob.removeprefix('!')}" for glob in excluded)

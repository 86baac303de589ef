"""Every file that a plan may touch. Locks are taken all at once, so this is known beforehand."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.finding.page import note_gaps
from loom_tools.finding.vetting import vet
from loom_tools.plans.fields import Fields
from loom_tools.workspace.globs import compile_glob, split_globs
from loom_tools.workspace.walk import walk


class TouchedFiles:
    def __init__(self, ctx: Context) -> None:
        self.paths: set[Path] = set()
        self.named: dict[str, Path] = {}
        """The real path of each path that an operation spells out."""
        self._ctx = ctx
        self._globs: dict[tuple[str, ...], tuple[Callable[[str], bool], list[Path]]] = {}

    def add(self, op: Fields, paths: Iterable[str]) -> None:
        workspace = self._ctx.workspace
        for path in paths:
            if path.endswith(("/", "/.")):
                raise ToolError(f"{path} names a directory. Add a file name.")
            if path not in self.named:
                self.named[path] = workspace.resolve(path, write=True)
                self.paths.add(self.named[path])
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
            self.paths.update(found)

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


def _key(op: Fields) -> tuple[str, ...]:
    """The glob, then a negated glob for each exclusion."""
    excluded = [part for glob in op.get("exclude", ()) for part in split_globs(glob)]
    return op["glob"], *(f"!{glob.removeprefix('!')}" for glob in excluded)

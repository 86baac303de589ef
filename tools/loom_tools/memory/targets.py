"""An entry of a node's `files`: a path, `path::Symbol` for one definition, or a glob.

A short name is stored in full, so `total` becomes `Cart.total`. A definition includes its
decorators and doc comment, but not its place in the file. Overloads count together, and in Elixir
`total/1` chooses an arity. Once the file is too large to parse, any change to it counts. A glob
without a slash matches at any depth.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loom_tools.memory.versions import Version, version
from loom_tools.syntax.languages import language_of

MARK = "::"
_WILDCARD = re.compile(r"[*?]")


def split(target: str) -> tuple[str, str]:
    """The path and the symbol, which is empty for a whole file. A symbol may hold `::` too."""
    at = target.find(MARK)
    while at >= 0 and not language_of(target[:at]):
        at = target.find(MARK, at + 1)
    return (target, "") if at < 0 else (target[:at], target[at + len(MARK) :])


def is_glob(target: str) -> bool:
    """A folder is stored as one too: `api/**`."""
    return bool(_WILDCARD.search(split(target)[0]))


def folder_of(glob: str) -> str:
    """The folder that holds all of a glob's matches, with a final slash unless it is the top."""
    return glob[: _WILDCARD.split(glob)[0].rfind("/") + 1]


def short_name(symbol: str) -> str:
    """As the source spells it: `total` for `Cart.total` and for `total/1`."""
    return re.sub(r"/\d+$", "", symbol).rpartition(".")[2]


class Logged(NamedTuple):
    """When the newest node on a target was logged."""

    time: str
    commit: str | None


class Targets:
    """All that a graph's nodes name, arranged to find what bears on one file."""

    def __init__(
        self, newest: Sequence[tuple[str, str, str, str | None]], moves: Mapping[str, str]
    ) -> None:
        """`newest` has each target with the fingerprint, time and commit of its newest node."""
        self.logged = {target: Logged(time, commit) for target, _, time, commit in newest}
        self.fingerprints = {target: was for target, was, _, _ in newest}
        """The newest of each target."""
        self.moves = moves
        """Where each of some targets has been seen to go."""
        self.globs: list[str] = []
        self.in_file: dict[str, list[str]] = {}
        self.symbols: dict[str, list[str]] = {}
        """By their short names."""
        self._in_folder: dict[str, list[str]] = {}
        self._missing: dict[str, tuple[Version | None, list[str]]] = {}
        for target in self.fingerprints:
            path, symbol = split(target)
            if is_glob(target):
                self.globs.append(target)
            elif path not in self.in_file:
                self._in_folder.setdefault(path.rpartition("/")[0], []).append(path)
            self.in_file.setdefault(path, []).append(target)
            if symbol:
                self.symbols.setdefault(short_name(symbol), []).append(target)

    def missing(self, top: str) -> list[str]:
        """The files that are not in this work tree. Only folders that changed are looked into."""
        for folder, paths in self._in_folder.items():
            current = version(f"{top}/{folder}")
            if not current or self._missing.get(folder, [None])[0] != current:
                gone = [path for path in paths if not os.path.lexists(f"{top}/{path}")]
                self._missing[folder] = current, gone
        return [path for _, paths in self._missing.values() for path in paths]

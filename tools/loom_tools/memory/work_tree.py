"""Where the graph's targets are now, in one work tree.

A node keeps the names that it was logged with, since another branch may still have those. So a
move is worked out here, each time, from git and from what the files hold.
All names here are as the graph stores them.

A missing target is looked for in git's renames, committed or staged, then in Loom's own renames and
the moves seen before, and then by its wording. That finds a file with about half of its pairs of
words, and a definition like that under a new name in its file, or under its name in another.

A file that is read is always compared. Otherwise only the likeliest files are, and the target is
"deleted or moved" if there were more. A file whose old name is still in use, as by a stub, has not
moved. Only git follows an empty file, and nothing follows a folder or a glob. Confirming a node
gives it the new names.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from loom_tools.errors import ToolError
from loom_tools.memory import git_moves
from loom_tools.memory.contents import Contents, contents
from loom_tools.memory.fingerprints import (
    ABSENT,
    Hashes,
    Wording,
    hashes,
    likeness,
    mark,
    marks_of,
    wording_of,
)
from loom_tools.memory.lookalikes import is_lookalike
from loom_tools.memory.place import Place
from loom_tools.memory.targets import MARK, Targets, folder_of, is_glob, short_name, split
from loom_tools.syntax.languages import language_of
from loom_tools.workspace.workspace import Workspace

_ALIKE = 0.45
"""Unrelated files of one project share about a twentieth of their pairs of words."""
_MOST_CANDIDATES = 200
_LISTING_SECONDS = 4


class WorkTree:
    """It lasts for one call, and looks at each target once."""

    def __init__(self, workspace: Workspace, place: Place, targets: Callable[[], Targets]) -> None:
        self.place = place
        self.top = f"{workspace.root}/".removesuffix(place.prefix)
        self.followed: dict[str, str | None] = {}
        """Where the missing targets that were looked for have gone, or None if nowhere."""
        self.has_given_up = False
        """Whether a search for one had more files to look into than it could."""
        self._workspace = workspace
        self._load_targets = targets
        self._hashes: dict[str, Hashes | None] = {}
        self._wordings: dict[str, Wording] = {}
        self._names: dict[str, set[str]] = {}
        self._of_kind: dict[str, list[str]] = {}

    @cached_property
    def targets(self) -> Targets:
        return self._load_targets()

    def hashes(self, target: str) -> Hashes | None:
        """None for a file that this project may not read. It is not held against a node."""
        if target not in self._hashes:
            try:
                self._hashes[target] = hashes(self._workspace, self.place.shown(target))
            except ToolError as error:
                is_no_file = error.kind == "invalid_input"
                self._hashes[target] = (ABSENT,) if is_no_file else None
        return self._hashes[target]

    def contents(self, path: str) -> Contents | None:
        with suppress(ToolError):
            return contents(self._workspace, self.place.shown(path))
        return None

    def find(self, target: str, was: str) -> str | None:
        """What a target with this fingerprint is called now, or None if it is nowhere."""
        if self.hashes(target) != (ABSENT,):
            return target
        if was == ABSENT or is_glob(target):
            return None
        if target not in self.followed:
            self.followed[target] = self._follow(target, was, self._candidates(target))
        return self.followed[target]

    def last_seen(self, target: str) -> str:
        """As `find`, from what is remembered and without a search."""
        if found := self.followed.get(target):
            return found
        is_missing = self.hashes(target) == (ABSENT,)
        return self.targets.moves.get(target, target) if is_missing else target

    def globs_over(self, folder: str) -> list[str]:
        """The globs that take in the whole of this folder."""
        whole = (glob for glob in self.targets.globs if glob == f"{folder_of(glob)}**")
        return [glob for glob in whole if folder.startswith(folder_of(glob))]

    def moved_below(self, folder: str) -> list[str]:
        """The targets whose files have moved into this folder, whose name ends in a slash."""
        was, in_file = self.targets.fingerprints, self.targets.in_file
        gone = [target for path in self._missing for target in in_file[path]]
        return [each for each in gone if (self.find(each, was[each]) or "").startswith(folder)]

    def leading_to(self, path: str) -> list[str]:
        """The targets that are in this file now: its own, globs, and those that moved into it."""
        targets = self.targets
        own = [each for each in targets.in_file.get(path, ()) if not self._has_left(each)]
        found = [*own, *filter(self._matcher(path), targets.globs)]
        elsewhere = [each for gone in self._missing for each in targets.in_file[gone]]
        elsewhere += [
            each for name in sorted(self._names_in(path)) for each in targets.symbols[name]
        ]
        elsewhere += [old for old, new in targets.moves.items() if split(new)[0] == path]
        for target in dict.fromkeys(elsewhere):
            was = targets.fingerprints.get(target, ABSENT)
            if was == ABSENT or target in found or not self._may_be_in(path, target, was):
                continue
            if self.hashes(target) == (ABSENT,):
                now = self._follow(target, was, [path])
                if now and split(now)[0] == path:
                    self.followed[target] = now
                    found.append(target)
        return found

    def _may_be_in(self, path: str, target: str, was: str) -> bool:
        """A quick test, since every read puts it to every missing target."""
        old, symbol = split(target)
        if old in self._renames or target in self.targets.moves:
            return True
        if symbol:
            return short_name(symbol) in self._names_in(path)
        return likeness(was, self._wording(path)) > _ALIKE

    def _has_left(self, target: str) -> bool:
        """Whether a symbol has been seen to move to another file, and is still there."""
        path, symbol = split(target)
        if not (symbol and target in self.targets.moves):
            return False
        seen = self.last_seen(target)
        return split(seen)[0] != path and self.hashes(seen) != (ABSENT,)

    def _matcher(self, path: str) -> Callable[[str], bool]:
        def matches(glob: str) -> bool:
            if not path.startswith(folder := folder_of(glob)):
                return False
            if glob == f"{folder}**":
                return True
            from loom_tools.workspace.globs import compile_glob

            with suppress(ToolError):
                root = self._workspace.root
                return compile_glob(self._workspace, f"./{glob}", root)(path)
            return False

        return matches

    @cached_property
    def _missing(self) -> list[str]:
        return self.targets.missing(self.top)

    @cached_property
    def _renames(self) -> dict[str, str]:
        return git_moves.renames(self.top, self._missing)

    def _follow(self, target: str, was: str, candidates: Iterable[str]) -> str | None:
        """Ask git, then the moves that were seen before, then the contents of the candidates."""
        path, symbol = split(target)
        for known in filter(None, [target, self.targets.moves.get(target)]):
            known_path, known_symbol = split(known)
            if now := self._renamed(known_path):
                now += MARK + known_symbol if known_symbol else ""
                if (known == target and not symbol) or self.hashes(now) not in (None, (ABSENT,)):
                    return now
        home = self._renamed(path)
        if home and (renamed := self._alike_symbols(home, symbol, was, is_home=True)):
            return renamed[0][-1]
        alike = []
        for candidate in candidates:
            if not symbol:
                found = [(likeness(was, self._wording(candidate)), True, candidate)]
            elif short_name(symbol) in self._names_in(candidate) and candidate != home:
                found = self._alike_symbols(candidate, symbol, was, is_home=False)
            else:
                continue
            for score, _, now in found:
                if score == 1 and not self._is_lookalike(target, now, score):
                    return now
                if _ALIKE < score < 1:
                    alike.append((score, now))
        alike.sort(key=lambda each: -each[0])
        return next(
            (now for score, now in alike if not self._is_lookalike(target, now, score)), None
        )

    def _is_lookalike(self, target: str, candidate: str, score: float) -> bool:
        logged = self.targets.logged.get(target)  # A node that is not stored yet has none.
        return bool(
            logged and is_lookalike(self.top, target, logged, candidate, is_same=score == 1)
        )

    def _wording(self, path: str) -> Wording:
        if path not in self._wordings:
            file = self.contents(path)
            self._wordings[path] = wording_of(file) if file else Wording()
        return self._wordings[path]

    def _names_in(self, path: str) -> set[str]:
        """The short names of the symbols that nodes name, as far as this file spells them."""
        if path not in self._names:
            symbols = self.targets.symbols
            file = self.contents(path) if symbols else None
            text = file.text if file and file.is_parsed else ""
            self._names[path] = symbols.keys() & set(re.findall(r"[\w$]+[?!]?", text))
        return self._names[path]

    def _renamed(self, path: str) -> str | None:
        """This file if it is there, or else the one that git says it became."""
        passed = set()
        while not os.path.isfile(self.top + path):
            passed.add(path)
            if path not in self._renames or (path := self._renames[path]) in passed:
                return None
        return path

    def _alike_symbols(
        self, path: str, symbol: str, was: str, *, is_home: bool
    ) -> list[tuple[float, bool, str]]:
        """What a symbol may be called in a file. Only in its own can it have taken another name.

        Each comes after its likeness, and whether it kept the symbol's short name.
        """
        short, neighbours = short_name(symbol), marks_of(was)
        arity = symbol[symbol.rindex(short) + len(short) :]
        found = []
        with suppress(ToolError):
            if file := self.contents(path):
                names = dict.fromkeys(
                    each.name + arity
                    for each in file.symbols
                    if (mark(each.name) not in neighbours and neighbours and is_home)
                    or (short_name(each.name) == short and not (is_home and neighbours))
                )
                for name in list(names)[:_MOST_CANDIDATES]:
                    if (score := likeness(was, wording_of(file, name))) > _ALIKE:
                        found.append((score, short_name(name) == short, path + MARK + name))
        return sorted(found, reverse=True)

    def _candidates(self, target: str) -> Iterator[str]:
        """Where a target may have gone: files of its name, then of its kind, the newest first."""
        path, symbol = split(target)
        name, kind = os.path.basename(path), _kind(path)
        if kind not in self._of_kind:
            self._of_kind[kind] = [each for each in self._newest_first if _kind(each) == kind]
        of_kind = self._of_kind[kind]
        names = [each for each in of_kind if f"/{each}".endswith(f"/{name}")]
        names = list(dict.fromkeys([*names, *of_kind, *([] if symbol else self._newest_first)]))
        most = _MOST_CANDIDATES * (10 if symbol else 1)  # Few files hold a symbol's name.
        yield from names[:most]
        self.has_given_up |= len(of_kind) > most

    @cached_property
    def _newest_first(self) -> list[str]:
        """A rename sets a file's ctime."""
        from loom_tools.workspace.walk import walk

        root, times = self._workspace.root, {}
        for name in walk(root, root, _LISTING_SECONDS, lambda: os.environ).names:
            with suppress(OSError):
                times[self.place.stored(name)] = os.lstat(f"{root}/{name}").st_ctime_ns
        return sorted(times, key=times.__getitem__, reverse=True)


def _kind(path: str) -> str:
    return language.name if (language := language_of(path)) else os.path.splitext(path)[1]

"""The staged project, in the form in which a language server can follow it.

ty imports only modules that the disk has. So Python modules that the plan has moved are shown to it
at their old paths, with their imports turned back, and places are translated both ways.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from loom_tools.lsp.positions import Lines
from loom_tools.plans.python_imports import import_edits
from loom_tools.plans.python_modules import ModuleMove
from loom_tools.text.diff import Splice, apply


class Place(NamedTuple):
    path: Path
    offset: int
    """It is -1 in a file that the plan cannot edit, such as a library's."""


def shifted(offset: int, splices: Iterable[Splice]) -> int:
    """Where an offset is once the splices are made."""
    return offset + sum(len(new) - (end - start) for start, end, new in splices if end <= offset)


class ServerView:
    def __init__(
        self, top: Path, staged: Mapping[Path, str], moves: Sequence[tuple[Path, Path]]
    ) -> None:
        self.texts = dict(staged)
        """By the path at which the server sees each."""
        self._staged_paths = {path: path for path in staged}
        self._rounds: dict[Path, list[list[Splice]]] = {path: [] for path in staged}
        self._lines: dict[Path, Lines] = {}
        for source, target in reversed(moves):
            back = ModuleMove(top, self.texts, target, source)
            for path, splices in import_edits(back, self.texts).splices.items():
                self.texts[path] = apply(self.texts[path], splices)
                self._rounds[self._staged_paths[path]].append(splices)
            self.texts = {back.file_after(path): text for path, text in self.texts.items()}
            self._staged_paths = {back.file_after(k): v for k, v in self._staged_paths.items()}
        self.paths = {staged: shown for shown, staged in self._staged_paths.items()}
        """Where the server sees each staged file."""

    def lines(self, shown: Path) -> Lines:
        if shown not in self._lines:
            self._lines[shown] = Lines(self.texts[shown])
        return self._lines[shown]

    def shown(self, staged: Place) -> Place:
        offset = staged.offset
        for splices in self._rounds[staged.path]:
            offset = shifted(offset, splices)
        return Place(self.paths[staged.path], offset)

    def staged(self, shown: Place) -> Place:
        path, offset = self._staged_paths[shown.path], shown.offset
        for splices in reversed(self._rounds[path]) if offset >= 0 else ():
            for start, end, new in splices:
                if start + len(new) <= offset:
                    offset -= len(new) - (end - start)
        return Place(path, offset)

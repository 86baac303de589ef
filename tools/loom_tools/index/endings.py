"""The searched files by extension, newest first, so that most globs need look at only a few."""

import re
from bisect import insort

from loom_tools.feed.file_table import FileTable
from loom_tools.workspace.globs import is_simple, required_pieces

_GLOB_END = re.compile(r"(?:\.(\w+|\{\w+(?:,\w+)+\})|(?:^|/)[\w-]+)\Z")
_ONLY_ENDING = re.compile(r"(?:\*\*/)?\*\.(\w+)")
_MOST_MOVED = 20
"""With more changes than this, making a group anew is quicker than mending it."""


def _ending(name: str) -> str:
    """A glob's regex lets a name have a line feed after its end."""
    _, dot, ending = name.rpartition("/")[2].rpartition(".")
    return ending.removesuffix("\n") if dot else ""


class Endings:
    """A group is made when a glob first needs it, and kept up to date from then on."""

    def __init__(self, table: FileTable) -> None:
        self._table = table
        self._groups: dict[str, list[str]] = {}
        self._joined: dict[str, str] = {}
        """The names of a group as one text, with a NUL on each side of each."""
        self._changed: dict[str, set[str]] = {}

    def note(self, name: str) -> None:
        """This file came, went or changed."""
        if self._groups and (ending := _ending(name)) in self._groups:
            self._joined.pop(ending, None)
            self._changed.setdefault(ending, set()).add(name)
            if len(self._changed[ending]) > _MOST_MOVED:
                del self._groups[ending], self._changed[ending]

    def newest_first(self, glob: str) -> list[str] | None:
        """Files among which are all that match, or None if any may. Do not change the list."""
        if not (is_simple(glob) and (end := _GLOB_END.search(glob))):
            return None
        endings = {end[1], *end[1].strip("{}").split(",")} if end[1] else {""}
        pieces = [piece for piece in required_pieces(glob) if piece.lstrip(".") not in endings]
        groups = [
            self._holding(each, pieces[0]) if pieces else self._group(each) for each in endings
        ]
        groups = list(filter(None, groups))
        if len(groups) == 1:
            return groups[0]
        return sorted((name for group in groups for name in group), key=self._age)

    def is_exact(self, glob: str) -> bool:
        """Whether all of `newest_first` are known to match, as they do for `*.py`."""
        only = _ONLY_ENDING.fullmatch(glob)
        return bool(only and "\n" not in self._text(only[1]))

    def _text(self, ending: str) -> str:
        if ending not in self._joined:
            self._joined[ending] = "\0".join(["", *self._group(ending), ""])
        return self._joined[ending]

    def _holding(self, ending: str, piece: str) -> list[str]:
        """The names of a group that hold `piece`. One long text is quicker to search than many."""
        text, names, end = self._text(ending), [], 0
        while "\0" not in piece and (at := text.find(piece, end)) >= 0:
            end = text.index("\0", at)
            names.append(text[text.rindex("\0", 0, at) + 1 : end])
        return names

    def _group(self, ending: str) -> list[str]:
        table = self._table
        if ending not in self._groups:
            names = [name for name in table.names("") if ending in name and _ending(name) == ending]
            # The sort is stable, so equal times stay in path order.
            self._groups[ending] = sorted(names, key=table.mtimes.__getitem__, reverse=True)
        elif changed := self._changed.pop(ending, None):
            self._groups[ending] = group = [n for n in self._groups[ending] if n not in changed]
            for name in changed:
                if name in table.stamps and name not in table.hidden:
                    insort(group, name, key=self._age)
        return self._groups[ending]

    def _age(self, name: str) -> tuple[int, str]:
        return -self._table.mtimes[name], name

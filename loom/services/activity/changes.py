"""The history's side of the timeline. Nothing of it is copied into the record."""

import os
from contextlib import suppress
from typing import NamedTuple

from loom_tools.history.database import path_of
from loom_tools.history.reading import Event, Reader
from loom_tools.undo.file_changes import with_renames_paired
from loom_tools.undo.timeline import standings
from loom_tools.workspace.changeset.store import Store
from loom_tools.workspace.paths import PathRules

_FILES_SHOWN = 5
_FILES_LOOKED_AT = 50


class Change(NamedTuple):
    """What a row shows of its change. Every field is JSON data."""

    id: str
    """What `loom undo` takes, or `loom rewind` for a checkpoint."""
    kind: str
    """`write`, `command`, `outside` or `checkpoint`."""
    files: list[str]
    """Its first few that are not denied. Under a text filter, those that match come first."""
    file_count: int
    """A rename is one file, `old → new`, unless the change is too large to look through."""
    undone: bool
    reverts: list[str]
    """For an undo or a redo, the changes that it takes back or brings back."""


class Changes:
    """One consistent view, while `reader` is open. Without one, the history is empty."""

    def __init__(self, rules: PathRules, reader: Reader | None) -> None:
        self._rules = rules
        self._reader = reader
        events = reader.events() if reader else []
        self.events = {event.id: event for event in events}
        self._undone = {each.id for each in standings(events) if each.undone}
        self._matches: dict[str, dict[str, list[str]]] = {}

    def naming(self, word: str) -> dict[str, list[str]]:
        """For each change, its files that have this case-folded word in their names."""
        if word not in self._matches:
            found = self._matches[word] = {}
            for change, name in self._reader.names_with(word) if self._reader else ():
                if self._rules.admits(name):
                    found.setdefault(change, []).append(name)
        return self._matches[word]

    def describe(self, event: Event) -> Change:
        assert self._reader
        paths, more = self._reader.paths(event.id, _FILES_LOOKED_AT)
        matches = (name for each in self._matches.values() for name in each.get(event.id, ()))
        others = filter(self._rules.admits, map(self._rules.relative, paths))
        names = list(dict.fromkeys([*matches, *others]))
        files = names if more else with_renames_paired(self._rules, self._reader, event.id, names)
        count = len(paths) + more - (len(names) - len(files))
        is_undone = event.id in self._undone
        return Change(event.id, event.kind, files[:_FILES_SHOWN], count, is_undone, event.reverts)


def stamp(rules: PathRules) -> list[object]:
    """What differs whenever the history has changed. It opens none of the history's files."""
    parts: list[object] = []
    with suppress(OSError):
        recent = Store(rules.state).history(str(rules.root)).changes()
        parts += len(recent), recent[-1:]
    for suffix in "", "-wal":
        with suppress(OSError):
            status = os.stat(f"{path_of(rules.state, rules.root)}{suffix}")
            if status.st_size:  # Reading makes an empty log.
                parts += status.st_size, status.st_mtime_ns
    return parts

"""What a language server has been told of the project's files.

Before each question it is told of every file that has changed, whoever changed it. A denied source
file that lies in an ignored folder is not known here, so it is not hidden from the server.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from loom_tools.api.requests import Data
from loom_tools.errors import ToolError
from loom_tools.lsp.positions import to_uri
from loom_tools.text.encoding import printable
from loom_tools.workspace.workspace import Workspace

_CREATED, _CHANGED, _DELETED = 1, 2, 3
_KEPT_OPEN = 16
"""How many documents stay open after their questions. Opening one can cost a server seconds."""
_STAND_INS = {"python": "def __getattr__(name): ...\n", "json": "{}"}
"""What a denied file appears to hold, if not nothing. This one lets any name be imported."""


class Document(NamedTuple):
    text: str
    version: int


class Documents:
    """Paths are absolute and real."""

    def __init__(self, recipe: Data, notify: Callable[[str, Data], None]) -> None:
        self.workspace = Workspace(**recipe["workspace"])
        self.open: dict[str, Document] = {}
        """The least recently needed comes first."""
        self.files: dict[str, object] = {}
        """The stamp of each file that matters to the server."""
        self.events: dict[str, int] = {}
        """The protocol's type of each change on disk that the server has yet to be told."""
        self.generation = 0
        """It grows whenever the server's view of the project changes."""
        self._language_ids: dict[str, str] = recipe["language_ids"]
        self._extensions = tuple(self._language_ids)
        self._configuration = recipe["configuration"]
        self._notify = notify
        self._denied: set[str] = set()
        self._overlaid: set[str] = set()
        self._versions = itertools.count(1)

    def is_source(self, path: str) -> bool:
        return path.endswith(self._extensions)

    def follow(self, whole: bool, entries: Mapping[str, Any]) -> None:
        """Take in the feed's changes."""
        events, top = self.events, os.path.join(self.workspace.root, "")
        entries = {top + name: entry for name, entry in entries.items() if self._matters(name)}
        if whole:
            entries = dict.fromkeys(self.files, ("gone", None, False, False)) | entries
        for path, (kind, stamp, _, denied) in entries.items():
            if kind in ("file", "link"):
                if not whole or self.files.get(path) != stamp:
                    events[path] = events.get(path, _CHANGED) if path in self.files else _CREATED
                self.files[path] = stamp
                if denied and (self.is_source(path) or self._imports_json(path)):
                    self._denied.add(path)
            elif path in self.files:
                events[path] = _DELETED
                del self.files[path]
                self._denied.discard(path)

    def announce(self) -> list[str]:
        """Tell the server of the changes so far, and return their paths."""
        events, self.events = self.events, {}
        if events:
            self.generation += 1
            kinds = self._of_folders(events) | events
            changes = [{"uri": to_uri(path), "type": kind} for path, kind in kinds.items()]
            self._notify("workspace/didChangeWatchedFiles", {"changes": changes})
        return list(events)

    def show(self, needed: Iterable[str], texts: Mapping[str, str]) -> dict[str, str]:
        """Have these documents open, and every open one true. Returns why some cannot be opened.

        A denied file is held open with a stand-in, so that the server never uses what it holds.
        """
        wanted = dict.fromkeys([*needed, *texts])
        spare = [path for path in self.open if path not in wanted and path not in self._denied]
        for path in spare[:-_KEPT_OPEN]:
            self.close(path)
        if texts or self._overlaid:
            self.generation += 1
        self._overlaid = set(texts)
        for path in self._denied:
            self._put(path, _STAND_INS.get(self._language_id(path), ""))
        refused = {}
        for path in [*spare[-_KEPT_OPEN:], *wanted]:
            try:
                text = texts[path] if path in texts else self.workspace.read_text(path)
            except ToolError as error:
                refused[path] = str(error)
                if path not in self._denied:
                    self.close(path)
            else:
                if self.is_source(path):
                    self._put(path, printable(text.removeprefix("\ufeff")))
        return refused

    def close(self, path: str) -> None:
        if self.open.pop(path, None):
            self._notify("textDocument/didClose", {"textDocument": {"uri": to_uri(path)}})

    def close_all(self) -> None:
        for path in self.open.keys() - self._denied:
            self.close(path)

    def _put(self, path: str, text: str) -> None:
        before = self.open.pop(path, None)
        if before and before.text == text:
            self.open[path] = before
            return
        self.open[path] = Document(text, next(self._versions))
        document = {"uri": to_uri(path), "version": self.open[path].version}
        if before:
            self.generation += 1
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self._notify("textDocument/didChange", change)
        else:
            document |= {"languageId": self._language_id(path), "text": text}
            self._notify("textDocument/didOpen", {"textDocument": document})

    def _imports_json(self, path: str) -> bool:
        """TypeScript makes a type of an imported JSON file's keys."""
        return path.endswith(".json") and ".ts" in self._extensions

    def _of_folders(self, events: Mapping[str, int]) -> dict[str, int]:
        """The folders that came or went with these files. ty imports from none that it missed."""
        found: dict[str, int] = {}
        for kind in _CREATED, _DELETED:
            if folders := _folders_of(path for path in events if events[path] == kind):
                others = _folders_of(path for path in self.files if events.get(path) != kind)
                inside = os.path.join(self.workspace.root, "")
                found |= {
                    folder: kind
                    for folder in sorted(folders - others)
                    if folder.startswith(inside) and os.path.isdir(folder) == (kind == _CREATED)
                }
        return found

    def _language_id(self, path: str) -> str:
        if self._imports_json(path):
            return "json"
        return next(id for ending, id in self._language_ids.items() if path.endswith(ending))

    def _matters(self, name: str) -> bool:
        base = name.rpartition("/")[2]
        return self.is_source(name) or any(fnmatchcase(base, glob) for glob in self._configuration)


def _folders_of(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := os.path.dirname(path)) not in found:
            found.add(path)
    return found

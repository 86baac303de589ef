"""The files that may use a changed one, for a server that checks only what it is shown.

They are the files whose imports name it, the importers of any `index`, `mod`, `lib` or header file
among those, and in Go the rest of its package.
"""

import os
import re
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from loom.services.feed.follower import Entry, Follower
from loom_tools import ToolError, Workspace

_IMPORT = re.compile(
    r"""\b(?:from|import|require|include|load)[\s(]*["'<]([^"'>\n]+)"""  # a quoted path
    r"""|^[ \t]*(?:[\w.]+ )?"([^"\s]+)"[ \t\r]*$"""  # a line in Go's list of imports
    r"|^[ \t]*(?:pub\S* )?(?:from|import|use|using|mod)[ \t]+([\w.: ]+(?:\{[^}]{0,2000})?)"
    r"|\b(\w+)::",
    re.MULTILINE,
)
_NAME = re.compile(r"[\w-]+")
_STANDS_FOR_FOLDER = ("mod", "__init__")
_PACKAGE_NAME = re.compile(r'"name"\s*:\s*"(?:@[^/"]*/)?([^".]+)')
_PASSES_ON = re.compile(r"(?:index|mod|lib|__init__)\..*|.*\.(?:h|hh|hpp|hxx)")
"""The files whose importers get what they import."""
_SHARE_A_FOLDER = (".go", ".java", ".kt", ".scala", ".cs", ".swift")
"""The languages whose files use their neighbours with no import."""
_LARGEST = 1 << 20


class Importers:
    """It judges by the words in import statements, so it gives some files too many.

    Any thread may use it.
    """

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._lock = threading.Lock()
        """Guards the words that each source file imports. It is held while the feed is asked."""
        self._files: dict[str, Entry] = {}
        self._words: dict[str, frozenset[str]] = {}

    def of(
        self, workspace: Workspace, changed: Collection[str], root: Path, suffixes: tuple[str, ...]
    ) -> list[str] | None:
        """Real paths, the nearest first. None if the project's files are not known."""
        with self._lock:
            if not self._follow(workspace):
                return None
            top = os.path.join(root, "")
            left = {
                path: self._words_in(workspace, path)
                for path in self._files
                if path.endswith(suffixes) and path.startswith(top) and path not in changed
            }
        found: list[str] = []
        used = list(changed)
        while used:
            words = {word for path in used for word in _names_of(workspace, path)}
            folders = {os.path.dirname(path) for path in used if path.endswith(_SHARE_A_FOLDER)}
            users = [p for p in left if words & left[p] or os.path.dirname(p) in folders]
            found += sorted(users, key=lambda p: (-len(os.path.commonpath([p, used[0]])), p))
            used = [path for path in users if _PASSES_ON.fullmatch(os.path.basename(path))]
            for path in users:
                del left[path]
        return found

    def _follow(self, workspace: Workspace) -> bool:
        if not (changes := self._follower.changes(10)):
            return False
        if changes.whole:
            self._files, self._words = {}, {}
        for name, entry in changes.entries.items():
            path = os.path.join(workspace.root, name)
            self._words.pop(path, None)
            self._files.pop(path, None)
            if entry.kind == "file" and not (entry.ignored or entry.denied):
                self._files[path] = entry
        return True

    def _words_in(self, workspace: Workspace, path: str) -> frozenset[str]:
        if path not in self._words:
            text, stamp = "", self._files[path].stamp
            if stamp and stamp[0] <= _LARGEST:
                with suppress(ToolError):
                    text = workspace.read_text(path)
            self._words[path] = frozenset(_imported(path, text))
        return self._words[path]


def _imported(path: str, text: str) -> Iterable[str]:
    for quoted, listed, dotted, qualifier in _IMPORT.findall(text):
        if spelled := quoted or listed:
            if spelled.startswith("."):  # It may be no more than `..`.
                spelled = os.path.normpath(os.path.join(os.path.dirname(path), spelled))
            yield os.path.basename(spelled).partition(".")[0]
        yield from _NAME.findall(dotted or qualifier)


def _names_of(workspace: Workspace, path: str) -> set[str]:
    """The last words of the imports that could mean this file."""
    file = Path(path)
    stem = file.name.partition(".")[0]
    if stem == "lib":
        return {stem, "crate", "super", file.parent.parent.name.replace("-", "_")}
    if stem == "index":
        return {stem, file.parent.name, *_package_names(workspace, file)}
    if stem in _STANDS_FOR_FOLDER or file.suffix == ".go":
        return {stem, file.parent.name}
    return {stem}


def _package_names(workspace: Workspace, index: Path) -> Iterable[str]:
    """Other packages import `index.ts` or `src/index.ts` by the name in its `package.json`."""
    for folder in index.parents[:2]:
        with suppress(ToolError):
            yield from _PACKAGE_NAME.findall(workspace.read_text(folder / "package.json"))

"""What a conversation has been told, kept in `hooks/v1/` of the state, one word a line.

It is a file because a hook with no server is a new process each time. Losing it costs a repeat.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from loom_tools.workspace.paths import PathRules

FORMAT = 1
_KEPT_SECONDS = 30 * 86_400


class Conversation:
    def __init__(self, workspace: PathRules, key: str) -> None:
        """`key` is a plain file name."""
        self._path = Path(workspace.state, f"hooks/v{FORMAT}", key)

    def told(self) -> set[str]:
        try:
            return set(self._path.read_text(errors="replace").split())
        except OSError:
            return set()

    def add(self, words: Iterable[str]) -> None:
        if text := "".join(f"{word}\n" for word in words):
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write(text)

    def forget(self) -> None:
        """Start afresh, and clear away the conversations that ended long ago."""
        with suppress(OSError):
            for entry in os.scandir(self._path.parent):
                is_old = entry.stat().st_mtime < time.time() - _KEPT_SECONDS
                if is_old or entry.name == self._path.name:
                    os.unlink(entry)

"""What one conversation has been told, kept as lines of a word and a time.

It is a file because each tool has its own processes, and a hook with no server is a new one each
time. Losing it costs a repeat.
"""

import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FORMAT = 1
_OF_CLIENTS = ".told"
_KEPT_SECONDS = 30 * 86_400


def forget_clients(scratch: str | Path) -> None:
    """Have a server tell its MCP clients everything again."""
    with suppress(OSError):
        for entry in os.scandir(Path(scratch, _OF_CLIENTS)):
            os.unlink(entry)


class Conversation:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of_hooks(cls, state: Path, key: str) -> "Conversation":
        """An editor's, which outlasts any server. `key` is a plain file name."""
        return cls(state / f"hooks/v{FORMAT}" / key)

    def told(self, within: float = math.inf) -> set[str]:
        """The words that were added in the last so many seconds."""
        words, present = set(), time.time()
        with suppress(OSError):
            for line in self.path.read_text(errors="replace").splitlines():
                word, _, moment = line.partition(" ")
                if moment.isdecimal() and abs(present - int(moment)) < within:
                    words.add(word)
        return words

    def add(self, words: Iterable[str]) -> None:
        if text := "".join(f"{word} {int(time.time())}\n" for word in words):
            with suppress(OSError):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("a") as file:
                    file.write(text)

    def forget(self) -> None:
        """Start afresh, and clear away the conversations beside it that ended long ago."""
        with suppress(OSError):
            for entry in os.scandir(self.path.parent):
                is_old = entry.stat().st_mtime < time.time() - _KEPT_SECONDS
                if is_old or entry.name == self.path.name:
                    os.unlink(entry)

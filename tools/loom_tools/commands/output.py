"""A command's output in bounded memory: its head and tail, with a capped copy on disk."""

import os
from contextlib import suppress
from pathlib import Path

from loom_tools.api.context import Context

_SPARE = 1_000
"""Room in a result for what a tool puts around the output."""

FILE_LIMIT = 8 * 1024 * 1024
FILES_KEPT = 16

_LINE_SLACK = 500
"""How many more bytes may be dropped so as to cut between lines."""
_UTF8_CONTINUATIONS = bytes(range(0x80, 0xC0))


class Output:
    """Takes any amount of bytes, and gives text that fits in a result."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._shown = ctx.budget.text - _SPARE
        self._head_room = self._shown // 3
        self._tail_room = self._shown - self._head_room
        """Errors and summaries come last, so the tail gets two thirds."""
        self._size = 0
        self._head = b""
        self._tail = b""
        self._copy: _Copy | None = None

    def write(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._copy is None:
            self._head += chunk
            if self._size > self._shown:
                self._overflow()
        else:
            self._tail = (self._tail + chunk)[-self._tail_room :]
            self._copy.write(chunk)

    def finish(self) -> str:
        """The text. If any was cut, a note on the call says how much and where to find it."""
        if self._copy is None and self._cost(self._head) <= self._shown:
            return self._head.decode(errors="replace")
        copy = self._copy or self._overflow()
        head, tail = _trim_end(self._head), _trim_start(self._tail)
        while self._cost(head) > self._head_room:
            head = _trim_end(head[: len(head) * 9 // 10])
        while self._cost(tail) > self._tail_room:
            tail = _trim_start(tail[len(tail) // 10 + 1 :])
        dropped = self._size - len(head) - len(tail)
        note = f"{dropped:,} of {self._size:,} bytes dropped at [...]"
        if kept := copy.size:
            part = "the whole output is" if kept == self._size else f"the first {kept:,} are"
            note += f"; for file_read or content_search, {part} in {copy.path}"
        self._ctx.note(note)
        return (head.removesuffix(b"\n") + b"\n[...]\n" + tail).decode(errors="replace")

    def _overflow(self) -> "_Copy":
        """Split all that has come into a head and a tail, and start the copy with it."""
        whole = self._head
        split = min(self._head_room, len(whole) // 3)
        self._head, self._tail = whole[:split], whole[split:][-self._tail_room :]
        self._copy = _Copy(self._ctx.workspace.scratch / "output")
        self._copy.write(whole)
        return self._copy

    def _cost(self, data: bytes) -> int:
        """It can be more than the length: a byte that does not decode becomes three."""
        return self._ctx.budget.size(data.decode(errors="replace"))


class _Copy:
    """The start of an output, in a new file. A full disk ends the copy and not the command."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"output-{os.urandom(4).hex()}.log"
        self.size = 0
        self._limit = FILE_LIMIT
        _make_room(folder)

    def write(self, chunk: bytes) -> None:
        if not (chunk := chunk[: self._limit - self.size]):
            return
        try:
            with self.path.open("ab") as file:
                file.write(chunk)
        except OSError:
            self._limit = self.size
        else:
            self.size += len(chunk)


def _make_room(folder: Path) -> None:
    """Delete the oldest copies, leaving room for one more. Other workers do so at the same time."""
    copies = []
    for path in folder.glob("output-*.log"):
        with suppress(OSError):
            copies.append((path.stat().st_mtime_ns, path))
    for _, path in sorted(copies, reverse=True)[FILES_KEPT - 1 :]:
        with suppress(OSError):
            path.unlink()


def _trim_end(head: bytes) -> bytes:
    """End after a line if one ends nearby, else before the last character, which may be cut."""
    if (newline := head.rfind(b"\n", -_LINE_SLACK)) >= 0:
        return head[: newline + 1]
    return head[:-4] + head[-4:].rstrip(_UTF8_CONTINUATIONS)[:-1]


def _trim_start(tail: bytes) -> bytes:
    """Start at a line if one starts nearby, else at a whole character."""
    if (newline := tail.find(b"\n", 0, _LINE_SLACK)) >= 0:
        return tail[newline + 1 :]
    return tail[:3].lstrip(_UTF8_CONTINUATIONS) + tail[3:]

"""A command's output in bounded memory: its head and tail, with a capped copy on disk.

It is decoded as UTF-8. The head gets a third of the room and the tail the rest, from which lines
that look like errors may take up to a sixth of the whole. Copies last until Loom stops.
"""

from loom_tools.api.context import Context
from loom_tools.commands.error_lines import ErrorLines
from loom_tools.commands.raw_copy import RawCopy
from loom_tools.commands.screen import folded, plain

GAP = "[...]\n"
TIDIED = "repeated or redrawn lines are shown once"

_SPARE = 1_000
"""Room in a result for what a tool puts around the output."""
_HELD = 512 * 1024
"""Bytes held from each end. It is more than can be shown, since cleaning may leave little."""
_LINE_SLACK = 500
"""How many more characters may be dropped so as to cut between lines."""


class Output:
    """Takes any amount of bytes, and gives text that fits in a result.

    With `clean`, the text is as a terminal would show it, repeated lines are folded, and lines
    that look like errors survive a cut. A diff or a file's content needs to stay as it is.
    """

    def __init__(self, ctx: Context, *, clean: bool = False) -> None:
        self._ctx = ctx
        self._clean = clean
        self._room = ctx.budget.text - _SPARE
        self._held = max(_HELD, self._room)
        self._head, self._tail = bytearray(), bytearray()
        self._skipped = 0
        """How many bytes came between the head and the tail."""
        self._skipped_errors = ErrorLines()
        self._tidied = False
        self._copy: RawCopy | None = None

    def write(self, chunk: bytes) -> None:
        if self._copy:
            self._copy.write(chunk)
        room = 0 if self._tail else self._held - len(self._head)
        self._head += chunk[:room]
        if chunk[room:] and not self._tail:  # Half a line must not be taken for an error's line.
            end = self._head.rfind(b"\n", -_LINE_SLACK) + 1 or len(self._head)
            self._head, self._tail = self._head[:end], self._head[end:]
        self._tail += chunk[room:]
        if self._tail:
            self._raw_copy()
        if len(self._tail) > 2 * self._held:
            most = len(self._tail) - self._held
            count = self._tail.rfind(b"\n", 0, most) + 1 or most
            if self._clean:
                self._skipped_errors.scan(bytes(self._tail[:count]))
            self._skipped += count
            del self._tail[:count]

    def finish(self) -> str:
        """The text. If any was left out, a note on the call says how much and where to find it."""
        said = []
        if self._skipped:
            text, cut = self._cut(self._text(self._head), self._text(self._tail))
            said.append(cut)
        elif self._ctx.budget.size(text := self._text(self._head + self._tail)) > self._room:
            head = self._start_of(text)
            text, cut = self._cut(head, text[len(head) :])
            said.append(cut)
        if self._tidied:
            said.append(TIDIED)
        if said:
            self._ctx.note("; ".join(said) + self._raw_copy().whereabouts())
        return _bytes(text).decode(errors="replace")

    def _text(self, raw: bytearray) -> str:
        """A byte that does not decode stays one byte, so that what is dropped can be counted."""
        text = raw.decode(errors="surrogateescape")
        if not self._clean:
            return text
        text, redrawn = plain(text)
        short = folded(text)
        self._tidied |= redrawn or len(short) < len(text)
        return short

    def _cut(self, start: str, end: str) -> tuple[str, str]:
        """The head of one text and the tail of the other, and a note on what lay between."""
        head = self._start_of(start)
        room = self._room - self._room // 3  # Errors and summaries come last.
        tail, errors, exception = self._end_of(end, room), "", ""
        if self._clean:
            shorter = self._end_of(end, room - self._room // 6)
            found = ErrorLines()
            found.scan(_bytes(start[len(head) :]))
            found.extend(self._skipped_errors)
            found.scan(_bytes(end.removesuffix(shorter)))
            errors, exception = found.within(self._ctx.budget, self._room // 6)
            tail = shorter if errors else tail
        size = len(_bytes(start + end)) + self._skipped
        dropped = size - len(_bytes(head + tail))
        middle = GAP + errors + GAP if errors else GAP
        text = head.removesuffix("\n") + "\n" + middle + tail
        return text, f"{dropped:,} of {size:,} bytes dropped at [...]{exception}"

    def _start_of(self, text: str) -> str:
        """It ends after a line if one ends nearby."""
        head = self._ctx.budget.head(text, self._room // 3)
        return head[: head.rfind("\n", -_LINE_SLACK) + 1] or head

    def _end_of(self, text: str, room: int) -> str:
        """It starts at a line if one starts nearby."""
        tail = self._ctx.budget.tail(text, room)
        return tail if tail == text else tail[tail.find("\n", 0, _LINE_SLACK) + 1 :]

    def _raw_copy(self) -> RawCopy:
        if self._copy is None:
            self._copy = RawCopy.among_latest(self._ctx.workspace.scratch / "output")
            self._copy.write(bytes(self._head + self._tail))
        return self._copy


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

"""A job's bounded output, and how far it has been read."""

import codecs
import re
import threading
import time
from collections.abc import Callable

from loom_tools import Budget, Result
from loom_tools.commands.error_lines import ErrorLines
from loom_tools.commands.output import GAP, TIDIED
from loom_tools.commands.raw_copy import RawCopy
from loom_tools.commands.screen import folded, plain

LIMIT = 1 << 20
"""Characters kept."""
_LAST_LIMIT = 16_000

_CUT_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64})?\Z")


class Log:
    """Hold `changed` to read it. It outlives the job's process and its actor."""

    def __init__(self, copy: RawCopy) -> None:
        self.changed = threading.Condition()
        """Guards the unread output."""
        self.ending: str | None = None
        """How the job ended, once it has."""
        self.copy = copy
        self.on_end: Callable[[str, str], None] = lambda ending, last: None
        """Hears once how the job ended, and the last of its output, read or not."""
        self._last = ""
        self.is_marked = False
        self.since_mark = 0
        """How many characters have come since the job was last typed at."""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread = ""
        self._held = ""
        """The start of a colour code whose end has not come."""
        self._dropped = 0
        self._dropped_errors = ErrorLines()
        self._stirred = time.monotonic()

    def add(self, chunk: bytes) -> None:
        self.copy.write(chunk)
        with self.changed:
            text = self._held + self._decoder.decode(chunk)
            end = cut.start() if (cut := _CUT_ESCAPE.search(text)) else len(text)
            self._unread += text[:end]
            self._last = (self._last + text[:end])[-_LAST_LIMIT:]
            self._held = text[end:]
            self.since_mark += end
            self._stirred = time.monotonic()
            if len(self._unread) > LIMIT:
                count = len(self._unread) - LIMIT // 2
                self._dropped_errors.scan(self._unread[:count].encode())
                self._dropped += count
                self._unread = self._unread[count:]
            self.changed.notify_all()

    def mark(self) -> None:
        """Note that the job is being typed at. What comes from now on is its reply."""
        with self.changed:
            self.is_marked, self.since_mark, self._stirred = True, 0, time.monotonic()

    def quiet(self) -> float:
        return time.monotonic() - self._stirred

    def end(self, ending: str) -> None:
        with self.changed:
            if not self.ending:
                self.ending = ending
                self.on_end(ending, self._last)
            self.changed.notify_all()

    def wake(self) -> None:
        with self.changed:
            self.changed.notify_all()

    def unread(self, *, reply_only: bool = False) -> str:
        """As a terminal would leave it: no colours, and only the last state of a progress bar."""
        start = max(len(self._unread) - self.since_mark, 0) if reply_only else 0
        return plain(self._unread[start:])[0]

    def take(self, budget: Budget) -> Result:
        """The end of the unread text, after the lines before it that look like errors."""
        whole, redrawn = plain(self._unread)
        text, dropped, found = folded(whole), self._dropped, self._dropped_errors
        self._unread, self._dropped, self._dropped_errors = "", 0, ErrorLines()
        said = [TIDIED] if redrawn or len(text) < len(whole) else []
        tail = budget.tail(text, budget.text)
        errors = ""
        if dropped or tail != text:
            shorter = budget.tail(text, budget.text * 5 // 6 - budget.size(GAP))
            found.scan(text.removesuffix(shorter).encode())
            errors, exception = found.within(budget, budget.text // 6)
            if errors:
                errors, tail = errors + GAP, shorter
            dropped += len(text) - len(tail)
            said.insert(0, f"{dropped:,} earlier characters were dropped{exception}")
        notes = ["; ".join(said) + self.copy.whereabouts()] if said else []
        return Result(errors + tail, notes=notes)

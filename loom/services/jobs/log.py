"""A job's bounded output, and how far it has been read."""

import codecs
import re
import threading

LIMIT = 1 << 20
"""Characters kept."""

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_CUT_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64})?\Z")


class Log:
    """Hold `changed` to read it. It outlives the job's process and its actor."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.ending: str | None = None
        """How the job ended, once it has."""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread = ""
        self._held = ""
        """The start of a colour code whose end has not come."""
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        with self.changed:
            text = self._held + self._decoder.decode(chunk)
            end = cut.start() if (cut := _CUT_ESCAPE.search(text)) else len(text)
            self._unread += text[:end]
            self._held = text[end:]
            if len(self._unread) > LIMIT:
                self._dropped += len(self._unread) - LIMIT // 2
                self._unread = self._unread[-LIMIT // 2 :]
            self.changed.notify_all()

    def end(self, ending: str) -> None:
        with self.changed:
            self.ending = self.ending or ending
            self.changed.notify_all()

    def wake(self) -> None:
        with self.changed:
            self.changed.notify_all()

    def unread(self) -> str:
        """As a terminal would leave it: no colours, and only the last state of a progress bar."""
        text = _ESCAPES.sub("", self._unread)
        lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        return "\n".join(lines) if "\r" in text else text

    def take(self) -> tuple[str, int]:
        """The unread text, and how many characters before it were dropped."""
        taken = self.unread(), self._dropped
        self._unread, self._dropped = "", 0
        return taken

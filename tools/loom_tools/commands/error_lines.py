"""The lines that look like errors, in a part of some output that will not be shown."""

import re

from loom_tools.api.budget import Budget
from loom_tools.commands.screen import plain

_WORD_ENDS = rb"(?![\w/-]|\.\w|=0)"
_CLUES = {
    b"err": rb"(?:!|(?<![_/.-]err)(?<!\b0 err)(?<!-werr)ors?%s)" % _WORD_ENDS,
    b"fail": rb"(?<!_fail)(?:\b|(?<!\b0 fail)(?:ed|ures?)%s)" % _WORD_ENDS,
    b"exception": rb"(?<![_/.-]exception)" + _WORD_ENDS,
    b"panic": rb"(?:ked)?" + _WORD_ENDS,
    b"fatal": _WORD_ENDS,
    b"traceback ": b"",
    b"not ok ": b"",
    b"\ne  ": b"",
}
"""In lower case, each with what must follow it. Only a line with one is decoded and judged, which
keeps a flood of output fast."""
_ERROR = re.compile(
    r"(?<![\w/.-])(?<!\b0 )(?i:errors?|failed|failures?|fatal|panic(?:ked)?|exception)"
    r"(?![\w/-]|\.\w|[:=] ?0\b)"
    r"|[a-z](?:Error|Exception)(?::|$)|\bFAIL\b|\bERR!|^Traceback |^not ok |^E  "
)
_REACH = 200
"""Bytes of a long line that are kept on each side of the clue."""
_MOST_KEPT = 200
_MOST_EXAMINED = 5000
"""For each clue, in each piece of output."""


class ErrorLines:
    """Keeps the first ones, each once: later errors often follow from those."""

    def __init__(self) -> None:
        self._lines: dict[str, None] = {}

    def scan(self, output: bytes) -> None:
        if len(self._lines) < _MOST_KEPT:
            for raw in _lines_with_clues(output):
                line = plain(raw.decode(errors="replace"))[0].rstrip()
                if len(self._lines) < _MOST_KEPT and _ERROR.search(line):
                    self._lines[line] = None

    def extend(self, later: "ErrorLines") -> None:
        self._lines |= later._lines

    def within(self, budget: Budget, room: int) -> tuple[str, str]:
        """The lines that fit, and a clause on them for the note that tells of the cut."""
        text = budget.head("".join(f"{line}\n" for line in self._lines), room)
        text = text[: text.rfind("\n") + 1]
        if not (count := text.count("\n")):
            return "", ""
        first = "the first " if count < len(self._lines) or count >= _MOST_KEPT else ""
        lines = "line that looks like an error" if count == 1 else "lines that look like errors"
        return text, f", but for {first}{count} {lines}"


def _lines_with_clues(output: bytes) -> list[bytes]:
    lower, found = output.lower(), {}
    for clue, rest in _CLUES.items():
        if (end := lower.find(clue)) < 0:  # This is several times faster than the regex.
            continue
        search = re.compile(clue + rest).search
        for _ in range(_MOST_EXAMINED):
            if not (match := search(lower, end)):
                break
            at = match.start() + 1
            earliest = max(at - _REACH, 0)
            start = output.rfind(b"\n", earliest, at) + 1 or earliest
            line = output[start : at + _REACH].partition(b"\n")[0]
            found[start], end = line, start + len(line)
    return list(dict.fromkeys(found[start] for start in sorted(found)))

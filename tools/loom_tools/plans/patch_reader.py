"""Reading hunks, which both forms of patch write alike, and the records that a patch becomes."""

import re
from typing import NamedTuple

from loom_tools import ToolError

_RANGES = re.compile(r"@@ *-(\d{1,10})(?:,(\d{1,10}))? \+\d+(?:,(\d{1,10}))? *(?:@@|$)")
_SEPARATOR = re.compile(r"(?<!\S)@@+(?!\S)")
_PLACEHOLDER = re.compile(r"[.… ]*|-[\w?.,]+ \+[\w?.,]+")
_END_OF_FILE = re.compile(r"\*\*\* End of File", re.IGNORECASE)
_BLANK = ("", "\r")
CUT_SHORT = (
    "has fewer lines than it counts, so the diff may have been cut short. Send all of it, "
    "with the right counts or with a bare @@ for a header"
)


class Hunk(NamedTuple):
    header: str
    lines: list[str]
    """Each has its mark, and its line end unless the file ends without one."""
    start: int | None = None
    """The index of its first line in the old file, if its header gives that."""
    anchors: tuple[str, ...] = ()
    """The texts after `@@`, the outermost first."""
    at_end: bool = False
    """Whether `*** End of File` follows it."""
    miscounted: bool = False
    missing: int = 0
    """How many old lines it counts beyond the diff's end. If the file has them, it may be cut."""


class Patch(NamedTuple):
    """The change to one file. None stands for no file."""

    source: str | None
    target: str | None
    hunks: list[Hunk]
    transfer: str = ""
    """`rename` or `copy`, where the patch says so."""
    executable: bool | None = None
    enveloped: bool = False
    """Whether it came in the `*** Begin Patch` form. There, hunks are in the file's order, a
    deletion need not show the file, and nothing says how the last line ends."""


class PatchReader:
    """A cursor over the lines of a patch. A subclass reads what stands between the hunks."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._at = 0

    def _at_boundary(self) -> bool:
        """Whether the next line, though it starts with a hunk's mark, belongs to no hunk."""
        return False

    def _at_certain_boundary(self) -> bool:
        """Whether that holds even though the hunk's counts ask for more lines."""
        return False

    def _at_closer(self) -> bool:
        """Whether the next line is one that may follow a hunk, and so shows it to be whole."""
        raise NotImplementedError

    def _hunk(self, blank: str) -> Hunk:
        """The next hunk. `blank` is the mark to give a blank line that has lost its own."""
        return self._header_and_lines(blank)._replace(at_end=bool(self._accept(_END_OF_FILE)))

    def _header_and_lines(self, blank: str) -> Hunk:
        headers: list[str] = []
        anchors: list[str] = []
        ranges = None
        while not ranges and (self._peek() or "").startswith("@@"):
            header = self._take().rstrip()
            ranges = _RANGES.match(header)
            headers.append(ranges[0] if ranges else header[:80])
            anchors += _anchors(header[ranges.end() if ranges else 2 :])
        hunk = Hunk(" ".join(headers[-3:]) or "@@", [], anchors=tuple(anchors))
        if not ranges:
            return hunk._replace(lines=self._uncounted(blank))
        start, old, new = (int(number or 1) for number in ranges.groups())
        hunk = hunk._replace(start=start - bool(old))
        first = self._at
        if (lines := self._counted(old, new, blank)) is not None:
            return hunk._replace(lines=lines)
        self._at = first
        return self._miscounted(hunk._replace(lines=self._uncounted(blank)), old, new)

    def _counted(self, old: int, new: int, blank: str) -> list[str] | None:
        """The lines of a hunk, or None unless it has just as many as it counts."""
        lines: list[str] = []
        while (old > 0 or new > 0) and self._in_hunk() and not self._at_certain_boundary():
            lines.append(self._line(blank))
            old, new = old - (lines[-1][0] != "+"), new - (lines[-1][0] != "-")
        while self._peek() in _BLANK:
            self._at += 1
        return None if old or new or (self._in_hunk() and not self._at_boundary()) else lines

    def _uncounted(self, blank: str) -> list[str]:
        """The lines up to the next header. Blank ones at the end only set that header apart."""
        lines: list[str] = []
        kept = 0
        while self._in_hunk() and not self._at_boundary():
            marked = self._peek() not in _BLANK
            lines.append(self._line(blank))
            if marked or not lines[-1].endswith("\n"):
                kept = len(lines)
        if self._match(_END_OF_FILE):
            return lines
        if self._peek() is not None and not self._at_closer():
            raise self._broken("each line of a hunk must start with a space, - or +")
        return lines[:kept]

    def _miscounted(self, hunk: Hunk, old: int, new: int) -> Hunk:
        """A hunk whose lines overrule its counts, unless the end of the diff may be lost."""
        has_old, has_new = (sum(line[0] != mark for line in hunk.lines) for mark in "+-")
        missing = 0
        if self._peek() is None and (has_old < old or has_new < new):
            missing = old - has_old
            if missing != new - has_new:
                raise self._broken(f"the hunk {hunk.header} {CUT_SHORT}")
        elif self._peek() is None and self._lines[-1] in ("-", "--", "---"):
            raise self._broken("the diff seems to stop within a `--- a/FILE` line. Send all of it")
        # A range of no lines names the line before it, so a wrong count there moves the start.
        start = hunk.start if bool(old) == bool(has_old) else None
        return hunk._replace(start=start, miscounted=True, missing=missing)

    def _line(self, blank: str) -> str:
        line = self._take()
        if line in _BLANK:
            line = blank + line
        if (self._peek() or "").startswith("\\ "):
            self._at += 1
            return line
        return line + "\n"

    def _in_hunk(self) -> bool:
        line = self._peek()
        return line is not None and (line in _BLANK or line[0] in " +-")

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.fullmatch((self._peek() or "").rstrip())

    def _accept(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Take the next line, if it matches."""
        if found := self._match(pattern):
            self._at += 1
        return found

    def _peek(self) -> str | None:
        return self._lines[self._at] if self._at < len(self._lines) else None

    def _take(self) -> str:
        self._at += 1
        return self._lines[self._at - 1]

    def _broken(self, reason: str) -> ToolError:
        line = min(self._at + 1, len(self._lines))
        return ToolError(f"Line {line} of diff: {reason}.", "parse_error")


def blank_mark(source: str | None, target: str | None) -> str:
    """The mark that an unmarked blank line has lost. A new or deleted file has no context."""
    return "+" if source is None else "-" if target is None else " "


def _anchors(text: str) -> list[str]:
    """What a header says of the place, without what stands in for numbers, such as `...`."""
    parts = (part.strip() for part in _SEPARATOR.split(text))
    return [part for part in parts if not _PLACEHOLDER.fullmatch(part)]

"""A text whose lines can be found by number or by offset."""

import re
from bisect import bisect_left
from functools import cached_property

from loom_tools.text.line_ends import end_near

_INDENT = re.compile(r"[ \t]+")
_BLANK = re.compile(r"\s*+")


class LinedText:
    """Offsets count characters of `text`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    def line(self, number: int) -> str:
        """A line, from 1, without its end."""
        return self.text[slice(*self.line_span(number))]

    def line_span(self, number: int) -> tuple[int, int]:
        """The offsets of `line`, which may be too long to copy for each place in it."""
        start, end = self._line_start(number), self._line_ends[number - 1]
        return start, end - self.text.endswith("\r", start, end)

    def indent_at(self, offset: int) -> str:
        """The indentation of the line that holds `offset`."""
        indent = _INDENT.match(self.text, self._line_start(self.line_at(offset)))
        return indent[0] if indent else ""

    def starts_line(self, offset: int) -> bool:
        """Whether only white space comes before `offset` on its line."""
        return bool(_BLANK.fullmatch(self.text, self._line_start(self.line_at(offset)), offset))

    def line_end_at(self, offset: int) -> str | None:
        """How the line at `offset` ends, else the line before it. None if no line has an end."""
        number = min(self.line_at(offset), len(self._line_ends) - 1)
        return end_near(self.text, self._line_ends[number - 1]) if number else None

    def _line_start(self, number: int) -> int:
        return self._line_ends[number - 2] + 1 if number > 1 else 0

    @cached_property
    def _line_ends(self) -> list[int]:
        return [*(end.start() for end in re.finditer("\n", self.text)), len(self.text)]

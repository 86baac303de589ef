"""Positions and lines in a YAML text, and the splices to make in it."""

import re
from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate

from loom_tools.documents.splicing import before_spaces, past
from loom_tools.documents.yaml.nodes import Node
from loom_tools.text.diff import Splice, apply

_GAP = re.compile(r"(?:[ \t\r\n]++|#[^\r\n]*+)*+")
_BREAK = re.compile(r"\r\n?|\n")
_REST = re.compile(r"[ \t]*+(?:#[^\r\n]*+)?(?:\r\n?|\n)")


def next_token(text: str, at: int) -> int:
    """The position past white space and comments."""
    return past(_GAP, text, at)


def line_and_column(text: str, at: int) -> tuple[int, int]:
    lines = _BREAK.split(text[:at])
    return len(lines), len(lines[-1]) + 1


class YamlText:
    """A text, with a line end added if its last line has none, and the splices asked for."""

    def __init__(self, text: str) -> None:
        self.unterminated = text[-1:] not in ("", "\r", "\n")
        if self.unterminated:
            last = max(text.rfind("\n"), text.rfind("\r"))
            text += _break_before(text, last + 1) or "\n"
        self.text = text
        self._splices: list[Splice] = []

    def column(self, at: int) -> int:
        start = at
        while start and self.text[start - 1] not in "\r\n":
            start -= 1
        return at - start

    def begins_line(self, at: int) -> bool:
        start = before_spaces(self.text, at)
        return not start or self.text[start - 1] in "\r\n"

    def ends_line(self, at: int) -> bool:
        """Whether at most a comment follows."""
        return _REST.match(self.text, at) is not None

    def next_line(self, at: int) -> int:
        match = _BREAK.search(self.text, at)
        return match.end() if match else len(self.text)

    def newline(self, at: int) -> str:
        """The line end just before `at`, else the next one."""
        text = self.text
        return _break_before(text, at) or _break_before(text, self.next_line(at)) or "\n"

    def splice(self, start: int, end: int, new: str = "") -> None:
        """Of two insertions at one place, the later comes first: a child's, then its parent's."""
        self._splices.append(Splice(start, end, new))

    def splice_lines(self, start: int, end: int, lines: list[str]) -> None:
        newline = self.newline(start) if lines else ""
        self.splice(start, end, "".join(line + newline for line in lines))

    def is_replaced(self, at: int) -> bool:
        return any(start <= at < end for start, end, _ in self._splices)

    def touched(self, nodes: Iterable[Node]) -> list[Node]:
        """Those of `nodes` that a splice may change: one inside them, or just after."""
        splices = sorted(self._splices)
        starts = [start for start, _, _ in splices]
        reach = [-1, *accumulate((end for _, end, _ in splices), max)]
        return [
            node
            for node in nodes
            if reach[bisect(starts, next_token(self.text, node.end))] >= node.start
        ]

    def result(self) -> str:
        latest_first = self._splices[::-1]
        return apply(self.text, sorted(latest_first, key=lambda splice: splice[:2]))


def without_last_break(text: str) -> str:
    return text.removesuffix(_break_before(text, len(text)))


def _break_before(text: str, at: int) -> str:
    return next((end for end in ("\r\n", "\n", "\r") if text.endswith(end, 0, at)), "")

"""One parsed text: its symbols, its syntax errors, and the matches of a pattern in it."""

import re
from bisect import bisect_left
from functools import cached_property

from loom_tools.errors import ToolError
from loom_tools.syntax.grammar import Language
from loom_tools.syntax.languages import language_of
from loom_tools.syntax.patterns import rule_for
from loom_tools.syntax.symbols import Symbol, read_symbols
from loom_tools.syntax.tree import Node, faults, offsets, parse, select
from loom_tools.text.line_ends import end_near

__all__ = ["LARGEST", "Language", "Source", "Symbol", "language_of"]

LARGEST = 2 * 1024 * 1024
"""The size of the largest file worth parsing. Its tree takes up to 100 times as much memory."""

_CANDIDATES = 20
_SECONDARY = {"impl", "declaration", "constructor"}
_INDENT = re.compile(r"[ \t]+")
_BLANK = re.compile(r"\s*+")
_NAME = re.compile(r"(.*?)(?:/(\d{1,3}))?(?::(\d{1,9}))?", re.DOTALL)


class Source:
    """Offsets count characters of `text`. Read a node with `text_of`, which keeps every byte."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        self.language = language
        self.root = parse(text, language)

    @cached_property
    def symbols(self) -> list[Symbol]:
        return read_symbols(self)

    def errors(self) -> list[tuple[int, int]]:
        """The line and column, from 1, of each piece that the parser skipped or had to supply."""
        starts = sorted({self.span(node)[0] for node in faults(self.root)})
        return [(self.line_at(at), at - self._line_start(self.line_at(at)) + 1) for at in starts]

    def named(self, name: str) -> list[Symbol]:
        """The symbols that a name may mean: those with exactly that name, else that ending.

        `name:LINE` chooses among overloads, and `name/ARITY` among Elixir's functions.
        """
        wanted, arity, line = split_name(name)
        found = [
            symbol
            for symbol in self.symbols
            if f".{symbol.name}".endswith(f".{wanted}")
            and arity in (None, symbol.arity)
            and (line is None or symbol.first_line <= line <= symbol.last_line)
        ]
        found = [symbol for symbol in found if symbol.name == wanted] or found
        return foremost([symbol for symbol in found if symbol.first_line == line] or found)

    def find(self, name: str, file: str) -> Symbol:
        """The one symbol of that name. `file` is what errors call this text."""
        found = self.named(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise ToolError(
                f"{file} has {len(found)} definitions of {name[:200]}. Name one of these: "
                + _listed([f"{s.name}:{s.first_line} ({s.signature})" for s in found]),
                "ambiguous",
            )
        from difflib import SequenceMatcher

        def distance(known: str) -> float:
            forms = known, known.rpartition(".")[2]
            return -max(SequenceMatcher(None, name[:200], form).quick_ratio() for form in forms)

        names = sorted(dict.fromkeys(symbol.name for symbol in self.symbols), key=distance)
        advice = f"It defines, nearest first: {_listed(names)}." if names else "It defines nothing."
        if errors := self.errors():
            advice += f" A syntax error at line {errors[0][0]} may hide it."
        raise ToolError(f"{file} has no definition of {name[:200]}. {advice}", "no_match")

    def matches(self, pattern: str) -> list[Node]:
        """In source order. A match may lie inside an earlier one."""
        return select(self.root, rule_for(pattern, self.language))

    def span(self, node: Node) -> tuple[int, int]:
        start, end = offsets(node)
        return min(start, len(self.text)), min(end, len(self.text))

    def text_of(self, node: Node) -> str:
        start, end = self.span(node)
        return self.text[start:end]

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


def foremost(symbols: list[Symbol]) -> list[Symbol]:
    """Of namesakes, those that a caller means: a function, say, rather than its prototype."""
    return [symbol for symbol in symbols if symbol.kind not in _SECONDARY] or symbols


def split_name(typed: str) -> tuple[str, int | None, int | None]:
    """The dotted name, the arity and the line in `A::b/2:10`."""
    parts = _NAME.fullmatch(typed.strip().replace("::", "."))
    assert parts
    name, arity, line = parts.groups()
    if not name.endswith("operator()"):
        name = name.removesuffix("()")
    return name, int(arity) if arity else None, int(line) if line else None


def _listed(items: list[str]) -> str:
    more = len(items) - _CANDIDATES
    return ", ".join(items[:_CANDIDATES]) + f" and {more:,} more" * (more > 0)

"""One parsed text: its symbols, and the matches of a pattern in it.

A definition wins over its prototype and over a test of the same title, and a type wins over its
`impl` blocks and constructors.
"""

import re
from functools import cached_property

from loom_tools.errors import ToolError
from loom_tools.syntax.grammar import Language
from loom_tools.syntax.languages import language_of
from loom_tools.syntax.parsed_text import ParsedText
from loom_tools.syntax.patterns import rule_for
from loom_tools.syntax.symbols import Symbol, read_symbols
from loom_tools.syntax.tree import Node
from loom_tools.text.wording import abridged

__all__ = ["LARGEST", "Language", "Source", "Symbol", "language_of"]

LARGEST = 2 * 1024 * 1024
"""The size of the largest file worth parsing. Its tree takes up to 100 times as much memory."""

_CANDIDATES = 20
_SECONDARY = {"impl", "declaration", "constructor", "object"}
_NAME = re.compile(r"(.*?)(?:/(\d{1,3}))?(?::(\d{1,9}))?", re.DOTALL)


class Source(ParsedText):
    """A parsed text whose symbols can be looked up by name."""

    @cached_property
    def symbols(self) -> list[Symbol]:
        return read_symbols(self)

    def top_names(self) -> set[str]:
        """The names by which other files use this one: not those of the namespaces around them."""
        children: dict[int, list[int]] = {at: [] for at in range(-1, len(self.symbols))}
        around = [-1]
        for at, symbol in enumerate(self.symbols):
            del around[symbol.depth + 1 :]
            children[around[-1]].append(at)
            around.append(at)
        names, waiting, reopened = set(), children[-1], self.language.reopened
        while waiting:
            symbol = self.symbols[at := waiting.pop()]
            inside = {self.symbols[child].kind for child in children[at]}
            only_encloses = symbol.kind == "impl" or (
                inside & set(reopened) and not inside & {"function", "method"}
            )
            if symbol.kind == "namespace" or (symbol.kind in reopened and only_encloses):
                waiting += children[at]
            elif symbol.kind != "test":
                names.add(symbol.name.rpartition(".")[2])
        return names

    def named(self, name: str) -> list[Symbol]:
        """The symbols that a name may mean: those with exactly that name, else that ending.

        `name:LINE` chooses among overloads, and `name/ARITY` among Elixir's functions.
        """
        return symbols_named(self.symbols, *split_name(name))

    def find(self, name: str, file: str) -> Symbol:
        """The one symbol of that name. `file` is what errors call this text."""
        found = self.named(name)
        if len(found) == 1:
            return found[0]
        if found:
            choices = [f"{s.name}:{s.first_line} ({s.signature})" for s in found]
            raise ToolError(
                f"{file} has {len(found)} definitions of {name[:200]}. Name one of these: "
                + abridged(choices, _CANDIDATES),
                "ambiguous",
            )
        from difflib import SequenceMatcher

        def distance(known: str) -> float:
            forms = known, known.rpartition(".")[2]
            return -max(SequenceMatcher(None, name[:200], form).quick_ratio() for form in forms)

        names = sorted(dict.fromkeys(symbol.name for symbol in self.symbols), key=distance)
        nearest = abridged(names, _CANDIDATES)
        advice = f"It defines, nearest first: {nearest}." if names else "It defines nothing."
        if errors := self.errors():
            advice += f" A syntax error at line {errors[0][0]} may hide it."
        raise ToolError(f"{file} has no definition of {name[:200]}. {advice}", "no_match")

    def matches(self, pattern: str) -> list[Node]:
        """In source order. A match may lie inside an earlier one."""
        return self.select(rule_for(pattern, self.language))


def symbols_named(
    symbols: list[Symbol], wanted: str, arity: int | None, line: int | None = None
) -> list[Symbol]:
    found = [s for s in symbols if f".{s.name}".endswith(f".{wanted}") and arity in (None, s.arity)]
    if line is not None:
        found = [symbol for symbol in found if symbol.first_line <= line <= symbol.last_line]
    found = _before_tests(found)
    found = [symbol for symbol in found if symbol.name == wanted] or found
    return primary_symbols([symbol for symbol in found if symbol.first_line == line] or found)


def primary_symbols(symbols: list[Symbol]) -> list[Symbol]:
    """Of namesakes, those that a caller means: a function, say, rather than its prototype."""
    symbols = _before_tests(symbols)
    return [symbol for symbol in symbols if symbol.kind not in _SECONDARY] or symbols


def _before_tests(symbols: list[Symbol]) -> list[Symbol]:
    """A test is often titled with the name of what it tests."""
    return [symbol for symbol in symbols if symbol.kind != "test"] or symbols


def split_name(typed: str) -> tuple[str, int | None, int | None]:
    """The dotted name, the arity and the line in `A::b/2:10`."""
    parts = _NAME.fullmatch(typed.strip().replace("::", "."))
    assert parts
    name, arity, line = parts.groups()
    if not name.endswith("operator()"):
        name = name.removesuffix("()")
    return name, int(arity) if arity else None, int(line) if line else None

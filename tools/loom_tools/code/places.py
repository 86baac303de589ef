"""Places in source files: where a name occurs, and where a language server points."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from loom_tools.code.files import Files
from loom_tools.code.wording import heading, hit
from loom_tools.lsp.positions import Lines
from loom_tools.syntax.source import LARGEST, Language, Source, Symbol, language_of
from loom_tools.syntax.tree import Node
from loom_tools.syntax.uses import uses
from loom_tools.text.lined_text import LinedText

_IMPORT = re.compile(r"import(?!_expression)|^use_declaration")


class Document(LinedText):
    """A file's text and outline. It keeps no syntax tree, so an answer can hold many."""

    def __init__(self, file: str, text: str, source: Source | None = None) -> None:
        super().__init__(text)
        self.file = file
        self.language = source.language if source else language_of(file)
        if not source and self.language and len(text) <= LARGEST:
            source = Source(text, self.language)
        self.symbols = source.symbols if source else []
        self._imports = [source.span(node) for node in _import_statements(source)] if source else []

    @cached_property
    def positions(self) -> Lines:
        return Lines(self.text)

    def symbol_around(self, offset: int) -> Symbol | None:
        """The innermost one."""
        for index in reversed(range(bisect_right(self.symbols, offset, key=lambda s: s.start))):
            if offset < (symbol := self.symbols[index]).end:
                return symbol
            if not symbol.depth:
                break
        return None

    def is_import(self, offset: int) -> bool:
        index = bisect_right(self._imports, offset, key=lambda span: span[0])
        return index > 0 and offset < self._imports[index - 1][1]

    @cached_property
    def by_name_end(self) -> dict[int, Symbol]:
        """The symbols, by the offset at which each one's own name ends."""
        return {end: symbol for symbol in self.symbols for end in symbol.name_at}


@dataclass(frozen=True, order=True)
class Place:
    """A name in one of the project's files."""

    file: str
    start: int
    end: int = field(compare=False)
    document: Document = field(compare=False)
    receiver: str = field(default="", compare=False)

    @property
    def line(self) -> int:
        return self.document.line_at(self.start)

    @property
    def defines(self) -> Symbol | None:
        return self.document.by_name_end.get(self.end)

    def __str__(self) -> str:
        return hit(self.file, self.document, self.start)


@dataclass(frozen=True, order=True)
class Elsewhere:
    """A place that Loom does not read: outside the project, or behind a deny rule or a scope."""

    key: str
    shown: str = field(compare=False)
    """It is empty if not even the file's name may be shown."""

    def __str__(self) -> str:
        return self.shown or "(in a file that a deny rule or the scope hides)"


Target = Place | Elsewhere
"""What a server points to."""


def occurrences(files: Files, start: Path, language: Language | None, word: str) -> list[Place]:
    """Every place under `start` that has the word outside comments and strings."""
    found = []
    for file, source in files.under(start, language, words=[word]):
        files.check(file, source)
        found += occurrences_in(file, source, word)
    return found


def occurrences_in(file: str, source: Source, word: str) -> list[Place]:
    if not (found := uses(source, [word])):
        return []
    document = Document(file, source.text, source)
    return [Place(file, use.start, use.end, document, use.receiver) for use in found]


def titled(target: Target) -> str:
    """The heading of what is defined there, or else its line."""
    if isinstance(target, Place) and target.defines:
        return heading(target.file, target.defines)
    return str(target)


def one_a_line(places: list[Place]) -> list[Place]:
    """The first of the places on each line, in the same order."""
    lines: dict[tuple[str, int], Place] = {}
    for place in places:
        lines.setdefault((place.file, place.line), place)
    return list(lines.values())


def _import_statements(source: Source) -> Iterator[Node]:
    """Those at the top level, and re-exports."""
    for node in source.root.children():
        kind = node.kind()
        if _IMPORT.search(kind) or (kind == "export_statement" and node.field("source")):
            yield node

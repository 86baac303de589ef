"""Where new code goes beside a definition, and how many blank lines part the two."""

import re

from loom_tools.plans.indenting import fitted
from loom_tools.syntax.grammar import kinds
from loom_tools.syntax.source import Source, Symbol
from loom_tools.syntax.tree import select
from loom_tools.text.diff import Splice
from loom_tools.text.line_ends import conform, end_near

_FILE_HEADER = re.compile(r"#!|#.*coding[:=]")


def insertion(source: Source, symbol: Symbol, content: str, *, before: bool) -> Splice:
    """`content` at the symbol's depth, on lines of its own unless the symbol shares its line."""
    text, margin = source.text, source.indent_at(symbol.start)
    beside = text[symbol.start : symbol.end].replace("\r\n", "\n")
    new = fitted(content, beside, margin, source.language)
    comments = dict(map(source.span, select(source.root, kinds(*source.language.comments))))
    first, last = _first_line(source, symbol, comments), _last_line(source, symbol, comments)
    gap = "\n" * (1 + _blank_lines(source, symbol, new, first, last, before=before))
    if before and first:
        at, new = source.line_span(first)[0], margin + new + gap
    elif before:
        at, new = symbol.start, f"{new} "
    elif last:
        at, new = source.line_span(last)[1], gap + margin + new
    else:
        at, new = symbol.end, f" {new}"
    return Splice(at, at, conform(new, "", end_near(text, at)))


def _first_line(source: Source, symbol: Symbol, comments: dict[int, int]) -> int | None:
    """That of the comments right above the symbol. None if other code begins the symbol's line."""
    if not source.starts_line(symbol.start):
        return None
    first = symbol.first_line
    for start, end in reversed(comments.items()):
        attached = source.line_at(end - 1) == first - 1 and source.starts_line(start)
        if attached and not _FILE_HEADER.match(source.text, start):
            first = source.line_at(start)
    return first


def _last_line(source: Source, symbol: Symbol, comments: dict[int, int]) -> int | None:
    """That of a comment that trails the symbol. None if other code ends the symbol's line."""
    rest = source.text[symbol.end : source.line_span(symbol.last_line)[1]].lstrip(" \t,;")
    if not rest:
        return symbol.last_line
    end = comments.get(source.line_span(symbol.last_line)[1] - len(rest))
    return source.line_at(end - 1) if end else None


def _blank_lines(
    source: Source, symbol: Symbol, new: str, first: int | None, last: int | None, *, before: bool
) -> int:
    """As many as stand beside the symbol now, or else as many as the language's custom has."""
    above = _blanks(source, range((first or 1) - 1, 0, -1))
    below = _blanks(source, range(last + 1, source.line_at(len(source.text)) + 1)) if last else None
    if "\n" not in new and symbol.first_line == symbol.last_line and 0 in (above, below):
        return 0
    if symbol.depth:  # The gap below a last member is that of the definition around it.
        return 1
    near, far = (above, below) if before else (below, above)
    usual = 2 if source.language.name == "python" else 1
    return usual if symbol.kind == "variable" else min(near or far or usual, 2)


def _blanks(source: Source, lines: range) -> int | None:
    """How many of the lines are blank before one is not. None if all are."""
    return next((count for count, line in enumerate(lines) if source.line(line).strip()), None)

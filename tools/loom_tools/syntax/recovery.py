"""The parts of a text that can be parsed alone, when a syntax error has derailed the parser.

Indentation shows where a definition starts even where brackets do not. A member is parsed between
the first and last lines of the definition around it.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from loom_tools.syntax.grammar import Language
from loom_tools.syntax.parsed_text import ParsedText
from loom_tools.syntax.tree import faults, select

_DEEPEST = 2
_STARTS_CODE = r"(?!end\b)[\w@/#\[]"
_MARGIN = re.compile(r"[ \t]*")
_LAST_LINE = re.compile(r"(?m)^[ \t]*(?:[})]|end\b).*\s*\Z")
_ENDS_A_BLOCK = r"(?:[};]|\bend|\n)[ \t\r]*\n"


class Block(NamedTuple):
    parsed: ParsedText
    """It has no syntax error."""
    shift: int
    """What to add to an offset in `parsed`, to get one in the whole text."""
    start: int
    end: int
    gap: int | None = None
    """Where its inner lines were left out, if only its first and last were parsed."""


def sound_blocks(source: ParsedText, known: Iterable[int]) -> Iterator[Block]:
    """The blocks in which an error may hide a definition. `known` is where those found start."""
    if not (broken := faults(source.best_root)):
        return
    quoted = [
        source.span(node)
        for node in select(source.best_root, {"regex": r"\A(?:/\*|[\"'`])(?s:.*)\n"})
        if re.search("string|comment", node.kind())
    ]
    errors, starts = sorted(source.span(node)[0] for node in broken), sorted(known)

    def is_doubtful(start: int, end: int) -> bool:
        has_error, has_definition = (
            bisect_left(places, start) < bisect_left(places, end) for places in (errors, starts)
        )
        return has_error or (errors[0] < start and not has_definition)

    text = source.best_text
    for block in _blocks(text, source.language.plain(), 0, len(text), is_doubtful):
        before = bisect_left(quoted, (block.start,))
        if not before or quoted[before - 1][1] <= block.start:
            yield block


def _blocks(
    text: str,
    language: Language,
    start: int,
    end: int,
    is_doubtful: Callable[[int, int], bool],
    around: tuple[tuple[str, str], ...] = (),
) -> Iterator[Block]:
    """`around` has the first and last lines of each definition that encloses the span."""
    indented = _MARGIN.match(text, start) if around else None
    margin = indented[0] if indented else ""
    boundary = re.compile(rf"{_ENDS_A_BLOCK}(?={margin}{_STARTS_CODE})")
    edges = [start, *(found.end() for found in boundary.finditer(text, start, end)), end]
    above = "".join(head for head, _ in around)
    below = "".join(foot for _, foot in reversed(around))
    for begin, stop in pairwise(edges):
        if not is_doubtful(begin, stop):
            continue
        parsed = ParsedText(above + text[begin:stop] + below, language)
        if not faults(parsed.root):
            yield Block(parsed, begin - len(above), begin, stop)
            continue
        inner = re.compile(rf"(?m)^{margin}[ \t]+{_STARTS_CODE}").search(text, begin, stop)
        if not inner or len(around) == _DEEPEST:
            continue
        if not (last := _LAST_LINE.search(text, inner.start(), stop)):
            continue
        head, foot = text[begin : inner.start()], last[0]
        parsed = ParsedText(above + head + foot + below, language)
        if not faults(parsed.root):
            yield Block(parsed, begin - len(above), begin, stop, inner.start())
            body = inner.start(), stop - len(foot)
            yield from _blocks(text, language, *body, is_doubtful, (*around, (head, foot)))

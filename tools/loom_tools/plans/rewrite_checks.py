"""What `code.rewrite` could change unasked, even though its result parses."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import count

from loom_tools.syntax.grammar import kinds
from loom_tools.syntax.patterns import HOLE
from loom_tools.syntax.source import Source
from loom_tools.syntax.tree import Node, encodable, offsets, select
from loom_tools.text import diff

_TOKEN = re.compile(r"\w+|\S")
_OPERATION = re.compile(
    r"(binary|boolean|comparison|not|unary|conditional|ternary|assignment|cast|as|range"
    r"|additive|multiplicative|infix|equality|conjunction|disjunction|elvis|prefix|unary_op)"
    r"_(operator|expression)|await(_expression)?|lambda|arrow_function|binary|unary|conditional"
)


def with_named_holes(pattern: str) -> str:
    """ast-grep keeps nothing of what `$_` and a bare `$$$` match."""
    numbers = count()

    def named(hole: re.Match[str]) -> str:
        name = hole[0].lstrip("$")
        return f"{hole[0].removesuffix(name)}ANY__{next(numbers)}" if name[:1] in "_" else hole[0]

    return HOLE.sub(named, pattern)


def surplus(source: Source, match: Node, pattern: str) -> list[str]:
    """The tokens that a match holds beyond its pattern, as ast-grep lets it: an `else`, say."""
    comments = kinds(*source.language.comments)

    def tokens(node: Node) -> Counter[str]:
        held = Counter(_TOKEN.findall(node.text()))
        return held - Counter(t for c in select(node, comments) for t in _TOKEN.findall(c.text()))

    extra = tokens(match) - Counter(_TOKEN.findall(encodable(HOLE.sub(" ", pattern))))
    for hole in HOLE.findall(pattern):
        for node in captures(match, hole):
            extra -= tokens(node)
    return [token for token in extra if token != ","]


def captures(match: Node, hole: str) -> list[Node]:
    name = hole.lstrip("$")
    nodes = match.get_multiple_matches(name) if hole.startswith("$$$") else [match.get_match(name)]
    return [node for node in nodes if node]


def drops_a_comment(source: Source, matches: Sequence[Node], splices: list[diff.Splice]) -> bool:
    """Whether a comment inside a match is missing from the text that replaces it."""
    starts = [splice.start for splice in splices]
    return any(
        source.text_of(comment) not in splices[bisect_right(starts, source.span(match)[0]) - 1].new
        for match in matches
        for comment in select(match, kinds(*source.language.comments))
    )


def regrouped(
    source: Source, matches: Sequence[Node], new: str, splices: list[diff.Splice], edited: str
) -> int | None:
    """The old line of a match that now lacks brackets, as where `$X * 2` gave `a + b * 2`."""
    nodes = Source(edited, source.language).select({"regex": "."})
    operations = [n for n in nodes if _OPERATION.fullmatch(n.kind())]
    texts = {"".join(node.text().split()) for node in operations}
    starts = [source.span(match)[0] for match in matches]
    for match in matches:
        for hole in HOLE.findall(new):
            node = match.get_match(hole.lstrip("$"))
            if node and _OPERATION.fullmatch(node.kind()):
                start, end = source.span(node)
                rewritten = bisect_left(starts, start) != bisect_left(starts, end)
                if not rewritten and "".join(node.text().split()) not in texts:
                    return source.line_at(start)

    places, growth = [], 0
    for start, end, text in splices:
        places.append((start + growth, start + growth + len(text), start))
        growth += len(text) - (end - start)
    for first, last in map(offsets, operations):
        for edge in first, last:  # An operation that is partly in a replacement, and partly out.
            if at := bisect_left(places, (edge,)):
                start, end, old = places[at - 1]
                if edge < end and (first < start or end < last):
                    return source.line_at(old)
    return None

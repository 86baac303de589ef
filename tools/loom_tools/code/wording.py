"""Places and symbols as results show them."""

from loom_tools.finding.page import one_line
from loom_tools.syntax.source import Symbol
from loom_tools.text.encoding import printable
from loom_tools.text.lined_text import LinedText

MOST_HITS = 200
_WIDTH = 200
_INDENTED_WIDTH = 5 * _WIDTH


def hit(file: str, source: LinedText, offset: int) -> str:
    """`path:line:text`. Of a long line, it shows the part around `offset`."""
    number = source.line_at(offset)
    start, end = source.line_span(number)
    line = source.text[start : min(end, start + _INDENTED_WIDTH)]
    if end - start > _INDENTED_WIDTH or len(line.strip()) > _WIDTH:
        first = max(start, offset - _WIDTH // 4)
        last = min(end, first + _WIDTH)
        head, tail = "..." if first > start else "", "..." if last < end else ""
        line = head + source.text[first:last] + tail
    return printable(f"{one_line(file)}:{number}:{line.strip()}")


def extent(symbol: Symbol) -> str:
    return f"{symbol.first_line}-{symbol.last_line}"


def heading(file: str, symbol: Symbol) -> str:
    return f"{one_line(file)}:{extent(symbol)} {symbol.kind} {symbol.name}"

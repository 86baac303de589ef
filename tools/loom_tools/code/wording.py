"""Places and symbols as results show them."""

from loom_tools.code.source import Source, Symbol
from loom_tools.search.page import one_line
from loom_tools.text import printable

MOST_HITS = 200
_WIDTH = 200


def hit(file: str, source: Source, offset: int) -> str:
    """`path:line:text`. Of a long line, it shows the part around `offset`."""
    number = source.line_at(offset)
    line = source.line(number)
    if len(line.strip()) > _WIDTH:
        column = offset - source.text.rfind("\n", 0, offset) - 1
        first = max(0, column - _WIDTH // 4)
        rest = len(line) > first + _WIDTH
        line = "..." * (first > 0) + line[first : first + _WIDTH] + "..." * rest
    return printable(f"{one_line(file)}:{number}:{line.strip()}")


def extent(symbol: Symbol) -> str:
    return f"{symbol.first_line}-{symbol.last_line}"


def heading(file: str, symbol: Symbol) -> str:
    return f"{one_line(file)}:{extent(symbol)} {symbol.kind} {symbol.name}"


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"

"""The trigrams that a file must hold if a pattern is to match in it.

If `content_search` finds a pattern in a file, then `query(pattern)` is true of the trigrams of the
file, after `fold_text`. The converse need not hold, so anything in doubt is left out of the query.

A pattern narrows a search only if each of its alternatives must hold three known characters in a
row. So `foo|bar` and `ab[cd]` do, while `foo|b` and `(foo)?` do not. Queries can be joined as
`["and", a, b]` or `["or", a, b]`, which are about a whole file.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from loom_tools.finding.blocks import Binary, as_utf8
from loom_tools.finding.required_literals import Need, fold_case, required_literals
from loom_tools.finding.unread import starts_as_pdf, text_behind_nuls

Query: TypeAlias = str | list[Any]
"""A trigram, or "and" or "or" followed by two or more queries. A trigram may hold a `"`.

It is true of a whole file. LINE followed by one query asks that this be true of a single line.
In a LINE, a longer text may stand in place of a trigram.
"""
LINE = "line"

MOST_TRIGRAMS = 96
UNDECODABLE = "\ufffd"
"""In place of a trigram, this asks for the text files that are not UTF-8."""


def searched_text(data: bytes) -> bytes | None:
    """The text to index for a whole file, or None if the file must always be a candidate.

    It is empty for a binary file, in which nothing matches, unless that may be text: a search must
    open such a file to say what it passes over.
    """
    if starts_as_pdf(data):  # A search with no hit names the PDFs.
        return None
    try:
        return b"".join(as_utf8(iter((data,))))
    except Binary as binary:
        return None if text_behind_nuls(binary.head) else b""
    except UnicodeError:
        return None


def fold_text(text: bytes) -> bytes:
    """Whole lines of `searched_text`, as a query spells them."""
    return fold_case(text).replace(b"\0", b"\n")


def query(pattern: str, *, literal: bool, ignore_case: bool) -> Query | None:
    """What a valid pattern asks of a file, or None if any file may match."""
    need = required_literals(pattern, literal=literal, ignore_case=ignore_case)
    return _query(need, MOST_TRIGRAMS, _trigrams)


def line_query(
    pattern: str, *, literal: bool, ignore_case: bool, multiline: bool = False
) -> Query | None:
    """As `query`, but it also says what must share a line, which narrows further and sooner."""
    need = required_literals(pattern, literal=literal, ignore_case=ignore_case)
    if multiline:
        return _query(need, MOST_TRIGRAMS, lambda text, _: [LINE, text])
    found = _query(need, MOST_TRIGRAMS, lambda text, _: text)
    return found and [LINE, found]


def _trigrams(text: str, room: int) -> Query | None:
    trigrams = list(dict.fromkeys(text[at : at + 3] for at in range(len(text) - 2)))
    step = len(trigrams) // (room + 1) + 1
    return _join("and", trigrams[::step][:room])


def _query(need: Need, room: int, ask_for: Callable[[str, int], Query | None]) -> Query | None:
    """A query of at most `room` texts that `need` implies. `ask_for` makes that of a literal."""
    if room < 1:
        return None
    if isinstance(need, str):
        text = fold_case(need.encode()).decode()
        return ask_for(text, room) if len(text) >= 3 else None
    if need.either:
        options = [_query(part, room // len(need.parts), ask_for) for part in need.parts]
        return None if None in options else _join("or", filter(None, options))
    found: list[Query] = []
    for part in need.parts:
        if narrower := _query(part, room, ask_for):
            found.append(narrower)
            room -= _size(narrower)
    return _join("and", found)


def _join(operator: str, queries: Iterable[Query]) -> Query | None:
    parts: list[Query] = []
    for one in queries:
        flat = one[1:] if isinstance(one, list) and one[0] == operator else [one]
        parts += [part for part in flat if part not in parts]
    return [operator, *parts] if len(parts) > 1 else next(iter(parts), None)


def _size(one: Query) -> int:
    return 1 if isinstance(one, str) else sum(map(_size, one[1:]))

"""Which files, and which parts of them, may satisfy a query."""

import heapq
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import groupby
from operator import itemgetter

from loom_tools.finding.trigrams import LINE, Query
from loom_tools.index.store import IndexStore

Keep = Callable[[str], bool]


def candidates(
    store: IndexStore, query: Query, first: str, end: str | None, keep: Keep
) -> Iterator[tuple[str, list[int]]]:
    """The kept files from `first` to before `end`, lazily and in path order.

    Each comes with the numbers of its spans end to end, or with none if all of it must be read.
    """
    if _crosses_lines(query):
        names = (name for name in _files(store, query) if first <= name and (not end or name < end))
        yield from ((name, []) for name in sorted(filter(keep, names)))
        return
    blocks = heapq.merge(*store.matching(query, first, end))
    for name, group in groupby(blocks, itemgetter(0)):
        if not keep(name):
            continue
        spans: list[int] = []
        for _, start, stop, line in group:
            if spans and spans[-2] == start and spans[-1]:
                spans[-2] = stop
            else:
                spans += start, stop, line
        yield name, spans if spans[2] else []  # `WHOLE` sorts first.


def _crosses_lines(query: Query) -> bool:
    """Whether a file may satisfy it though none of its blocks does."""
    if isinstance(query, str) or query[0] == LINE:
        return False
    return query[0] == "and" or any(map(_crosses_lines, query[1:]))


def _files(store: IndexStore, query: Query) -> set[str]:
    """It may hold a file for the sake of a filter that no longer counts, which does no harm."""
    if not _crosses_lines(query):
        return {name for segment in store.segments.values() for name in segment.files(query)}
    parts = (_files(store, part) for part in query[1:])
    return reduce(set.intersection if query[0] == "and" else set.union, parts)

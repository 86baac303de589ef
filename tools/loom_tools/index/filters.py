"""A Bloom filter for each block of lines. It may say yes wrongly, but never no.

A trigram sets two bits. With the byte after it, it is a run, which sets a third: that is what rules
out most blocks for a phrase whose trigrams are all common.

Filters of one height share a shelf, where each is a column of bits. A shelf is stored by rows, so
one short read tests a bit of thousands of blocks.

Read as little-endian numbers, a trigram sets the rows at its remainders by the two largest primes
below the height, and a run sets the row at its remainder by the largest. About one block in fifteen
passes for a trigram that it does not hold.
"""

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice
from math import isqrt
from typing import NamedTuple

from loom_tools.finding.blocks import LONGEST_LINE, Span, is_plain
from loom_tools.finding.trigrams import UNDECODABLE, Query, fold_text, searched_text
from loom_tools.finding.unread import is_undecodable

BLOCK = 16 << 10
"""A block ends with the line that takes it past this many bytes."""
WHOLE = Span(0, 0, 0)
"""The span of a block whose file must be read from its start, because it needs decoding."""

_BITS_A_RUN = 5
_HEIGHTS = [500 << step for step in range(13)]
"""In bits. The last row of each marks the blocks of files that are not UTF-8."""
_TRIGRAM = 0xFFFFFF
_FOURTH = bytes(byte % 31 + 1 for byte in range(256))
"""A run keeps five bits of its last byte, because Python divides quickest below 2**30."""
_MOST_PROBES = 24
"""Of one text. Beyond these, reading a row costs more than it saves."""


class FoldedBlock(NamedTuple):
    span: Span
    text: bytes
    undecodable: bool


def cut(data: bytes) -> list[FoldedBlock] | None:
    """The blocks of a whole file, or None if the file must always be searched."""
    if not (text := searched_text(data)):
        return None if text is None else []
    undecodable = not data.isascii() and is_undecodable([data])
    seekable = is_plain(data) and not undecodable
    blocks, start, line = [], 0, 1
    while start < len(text):
        stop = text.find(b"\n", start + BLOCK) + 1 or len(text)
        lines = text[start:stop]
        span = Span(start, stop, line) if seekable and len(lines) < LONGEST_LINE else WHOLE
        blocks.append(FoldedBlock(span, fold_text(lines), undecodable))
        start, line = stop, line + lines.count(b"\n")
    return blocks


class Shelves:
    """Filters in the making."""

    def __init__(self) -> None:
        self.columns: dict[int, list[int]] = {}
        """By height, four numbers for each block: its file's, and its span."""
        self._strips: dict[int, list[int]] = {}
        """By height, a number for each eight columns, with a byte for each row."""

    def add(self, file: int, block: FoldedBlock) -> None:
        runs = _count_runs(block.text)
        height = _HEIGHTS[bisect_left(_HEIGHTS, len(runs) * _BITS_A_RUN, hi=len(_HEIGHTS) - 1)]
        columns, strips = self.columns.setdefault(height, []), self._strips.setdefault(height, [])
        bit = 1 << len(columns) // 4 % 8
        if bit == 1:
            strips.append(0)
        columns += file, *block.span
        column, (first, second) = bytearray(height), _primes(height)
        for _, run in runs:
            trigram = run & _TRIGRAM
            column[trigram % first] = column[trigram % second] = column[run % first] = bit
        if block.undecodable:
            column[-1] = bit
        strips[-1] |= int.from_bytes(column, "little")

    def rows(self) -> Iterator[bytes]:
        """Each shelf as its rows end to end, in the order of `columns`."""
        for height, strips in self._strips.items():
            rows = bytearray(height * len(strips))
            for number, strip in enumerate(strips):
                rows[number :: len(strips)] = strip.to_bytes(height, "little")
            yield bytes(rows)


def narrow(blocks: int, query: Query, height: int, row: Callable[[int], int]) -> int:
    """Those of a shelf's `blocks` that may satisfy `query`. A set of blocks has a bit for each."""
    if query == UNDECODABLE:
        return blocks & row(height - 1)
    if isinstance(query, str):
        primes = _primes(height)
        for number, prime in _probes(query):
            if not (blocks := blocks & row(number % primes[prime])):
                break
        return blocks
    if query[0] != "or":
        for part in query[1:]:
            if not (blocks := narrow(blocks, part, height, row)):
                break
        return blocks
    found = 0
    for part in query[1:]:
        found |= narrow(blocks, part, height, row)
    return found


def _count_runs(text: bytes) -> list[tuple[int, int]]:
    """Each distinct run as a little-endian number, after how often it comes.

    Pillow counts distinct 32-bit values in C. A `set` would make an object for every byte of the
    text, and a build would take half as long again.
    """
    from PIL import Image

    if (count := len(text) - 2) < 1:
        return []
    words = bytearray(4 * count)
    planes = text[:-2], text[1:-1], text[2:], (text[3:] + b"\n").translate(_FOURTH)
    for place, plane in enumerate(planes if sys.byteorder == "little" else planes[::-1]):
        words[place::4] = plane
    return Image.frombytes("I", (count, 1), words).getcolors(count)  # type: ignore[return-value]


@lru_cache(1024)
def _probes(text: str) -> list[tuple[int, int]]:
    """Bits that a block with this text has set, each as a number and which prime divides it."""
    data = b"" if "\n" in text else text.encode(errors="surrogatepass")
    trigrams = [int.from_bytes(data[at : at + 3], "little") for at in range(len(data) - 2)]
    runs = [
        trigram | _FOURTH[byte] << 24 for trigram, byte in zip(trigrams, data[3:], strict=False)
    ]
    # Neighbours tend to come together, so those far apart narrow sooner.
    spread = [*runs[::3], *trigrams[1::3], *runs[2::3], *runs[1::3], *trigrams]
    probes = [*((number, 0) for number in spread), *((number, 1) for number in trigrams)]
    return list(dict.fromkeys(probes))[:_MOST_PROBES]


@cache
def _primes(height: int) -> tuple[int, ...]:
    """The two largest below the height. A bit's row is a remainder by one of them."""
    odd = range(height - 1, 2, -2)
    return tuple(islice((n for n in odd if all(n % d for d in range(3, isqrt(n) + 1, 2))), 2))

"""A Bloom filter of the trigrams of each block of lines. It may say yes wrongly, but never no.

Filters of one height share a shelf, where each is a column of bits. A shelf is stored by rows, so
two short reads tell which of thousands of blocks may hold a trigram.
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

BLOCK = 8 << 10
"""A block ends with the line that takes it past this many bytes."""
WHOLE = Span(0, 0, 0)
"""The span of a block whose file must be read from its start, because it needs decoding."""

_BITS_A_TRIGRAM = 6
_HEIGHTS = [500 << step for step in range(13)]
"""In bits. The last row of each marks the blocks of files that are not UTF-8."""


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
        self._strips: dict[int, list[bytearray]] = {}
        """By height, a byte for each row of each eight columns."""

    def add(self, file: int, block: FoldedBlock) -> None:
        trigrams = _count_trigrams(block.text)
        height = _HEIGHTS[
            bisect_left(_HEIGHTS, len(trigrams) * _BITS_A_TRIGRAM, hi=len(_HEIGHTS) - 1)
        ]
        columns, strips = self.columns.setdefault(height, []), self._strips.setdefault(height, [])
        bit = 1 << len(columns) // 4 % 8
        if bit == 1:
            strips.append(bytearray(height))
        columns += file, *block.span
        strip, (first, second) = strips[-1], _primes(height)
        for _, trigram in trigrams:
            strip[trigram % first] |= bit
            strip[trigram % second] |= bit
        if block.undecodable:
            strip[-1] |= bit

    def rows(self) -> Iterator[bytes]:
        """Each shelf as its rows end to end, in the order of `columns`."""
        for height, strips in self._strips.items():
            rows = bytearray(height * len(strips))
            for number, strip in enumerate(strips):
                rows[number :: len(strips)] = strip
            yield bytes(rows)


def narrow(blocks: int, query: Query, height: int, row: Callable[[int], int]) -> int:
    """Those of a shelf's `blocks` that may satisfy `query`. A set of blocks has a bit for each."""
    if query == UNDECODABLE:
        return blocks & row(height - 1)
    if isinstance(query, str):
        first, second = _primes(height)
        for trigram in _numbers(query):
            if blocks := blocks & row(trigram % first):
                blocks &= row(trigram % second)
        return blocks
    if query[0] != "or":
        # Trigrams that overlap tend to come together, so those far apart narrow sooner.
        for part in query[1::3] + query[3::3] + query[2::3]:
            if not (blocks := narrow(blocks, part, height, row)):
                break
        return blocks
    found = 0
    for part in query[1:]:
        found |= narrow(blocks, part, height, row)
    return found


def _count_trigrams(text: bytes) -> list[tuple[int, int]]:
    """Each distinct run of three bytes as a little-endian number, after how often it comes.

    Pillow counts distinct 32-bit values in C. A `set` would make an object for every byte of the
    text, and a build would take half as long again.
    """
    from PIL import Image

    if (count := len(text) - 2) < 1:
        return []
    words = bytearray(4 * count)
    for place in range(3):
        words[place if sys.byteorder == "little" else 3 - place :: 4] = text[place : place + count]
    return Image.frombytes("I", (count, 1), words).getcolors(count)  # type: ignore[return-value]


@lru_cache(1024)
def _numbers(trigram: str) -> list[int]:
    """Three characters are more than one run of three bytes, unless they are ASCII."""
    data = b"" if "\n" in trigram else trigram.encode(errors="surrogatepass")
    return [int.from_bytes(data[at : at + 3], "little") for at in range(len(data) - 2)]


@cache
def _primes(height: int) -> tuple[int, ...]:
    """A trigram sets two bits: its remainders by the two largest primes below the height."""
    odd = range(height - 1, 2, -2)
    return tuple(islice((n for n in odd if all(n % d for d in range(3, isqrt(n) + 1, 2))), 2))
